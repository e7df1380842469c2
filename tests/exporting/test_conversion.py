import jax
import jax.numpy as jnp
import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from mgc_jax.exporting.conversion import convert_to_onnx  # noqa: E402
from mgc_jax.exporting.graph import UnsupportedOperationError  # noqa: E402

PARAMS = {"weight": np.arange(12, dtype=np.float32).reshape(3, 4) / 10}
# Each function runs in JAX for the export, and in NumPy for the expected values.
FUNCTIONS = {
    "product": lambda xp, w, x: x.reshape(-1, 4) @ w.T,
    "batched product": lambda xp, w, x: x @ x.mT,
    "slices": lambda xp, w, x: xp.concatenate([-x[..., 2:], x[..., :2]], -1) + x[:, :1, 3, None],
    "split": lambda xp, w, x: xp.concatenate(xp.split(x, [1], -1)[::-1], -1),
    "lookup": lambda xp, w, x: xp.asarray(w)[(x[..., 0] > 0).astype(int) - 1],
    "positions": lambda xp, w, x: xp.sin(xp.arange(x.shape[1]) * 0.5) * x.shape[0],
    "two broadcasts": lambda xp, w, x: xp.broadcast_to(w[0], x.shape) + xp.ones_like(x),
    "mask": lambda xp, w, x: xp.where((abs(x) <= 1) & (x != 0) | ~(x < 2), x, 7.0).max(1),
}


def convert_function(function):
    inputs = {"x": jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, length, 4"), jnp.float32)}
    return convert_to_onnx(lambda p, t: {"y": function(jnp, p["weight"], t["x"])}, PARAMS, inputs)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_one_model_agrees_with_numpy_on_several_shapes(name):
    model = convert_function(FUNCTIONS[name])
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for shape in ((1, 1, 4), (3, 5, 4)):
        x = np.random.default_rng(0).normal(0, 2, shape).astype(np.float32)
        (actual,), expected = session.run(None, {"x": x}), FUNCTIONS[name](np, PARAMS["weight"], x)
        assert actual.shape == expected.shape
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_weight_is_stored_once_in_the_layout_of_its_product():
    graph = convert_function(FUNCTIONS["product"]).graph
    assert [list(x.dims) for x in graph.initializer if len(x.dims) == 2] == [[4, 3]]
    assert "Transpose" not in {node.op_type for node in graph.node}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda xp, w, x: xp.sort(x), "primitive sort"),
        (lambda xp, w, x: xp.concatenate([x, x[:, :1]], 1).ravel(), "the dimension"),
        (lambda xp, w, x: xp.asarray(w)[:, x.astype(int)], "a gather"),
        (lambda xp, w, x: x[:, 1:], "a gather"),
        (lambda xp, w, x: x @ w.T, "dot_general"),
    ],
)
def test_unsupported_operation_is_named(function, message):
    with pytest.raises(UnsupportedOperationError, match=message):
        convert_function(function)

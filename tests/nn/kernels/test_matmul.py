import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mgc_jax.nn.kernels.matmul import gather_rows, project, project_with_adapter


@pytest.mark.parametrize("shape", [(16, 96), (96, 16)])
def test_bfloat16_products_and_gradients_are_near_exact(shape):
    rng = np.random.default_rng(0)
    x, weight, grad = (rng.normal(size=s) for s in ((80, shape[1]), shape, (80, shape[0])))
    y, vjp = jax.vjp(project, jnp.bfloat16(x), jnp.bfloat16(weight))
    exact = x @ weight.T, grad @ weight, grad.T @ x
    for actual, expected in zip((y, *vjp(jnp.bfloat16(grad))), exact, strict=True):
        np.testing.assert_allclose(np.float32(actual), expected, atol=0.02 * np.abs(expected).max())


@pytest.mark.parametrize("row_count", [70, 800])
def test_adapter_gradients_equal_those_of_the_merged_weight(row_count):
    rng = np.random.default_rng(0)
    shapes = (row_count, 24), (32, 24), (8, 24), (32, 8), (row_count, 32)
    x, weight, down, up, grad = (rng.normal(size=s).astype(np.float32) for s in shapes)
    y, vjp = jax.vjp(lambda x, down, up: project_with_adapter(x, weight, down, up), x, down, up)
    merged = weight + up @ down
    exact = x @ merged.T, grad @ merged, up.T @ grad.T @ x, grad.T @ x @ down.T
    for actual, expected in zip((y, *vjp(grad)), exact, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


def test_gradient_of_a_repeated_row_accumulates_in_float32():
    table, indices = jnp.ones((2, 4), jnp.bfloat16), jnp.zeros(1024, int)
    grad = jax.grad(lambda table: gather_rows(table, indices).sum())(table)
    assert grad[:, 0].tolist() == [1024, 0]  # adding ones in bfloat16 stops at 256

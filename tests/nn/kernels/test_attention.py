import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mgc_jax.nn.kernels.attention import attend
from mgc_jax.runtime import platform


def compute_value_and_gradients(function, inputs, grad):
    def run_vjp(inputs, grad):
        y, vjp = jax.vjp(function, *inputs)
        return y, *vjp(grad)

    return [np.float32(x) for x in jax.jit(run_vjp)(inputs, grad)]


def test_values_and_gradients_match_jax_dot_product_attention():
    rng = np.random.default_rng(0)
    shapes = (2, 3, 10, 8), (2, 3, 14, 8), (2, 3, 14, 8), (2, 10, 3, 8)
    *inputs, grad = (np.float32(rng.normal(size=s)) for s in shapes)
    mask = jnp.asarray((rng.random((2, 10, 14)) < 0.6) | np.eye(10, 14, dtype=bool))

    def attend_with_jax(*qkv):
        return jax.nn.dot_product_attention(*(x.swapaxes(1, 2) for x in qkv), mask=mask[:, None])

    actual = compute_value_and_gradients(lambda *qkv: attend(*qkv, mask), inputs, grad)
    expected = compute_value_and_gradients(attend_with_jax, inputs, grad)
    for actual_array, expected_array in zip(actual, expected, strict=True):
        np.testing.assert_allclose(actual_array, expected_array, atol=1e-5)


def test_cudnn_attention_matches_plain_attention_with_fully_masked_padding():
    if not platform.has_cudnn_attention():
        pytest.skip("needs a recent NVIDIA GPU")
    rng = np.random.default_rng(0)
    shapes = (2, 3, 96, 64), (2, 3, 160, 64), (2, 3, 160, 64), (2, 96, 3, 64)
    *inputs, grad = (jnp.bfloat16(rng.normal(size=s)) for s in shapes)
    segment_ids = np.sort(rng.integers(0, 4, (2, 96)))
    mask = jnp.asarray(segment_ids[:, :, None] == np.sort(rng.integers(1, 4, (2, 1, 160))))

    def attend_without_padding(*qkv):
        return attend(*qkv, mask) * (segment_ids > 0)[:, :, None, None]

    actual, expected = (
        compute_value_and_gradients(
            attend_without_padding, [x.astype(dtype) for x in inputs], grad.astype(dtype)
        )
        for dtype in (jnp.bfloat16, jnp.float32)
    )
    for actual_array, expected_array in zip(actual, expected, strict=True):
        tolerance = 0.02 * np.abs(expected_array).max()
        np.testing.assert_allclose(actual_array, expected_array, atol=tolerance)

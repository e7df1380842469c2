import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mgc_jax.nn.kernels.log_odds import compute_log_odds


@pytest.mark.parametrize("vocab_size", [50, 2048, 2049, 5000])
def test_blockwise_log_odds_and_gradients_match_the_full_softmax(vocab_size):
    rng = np.random.default_rng(0)
    shapes = (10, 8), (vocab_size, 8), (10,)
    hidden, embeddings, grad = (np.float32(rng.normal(size=s)) for s in shapes)
    targets = np.linspace(0, vocab_size - 1, 10, dtype=int)

    def compute_with_full_softmax(hidden, embeddings):
        log_probabilities = jax.nn.log_softmax(hidden @ embeddings.T)[np.arange(10), targets]
        return log_probabilities - jnp.log1p(-jnp.exp(log_probabilities))

    @jax.jit
    def compute_both(*inputs):
        y, vjp = jax.vjp(lambda *inputs: compute_log_odds(*inputs, targets), *inputs)
        expected_y, expected_vjp = jax.vjp(compute_with_full_softmax, *inputs)
        return (y, *vjp(grad)), (expected_y, *expected_vjp(grad))

    for actual, expected in zip(*compute_both(hidden, embeddings), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-4)

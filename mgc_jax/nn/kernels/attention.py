"""Masked dot-product attention."""

import jax
import jax.numpy as jnp

from mgc_jax.array_types import Array
from mgc_jax.nn.kernels.matmul import compute_matmul, transpose_in_memory
from mgc_jax.runtime import platform

_MIN_CUDNN_QUERIES = 64
_MAX_CUDNN_HEAD_SIZE = 128


def attend(
    queries_RHTE: jax.Array, keys_RHME: jax.Array, values_RHME: jax.Array, mask_RTM: Array
) -> jax.Array:
    """Returns each head's weighted sum of the values, shape [R, T, H, E]."""
    row_count, _, query_count, head_size = queries_RHTE.shape
    key_count = keys_RHME.shape[2]
    if _can_use_cudnn(queries_RHTE, key_count):
        query, key, value = (x.swapaxes(1, 2) for x in (queries_RHTE, keys_RHME, values_RHME))
        mask = jnp.broadcast_to(mask_RTM[:, None], (row_count, 1, query_count, key_count))
        return jax.nn.dot_product_attention(query, key, value, mask=mask, implementation="cudnn")
    kernel = _attend_on_cpu if platform.is_cpu() else _attend_plain
    return kernel(queries_RHTE * head_size**-0.5, keys_RHME, values_RHME, mask_RTM).swapaxes(1, 2)


def _can_use_cudnn(queries_RHTE: jax.Array, key_count: int) -> bool:
    query_count, head_size = queries_RHTE.shape[2:]
    return (
        queries_RHTE.dtype == jnp.bfloat16
        and query_count >= _MIN_CUDNN_QUERIES
        and query_count % 2 == key_count % 2 == head_size % 8 == 0
        and head_size <= _MAX_CUDNN_HEAD_SIZE
        and platform.has_cudnn_attention()
    )


def _attend_fwd(
    queries: jax.Array, keys: jax.Array, values: jax.Array, mask_RTM: Array
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    """Minimises the passes over [T, M] arrays, which are several times the size of the others.

    The mask is an additive bias, and the softmax's division is deferred to the output.
    """
    mask_bias_R1TM = jax.lax.optimization_barrier(jnp.where(mask_RTM[:, None], 0.0, -1e30))
    logits_RHTM = (queries @ keys.mT).astype(jnp.float32) + mask_bias_R1TM
    weights_RHTM = jnp.exp(logits_RHTM - jax.lax.stop_gradient(logits_RHTM.max(-1, keepdims=True)))
    normaliser_RHT1 = weights_RHTM.sum(-1, keepdims=True)
    weights_RHTM = weights_RHTM.astype(keys.dtype)
    output = jnp.matmul(weights_RHTM, values, preferred_element_type=jnp.float32) / normaliser_RHT1
    output = output.astype(values.dtype)
    return output, (queries, keys, values, weights_RHTM, normaliser_RHT1, output)


def _attend_plain(queries: jax.Array, keys: jax.Array, values: jax.Array, mask: Array) -> jax.Array:
    return _attend_fwd(queries, keys, values, mask)[0]


def _attend_bwd(
    residuals: tuple[jax.Array, ...], grad: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array, None]:
    """Never transposes or reduces a [T, M] array."""
    queries, keys, values, weights_RHTM, normaliser_RHT1, output = residuals
    grad = (grad / normaliser_RHT1).astype(grad.dtype)
    baseline_RHT1 = (grad * output).sum(-1, keepdims=True)
    weights_grad = compute_matmul(grad, transpose_in_memory(values))
    logits_grad = weights_RHTM * (weights_grad - baseline_RHT1)
    keys_grad = transpose_in_memory(compute_matmul(transpose_in_memory(queries), logits_grad))
    values_grad = transpose_in_memory(compute_matmul(transpose_in_memory(grad), weights_RHTM))
    return compute_matmul(logits_grad, keys), keys_grad, values_grad, None


_attend_on_cpu = jax.custom_vjp(_attend_plain)
_attend_on_cpu.defvjp(_attend_fwd, _attend_bwd)

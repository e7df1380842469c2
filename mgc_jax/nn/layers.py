"""Linear layers, layer normalisation, dropout and activations."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx

from mgc_jax.nn.kernels.matmul import project, project_with_adapter

ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * math.sqrt(0.5))),
    "relu": jax.nn.relu,
    "sigmoid": jax.nn.sigmoid,
    "tanh": jnp.tanh,
}


def create_param(*shape: int) -> nnx.Param:
    """Returns a parameter that has a shape and no value."""
    return nnx.Param(jax.ShapeDtypeStruct(shape, jnp.float32))


class Dropout:
    """Draws a new mask on each call. Without a key it is the identity."""

    def __init__(self, rate: float = 0.0, key: jax.Array | None = None) -> None:
        self._rate, self._key, self._call_count = rate, key, 0

    def __call__(self, x: jax.Array) -> jax.Array:
        if self._key is None or not self._rate:
            return x
        self._call_count += 1
        key = jax.random.fold_in(self._key, self._call_count)
        # Uses 16 random bits per element to halve the PRNG cost.
        words = jax.random.bits(key, (-(-x.size // 2),), jnp.uint32)
        bits = jax.lax.bitcast_convert_type(words, jnp.uint16).ravel()[: x.size].reshape(x.shape)
        return jnp.where(bits >= int(self._rate * 2**16), x / (1 - self._rate), 0)


NO_DROPOUT = Dropout()


class Linear(nnx.Module):
    def __init__(self, in_features: int, out_features: int, use_bias: bool = True) -> None:
        self.weight = create_param(out_features, in_features)
        self.bias = create_param(out_features) if use_bias else None
        self.lora_down: nnx.Param | None = nnx.data(None)  # set by lora.add_adapters
        self.lora_up: nnx.Param | None = nnx.data(None)

    def __call__(self, x: jax.Array) -> jax.Array:
        if self.lora_down is None or self.lora_up is None:
            y = project(x, self.weight[...])
        else:
            y = project_with_adapter(x, self.weight[...], self.lora_down[...], self.lora_up[...])
        return y if self.bias is None else y + jnp.broadcast_to(self.bias[...], y.shape)


class LayerNorm(nnx.Module):
    def __init__(self, hidden_size: int, epsilon: float, use_bias: bool = True) -> None:
        self.scale = create_param(hidden_size)
        self.bias = create_param(hidden_size) if use_bias else None
        self.epsilon = epsilon

    def __call__(self, x: jax.Array) -> jax.Array:
        x_float32 = x.astype(jnp.float32)
        variance = x_float32.var(axis=-1, keepdims=True)  # the default estimate loses precision
        standardised = jax.nn.standardize(x_float32, variance=variance, epsilon=self.epsilon)
        y = standardised.astype(x.dtype) * jnp.broadcast_to(self.scale[...], x.shape)
        return y if self.bias is None else y + jnp.broadcast_to(self.bias[...], x.shape)

"""Low-rank adaptation: a frozen weight W acts as W + up @ down."""

from collections.abc import Iterator

from flax import nnx

from mgc_jax.array_types import Array, Params
from mgc_jax.nn.layers import Linear, create_param


def add_adapters(module: nnx.Module, rank: int) -> None:
    """Adds an adapter to every linear layer in `module`. Rank 0 adds none."""
    if not rank:
        return
    for _, layer in list(nnx.iter_modules(module)):
        if isinstance(layer, Linear):
            out_features, in_features = layer.weight.get_value().shape
            layer.lora_down = create_param(rank, in_features)
            layer.lora_up = create_param(out_features, rank)


def is_adapter(name: str) -> bool:
    return name.endswith(("lora_down", "lora_up"))


def merge_adapters(params: Params) -> Iterator[tuple[str, Array]]:
    """Yields the parameters of the equivalent model without adapters, lazily to save memory."""
    for name, value in params.items():
        layer = name.removesuffix("weight")
        if layer + "lora_up" in params:
            merged = params[layer + "lora_up"] @ params[layer + "lora_down"]
            merged += value
            yield name, merged
        elif not is_adapter(name):
            yield name, value

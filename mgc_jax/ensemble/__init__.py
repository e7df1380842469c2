"""`:fused`, a weighted sum of other methods' logits. Importing this package registers it."""

from mgc_jax.ensemble.config import FUSED_PRESETS, FusedConfig
from mgc_jax.ensemble.method import FusedMethod
from mgc_jax.methods.registry import MethodEntry, register_method

register_method(
    MethodEntry(
        "fused",
        FusedConfig,
        FusedMethod,
        FUSED_PRESETS,
        get_parent_models=FusedConfig.get_parent_models,
    )
)

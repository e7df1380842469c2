"""The settings of `:fused`, `config.model`, with one section per member."""

import dataclasses
from typing import Any

from mgc_jax.config.schema import ConfigSection, TrainConfig
from mgc_jax.config.validation import ConfigValues
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.ngram import NgramConfig
from mgc_jax.methods.registry import get_method
from mgc_jax.methods.roberta.config import RobertaConfig


@dataclasses.dataclass(frozen=True)
class MemberConfig[ModelConfig](ConfigSection):
    model: ModelConfig
    train: TrainConfig = dataclasses.field(default_factory=TrainConfig)
    use: bool = True
    folder: str = ""  # the directory of a finished run of this method, used instead of training


@dataclasses.dataclass(frozen=True)
class FusedConfig(ConfigSection):
    roberta: MemberConfig[RobertaConfig]
    dtransformer: MemberConfig[DTransformerConfig]
    mhbart: MemberConfig[MhBartConfig]
    ngram: MemberConfig[NgramConfig]

    def get_used_members(self) -> dict[str, MemberConfig[Any]]:
        members = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: member for name, member in members.items() if member.use}

    def get_parent_models(self) -> dict[str, str]:
        parents = {}
        for name, member in self.get_used_members().items():
            if member.folder:
                parents[f"{name}.folder"] = member.folder
            else:
                for setting, path in get_method(name).get_parent_models(member.model).items():
                    parents[f"{name}.model.{setting}"] = path
        return parents


def _build_default_preset() -> ConfigValues:
    """Each member has its own default preset. MhBART needs only its one-pass score."""
    names = [field.name for field in dataclasses.fields(FusedConfig)]
    members = {name: {"model": {}, **get_method(name).presets[""]} for name in names}
    members["mhbart"]["model"] = {"difference_scores": False}
    return {"model": members}


FUSED_PRESETS = {"": _build_default_preset()}

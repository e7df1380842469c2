"""The tagger's settings, `config.model`, and its preset."""

import dataclasses
from typing import Annotated

from annotated_types import Ge, Le

from mgc_jax.config.schema import ConfigSection, Inventory, NonNegativeInt, PositiveInt, Rate
from mgc_jax.config.validation import ConfigValues

TAGGER_METHOD = "tagger"
TAGGER_PRESETS: dict[str, ConfigValues] = {"": {"train": dict(epochs=2.0, learning_rate=1e-3)}}


@dataclasses.dataclass(frozen=True)
class TaggerConfig(ConfigSection):
    encoder: str = "distilbert/distilroberta-base"
    encoder_layers: NonNegativeInt = 0  # keep this many layers; 0 keeps all
    lora_rank: NonNegativeInt = 8  # 0 trains every parameter
    dropout: Rate = 0.1
    inventory: Inventory = "pdtb3"
    pair_tokens: Annotated[int, Ge(8), Le(512)] = 64  # read around the boundary of two sentences
    adjacent_repeats: PositiveInt = 2  # how often an epoch shows each pair of adjacent sentences
    non_commercial: bool = False  # also train on GUM's non-commercial genres

"""The settings that all methods share. Each method declares its `model` section in config.py."""

import dataclasses
from typing import Annotated, Literal

import pydantic
from annotated_types import Ge, Gt, Lt

NonNegativeInt = Annotated[int, Ge(0)]
PositiveInt = Annotated[int, Gt(0)]
TokenCount = Annotated[int, Ge(8)]
NonNegativeFloat = Annotated[float, Ge(0)]
PositiveFloat = Annotated[float, Gt(0)]
Rate = Annotated[float, Ge(0), Lt(1)]
Precision = Literal["float32", "bfloat16"]
Inventory = Literal["pdtb3", "pdtb2"]
CorpusName = Literal[
    "paralfqa", "parawp", "plagbench", "m4", "creative", "rewrites", "detector", "custom", "smoke",
    "gum",
]  # fmt: skip


class ConfigSection:
    """The base of every config dataclass: unknown keys and non-finite numbers are rejected."""

    __pydantic_config__ = pydantic.ConfigDict(
        extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )


@dataclasses.dataclass(frozen=True)
class DataConfig(ConfigSection):
    corpus: CorpusName = "custom"
    path: str = ""  # custom: tables; paraWP, the detector corpus and the tagger: a directory
    text_column: str = ""  # custom: as --text-column
    id_column: str = ""  # custom: as --id-column
    prepared: str = ""  # a directory written by --prepare, used instead of the corpus
    split_seed: NonNegativeInt = 0  # separate from `seed`, so that seeds share one test split
    true_rewrites: bool = True  # custom: the machine text of a pair rewrites its human text
    cut_off: bool = False  # custom: texts were truncated, so trim incomplete last sentences
    use_test: bool = True  # false leaves the test split unscored, for tuning
    paper_filters: bool = False  # drop training pairs as in the paper's Limitations B and C
    raw_text: bool = False  # for research: texts stay as given, and the model gives no verdicts


@dataclasses.dataclass(frozen=True)
class TrainConfig(ConfigSection):
    epochs: PositiveFloat = 2.0
    min_steps: NonNegativeInt = 0  # a small corpus gets more epochs, up to this many steps
    batch_tokens: TokenCount = 2048  # per step, over all devices and accumulation passes
    batch_examples: NonNegativeInt = 0  # if set, the batch size in examples instead
    accumulate: PositiveInt = 1  # gradient accumulation passes per step, to save memory
    learning_rate: PositiveFloat = 1e-3
    schedule: Literal["linear", "constant"] = "linear"  # linear warms up, then decays to zero
    weight_decay: NonNegativeFloat = 0.0  # 0 is Adam, more is AdamW
    clip_norm: NonNegativeFloat = 1.0  # 0 disables gradient clipping
    patience: PositiveInt = 3  # epochs without a better validation score before stopping early
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # auto: bfloat16 on accelerators
    shard_weights: bool = False  # shard parameters and optimiser state over the devices
    checkpoint_seconds: NonNegativeFloat = 120.0


@dataclasses.dataclass(frozen=True)
class Config[ModelConfig](ConfigSection):
    method: str
    model: ModelConfig
    data: DataConfig = DataConfig()
    train: TrainConfig = TrainConfig()
    seed: Annotated[int, Ge(0), Lt(2**32)] = 0
    scoring_precision: Precision = "float32"  # of tagging and of held-out scores

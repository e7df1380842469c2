"""The settings of `:roberta`, `config.model`, and its presets."""

import dataclasses
from typing import Literal

from mgc_jax.batching.pair_sampler import SamplerConfig
from mgc_jax.config.schema import ConfigSection, NonNegativeFloat, NonNegativeInt, Rate, TokenCount
from mgc_jax.config.validation import ConfigValues


@dataclasses.dataclass(frozen=True)
class ScanConfig(ConfigSection):
    """With `pooling=scan`, a document's logit is its mean, or its best passage's less a penalty."""

    passage_tokens: TokenCount = 100  # the minimum length of a passage
    penalty: NonNegativeFloat = 1.0
    length_penalty: NonNegativeFloat = 1.0  # times the log of the number of passages


@dataclasses.dataclass(frozen=True)
class EarlyExitConfig(ConfigSection):
    """A window stops at the first exit head that puts every run of its tokens beyond one margin."""

    is_enabled: bool = False
    run_tokens: TokenCount = 32
    human_margin: NonNegativeFloat = 2.0  # a run's mean logit must be at most its negative
    machine_margin: NonNegativeFloat = 5.0


@dataclasses.dataclass(frozen=True)
class RobertaConfig(ConfigSection):
    encoder: str = "FacebookAI/roberta-base"  # any BERT or RoBERTa, on the Hub or in a directory
    encoder_layers: NonNegativeInt = 0  # keep this many layers; 0 keeps all
    lora_rank: NonNegativeInt = 16  # 0 trains every parameter
    dropout: Rate = 0.0
    window_tokens: TokenCount = 256  # past the encoder's limit, its position embeddings repeat
    pooling: Literal["first", "mean", "scan"] = "mean"  # first reads [CLS]; the others, each token
    token_loss: NonNegativeFloat = 1.0  # the weight of classifying each token
    ranking_loss: NonNegativeFloat = 1.0  # the weight of ranking a machine text above its original
    false_positive_loss: NonNegativeFloat = 0.0  # the weight of the squared loss of human windows
    exit_interval: NonNegativeInt = 0  # train an exit head after every this many layers; 0 is none
    start_from: str = ""  # a finished :roberta run, from whose parameters training continues
    sampler: SamplerConfig = dataclasses.field(default_factory=SamplerConfig)
    scan: ScanConfig = dataclasses.field(default_factory=ScanConfig)
    early_exit: EarlyExitConfig = dataclasses.field(default_factory=EarlyExitConfig)

    def __post_init__(self) -> None:
        if self.pooling == "first" and (self.exit_interval or self.sampler.epoch_tokens):
            raise ValueError("exit_interval and the sampler need pooling=mean or pooling=scan")
        if self.early_exit.is_enabled and not (self.pooling == "scan" and self.exit_interval):
            raise ValueError("early_exit needs pooling=scan and an exit_interval")

    def get_parent_models(self) -> dict[str, str]:
        return {"start_from": self.start_from} if self.start_from else {}


ROBERTA_PRESETS: dict[str, ConfigValues] = {
    "": {"train": dict(min_steps=60, batch_tokens=1950)},
    "paper": {  # section 6
        "model": dict(
            encoder="FacebookAI/roberta-large",
            lora_rank=0,
            dropout=0.1,
            window_tokens=1024,
            pooling="first",
            token_loss=0.0,
            ranking_loss=0.0,
        ),
        "train": dict(batch_examples=2, learning_rate=2e-5, schedule="constant"),
    },
}

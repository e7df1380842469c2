"""MhBART's settings, `config.model`, and its presets."""

import dataclasses
from typing import Literal

from mgc_jax.config.schema import (
    ConfigSection,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    Rate,
    TokenCount,
)
from mgc_jax.config.validation import ConfigValues


@dataclasses.dataclass(frozen=True)
class MhBartConfig(ConfigSection):
    bart: str = "facebook/bart-base"  # a Hub name or directory
    lora_rank: NonNegativeInt = 16  # 0 trains every parameter
    remat: bool = False  # recompute each layer in the backward pass, to save memory
    dropout: Rate = 0.0
    window_tokens: TokenCount = 256  # a longer text is split at sentence ends
    pack: bool = True  # an example is a row of window_tokens filled with pairs, not one pair
    edit_tokens: NonNegativeInt = 4  # learn only the human text's edits up to this length; 0 is all
    human_share: Rate = 0.15  # the weight of human-to-human pairs in the rewriting loss
    separation: NonNegativeFloat = 1.0  # the weight of the margin loss on the copy scores
    copy_margin: float = 3.0  # the mean log-odds of copying at which that loss divides the classes
    shortlist: NonNegativeInt = 4096  # the vocabulary size of the training softmax; 0 is all
    features: Literal["one_pass", "bleu", "cosine", "difference", "all"] = "one_pass"
    difference_scores: bool = True  # also report the rewrites and the paper's scores
    similarity_encoder: str = "google-bert/bert-base-uncased"
    classifier_texts: PositiveInt = 100  # human texts held out for the classifiers; at most 30%

    def __post_init__(self) -> None:
        if self.features != "one_pass" and not self.difference_scores:
            raise ValueError(f"features={self.features} needs difference_scores")


MHBART_PRESETS: dict[str, ConfigValues] = {
    "": {"train": dict(epochs=0.4, min_steps=50, batch_examples=2)},
    "paper": {  # Table 8
        "model": dict(
            bart="facebook/bart-large-cnn",
            lora_rank=0,
            remat=True,
            dropout=0.1,
            window_tokens=1024,
            pack=False,
            edit_tokens=0,
            human_share=0.0,
            separation=0.0,
            shortlist=0,
            features="difference",
        ),
        "train": dict(
            epochs=10.0,
            patience=3,
            batch_examples=1,
            learning_rate=2e-5,
            schedule="constant",
            weight_decay=0.01,
            clip_norm=0.0,
        ),
    },
}

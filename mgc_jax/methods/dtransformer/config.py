"""DTransformer's settings, `config.model`, and its presets."""

import dataclasses
from typing import Annotated, Literal

from annotated_types import Ge, Le

from mgc_jax.config.schema import (
    ConfigSection,
    Inventory,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    Rate,
    TokenCount,
)
from mgc_jax.config.validation import ConfigValues


@dataclasses.dataclass(frozen=True)
class DTransformerConfig(ConfigSection):
    encoder: str = "distilbert/distilroberta-base"  # a Hub name or directory; "" is from scratch
    encoder_layers: NonNegativeInt = 0  # keep this many layers; 0 keeps all pretrained ones
    lora_rank: NonNegativeInt = 16  # 0 trains every parameter
    vocabulary: TokenCount = 50_000  # the vocabulary size of an encoder from scratch
    # The next four describe the decoder, and an encoder from scratch.
    width: PositiveInt = 256  # the hidden size
    feedforward: PositiveInt = 1024  # the intermediate size
    heads: PositiveInt = 4
    activation: Literal["gelu", "sigmoid"] = "gelu"
    decoder_layers: PositiveInt = 1
    initialiser: Literal["normal", "kaiming"] = "normal"
    dropout: Rate = 0.0
    sentence_tokens: Annotated[int, Ge(8), Le(512)] = 128  # a longer sentence is split
    window_sentences: PositiveInt = 128  # a document past either limit is scored in windows
    window_tokens: TokenCount = 512
    sentences: Literal["trained", "frozen", "none"] = "trained"  # none reads only the codes
    codes: Literal["tagged", "none", "shuffled"] = "tagged"
    inventory: Inventory = "pdtb3"
    tagger: str = ""  # a workdir of configs/tagger.py; "" is the shipped tagger
    reverse_attention: bool = False  # Q from the codes, K and V from the sentences
    pooling: Literal["sum", "first"] = "sum"
    sentence_loss: NonNegativeFloat = 1.0  # the weight of classifying each sentence alone

    def __post_init__(self) -> None:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if self.window_tokens < self.sentence_tokens:
            raise ValueError("window_tokens must be at least sentence_tokens")
        if not self.encoder and (self.lora_rank or not self.encoder_layers):
            raise ValueError("an encoder from scratch needs lora_rank=0 and encoder_layers above 0")
        if (self.reverse_attention or self.sentences == "none") and self.codes == "none":
            raise ValueError("reverse_attention and sentences=none need codes")
        if self.sentences != "trained" and (self.lora_rank or not self.encoder):
            raise ValueError(f"sentences={self.sentences} needs an encoder and lora_rank=0")


DTRANSFORMER_PRESETS: dict[str, ConfigValues] = {
    "": {"train": dict(min_steps=100)},
    "frozen": {  # trains in seconds, for ablations
        "model": dict(
            encoder="sentence-transformers/all-MiniLM-L6-v2",
            sentences="frozen",
            lora_rank=0,
            width=128,
            feedforward=256,
            window_tokens=4096,
        ),
        "train": dict(epochs=4.0, batch_tokens=7600, learning_rate=3e-3),
    },
    "paper": {  # Table 9
        "model": dict(
            encoder="",
            encoder_layers=6,
            decoder_layers=6,
            lora_rank=0,
            width=512,
            feedforward=2048,
            heads=8,
            activation="sigmoid",
            initialiser="kaiming",
            dropout=0.1,
            window_tokens=128 * 128,
            pooling="first",
            sentence_loss=0.0,
        ),
        "train": dict(
            epochs=20.0,
            patience=5,
            batch_examples=16,
            learning_rate=2e-6,
            schedule="constant",
            clip_norm=0.0,
        ),
    },
}

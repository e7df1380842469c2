"""The interface that every detection method implements, and its optional extensions."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.text_tokenizer import TextTokenizer
from mgc_jax.batching.tokenized import TokenizedText
from mgc_jax.config.schema import Config
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.runtime.runtime import Runtime


class Method(Protocol):
    """Text in, logits out. `config.model` is an instance of the method's own config class."""

    @classmethod
    def fit(cls, config: Config[Any], corpus: Corpus, workdir: Workdir, runtime: Runtime) -> Self:
        """Trains on `corpus.splits["train"]`, and may select on the validation split."""

    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        """Returns one logit for each of one or more normalised texts. Higher means machine."""

    def save(self, directory: Path) -> None:
        """Writes all that `load` needs into the empty `directory`."""

    @classmethod
    def load(cls, directory: Path, config: Config[Any], runtime: Runtime) -> Self:
        """Reads what `save` wrote."""


@dataclasses.dataclass(frozen=True)
class SplitPredictions:
    logits: np.ndarray
    # The probabilities of the method's other classifiers, reported under `alternatives`.
    auxiliary_scores: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)
    # Of the split: values, and the bounds of intervals.
    extra_metrics: Mapping[str, float | list[float]] = dataclasses.field(default_factory=dict)
    run_details: Mapping[str, object] = dataclasses.field(default_factory=dict)  # of the run
    features: Mapping[str, np.ndarray] = dataclasses.field(default_factory=dict)  # for plots


@runtime_checkable
class SplitPredictor(Protocol):
    def predict_split(self, split: Split) -> SplitPredictions:
        """Scores a held-out split of the corpus that this instance was fitted on."""


@runtime_checkable
class SentencePredictor(Protocol):
    @property
    def has_sentence_logits(self) -> bool:
        """Whether this model was trained to locate machine text within a document."""

    def predict_sentence_logits(self, texts: Sequence[str]) -> list[SentenceLogits]:
        """Returns the logits of `predict_logits` with those of each sentence, from one pass."""


@runtime_checkable
class TokenizedSentencePredictor(SentencePredictor, Protocol):
    """A `SentencePredictor` whose splitting and tokenising can run in worker processes."""

    @property
    def text_tokenizer(self) -> TextTokenizer: ...

    def predict_tokenized_sentences(self, texts: Sequence[TokenizedText]) -> list[SentenceLogits]:
        """Does what `predict_sentence_logits` does, given the output of `text_tokenizer`."""

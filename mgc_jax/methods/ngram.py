"""Logistic regression on the TF-IDF of word and character n-grams.

N-grams are hashed, so the model directory contains no words of its corpus.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from annotated_types import Ge

from mgc_jax.artifacts.prepared_corpus import Corpus
from mgc_jax.artifacts.tensors import read_tensors, write_tensors
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.grouping import shuffle_by_group
from mgc_jax.config.schema import Config, ConfigSection, PositiveFloat, PositiveInt
from mgc_jax.runtime.runtime import Runtime

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BUCKET_COUNT = 2**22  # per kind of n-gram; bucket indices are exact in float32
_MIN_DOCUMENT_FREQUENCY = 2
_FILE = "ngrams.safetensors"
_PARAM_NAMES = "words.buckets words.idf characters.buckets characters.idf slopes intercept".split()


@dataclasses.dataclass(frozen=True)
class NgramConfig(ConfigSection):
    word_ngrams: PositiveInt = 2
    character_ngrams: PositiveInt = 4
    inverse_penalty: PositiveFloat = 10.0  # scikit-learn's C
    characters: Annotated[int, Ge(10**6)] = 50_000_000  # a larger corpus is sampled, to fit memory


class NgramMethod:
    """scikit-learn is imported on use, because it would slow the start of every command."""

    def __init__(self, config: NgramConfig, params: dict[str, np.ndarray]) -> None:
        self._config, self._params = config, params

    @classmethod
    def fit(
        cls, config: Config[NgramConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        from scipy.sparse import hstack
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.linear_model import LogisticRegression

        split = corpus.splits["train"]
        order = shuffle_by_group(split.metadata.pair, config.seed, 0)
        character_counts = np.cumsum([len(split.texts[index]) for index in order])
        indices = order[character_counts <= config.model.characters]
        counts = _count_ngrams(config.model, [split.texts[index] for index in indices])

        params = {}
        for kind, matrix in counts.items():
            buckets, frequencies = np.unique(matrix.indices, return_counts=True)
            buckets = buckets[frequencies >= _MIN_DOCUMENT_FREQUENCY]
            params[f"{kind}.buckets"] = buckets.astype(np.float32)
            params[f"{kind}.idf"] = TfidfTransformer().fit(matrix).idf_[buckets].astype(np.float32)
        method = cls(config.model, params)
        classifier = LogisticRegression(
            alpha=1 / config.model.inverse_penalty,
            solver="newton-cg",
            tol=1e-6,
            class_weight="balanced",
            fit_intercept=False,
        )
        constant = np.ones((len(indices), 1))  # the intercept is penalised like any coefficient
        classifier.fit(
            hstack([method._compute_tfidf(counts), constant], "csr"), split.labels[indices]
        )
        coefficients = classifier.coef_[0].astype(np.float32)
        params["slopes"], params["intercept"] = coefficients[:-1], coefficients[-1:]
        return method

    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        features = self._compute_tfidf(_count_ngrams(self._config, texts))
        return np.asarray(features @ self._params["slopes"] + self._params["intercept"])

    def save(self, directory: Path) -> None:
        write_tensors(directory / _FILE, self._params)

    @classmethod
    def load(cls, directory: Path, config: Config[NgramConfig], runtime: Runtime) -> Self:
        return cls(config.model, read_tensors(directory / _FILE, _PARAM_NAMES))

    def _compute_tfidf(self, counts: dict[str, "csr_array"]) -> "csr_array":
        from scipy.sparse import hstack
        from sklearn.feature_extraction.text import TfidfTransformer

        blocks = []
        for kind, matrix in counts.items():
            block = matrix[:, self._params[f"{kind}.buckets"].astype(int)]
            if block.shape[1]:
                transformer = TfidfTransformer(sublinear_tf=True)
                transformer.idf_ = self._params[f"{kind}.idf"]
                block = transformer.transform(block)
            blocks.append(block)
        return hstack(blocks, "csr")


def _count_ngrams(config: NgramConfig, texts: Sequence[str]) -> dict[str, "csr_array"]:
    from sklearn.feature_extraction.text import HashingVectorizer

    options = {
        "words": dict(ngram_range=(1, config.word_ngrams), token_pattern=r"\w+|[^\w\s]"),
        "characters": dict(ngram_range=(1, config.character_ngrams), analyzer="char"),
    }
    shared = dict(n_features=_BUCKET_COUNT, lowercase=False, alternate_sign=False, norm=None)
    return {
        kind: HashingVectorizer(**shared, **kind_options).transform(texts)
        for kind, kind_options in options.items()
    }

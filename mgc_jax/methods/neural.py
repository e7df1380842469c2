"""The base of the methods that tokenise a corpus and run the training loop."""

import abc
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from mgc_jax.artifacts import prepared_corpus
from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.text_tokenizer import TextTokenizer
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.config.schema import Config
from mgc_jax.files import create_directory_atomically
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.methods.protocol import SplitPredictions
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.progress import iter_chunks_with_progress
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.training.loop import train
from mgc_jax.training.task import Task

_CHUNK_SIZE = 512  # documents held in memory at once


@dataclasses.dataclass(frozen=True)
class TokenizedCorpus:
    """A corpus with its tokens: those from `--prepare`, or else a cache filled on first use."""

    corpus: Corpus
    preprocessor: Preprocessor
    directory: Path

    def get_tokens(self, split_name: str) -> TokenizedDocuments:
        split, directory = self.corpus.splits[split_name], self.directory / split_name
        if not directory.exists():
            with create_directory_atomically(directory, "--workdir") as staging_directory:
                prepared_corpus.write_tokens(staging_directory, self.tokenize_split(split))
        return prepared_corpus.open_tokens(directory, len(split.texts))

    def tokenize_split(self, split: Split) -> Iterator[TokenizedDocuments]:
        description = f"Preparing the {split.name} split"
        for texts in iter_chunks_with_progress(description, split.texts, chunk_size=_CHUNK_SIZE):
            yield self.preprocessor.tokenize_texts(texts)


class NeuralMethod[ModelConfig, Architecture](abc.ABC):
    training_data: TokenizedCorpus  # set by `fit`

    def __init__(
        self,
        config: ModelConfig,
        preprocessor: Preprocessor,
        params: ModelParams[Architecture],
        runtime: Runtime,
    ) -> None:
        self.config, self.preprocessor = config, preprocessor
        self.params, self.runtime = params, runtime

    @property
    def text_tokenizer(self) -> TextTokenizer:
        return self.preprocessor.text_tokenizer

    @classmethod
    @abc.abstractmethod
    def create_preprocessor(
        cls, config: ModelConfig, training_texts: Sequence[str], runtime: Runtime
    ) -> Preprocessor:
        """Reads `training_texts` only if it has a vocabulary to learn."""

    @classmethod
    def get_preprocessing_settings(cls, config: ModelConfig) -> dict[str, object]:
        """Returns the settings that a run must share with its prepared corpus."""
        return {}

    @classmethod
    @abc.abstractmethod
    def initialise(
        cls, config: ModelConfig, preprocessor: Preprocessor, seed: int, runtime: Runtime
    ) -> Self:
        """Returns the method before training."""

    @abc.abstractmethod
    def create_task(
        self, config: Config[ModelConfig], data: TokenizedCorpus, workdir: Workdir
    ) -> Task[Any]:
        """Returns the batches, loss and validation of a run."""

    @abc.abstractmethod
    def predict_tokenized(self, documents: TokenizedDocuments) -> np.ndarray:
        """Returns one logit per document."""

    @classmethod
    def write_tokens(cls, config: ModelConfig, corpus: Corpus, runtime: Runtime) -> None:
        """Adds the preprocessor and every split's tokens to a corpus, for `--prepare`."""
        preprocessor = cls.create_preprocessor(config, corpus.splits["train"].texts, runtime)
        preprocessor.save(corpus.directory)
        data = TokenizedCorpus(corpus, preprocessor, corpus.directory)
        for name, split in corpus.splits.items():
            prepared_corpus.write_tokens(corpus.directory / name, data.tokenize_split(split))

    @classmethod
    def fit(
        cls, config: Config[ModelConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        method = cls._initialise_on_corpus(config, corpus, workdir, runtime)
        method._train(config, workdir)
        return method

    @classmethod
    def _initialise_on_corpus(
        cls, config: Config[ModelConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        data = cls._open_tokens(config.model, corpus, workdir, runtime)
        if data.preprocessor.tagger:
            # Tags every split now, and reloads the preprocessor to free the tagger's parameters.
            for split_name in ["train", *corpus.list_held_out_splits(config.data.use_test)]:
                data.get_tokens(split_name)
            data = cls._open_tokens(config.model, corpus, workdir, runtime)
        method = cls.initialise(config.model, data.preprocessor, config.seed, runtime)
        method.training_data = data
        return method

    def _train(self, config: Config[ModelConfig], workdir: Workdir) -> None:
        task = self.create_task(config, self.training_data, workdir)
        trainable = train(task, config.train, config.seed, workdir, self.runtime)
        self.params = self.params.with_trainable(trainable)

    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.predict_tokenized(self.preprocessor.tokenize_texts(texts))

    def predict_split(self, split: Split) -> SplitPredictions:
        return SplitPredictions(self.predict_tokenized(self.training_data.get_tokens(split.name)))

    def save(self, directory: Path) -> None:
        self.preprocessor.save(directory)
        self.params.save(directory)

    @classmethod
    def _open_tokens(
        cls, config: ModelConfig, corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> TokenizedCorpus:
        directory = corpus.directory
        if not prepared_corpus.has_tokens(directory):
            directory = workdir.scratch_directory / "tokens"
            if not directory.exists():
                texts = corpus.splits["train"].texts
                with create_directory_atomically(directory, "--workdir") as staging_directory:
                    cls.create_preprocessor(config, texts, runtime).save(staging_directory)
        return TokenizedCorpus(corpus, Preprocessor.load(directory, runtime), directory)

"""MhBART as a detection method: logistic regressions on how BART would change a text."""

import collections
import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.artifacts.prepared_corpus import Corpus, Split
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.config.schema import Config
from mgc_jax.errors import UserError
from mgc_jax.evaluation.logistic import LogisticModel
from mgc_jax.evaluation.rewrites import compute_rewrite_metrics
from mgc_jax.evaluation.scores import compute_auroc, to_probabilities
from mgc_jax.methods.mhbart.batching import MAX_PASS_COUNT, PairBatcher, TrainingBatch
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.mhbart.generator import BartGenerator
from mgc_jax.methods.mhbart.loss import compute_loss
from mgc_jax.methods.mhbart.similarity import SimilarityEncoder, compute_bleu_precisions
from mgc_jax.methods.neural import NeuralMethod, TokenizedCorpus
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.methods.protocol import SplitPredictions
from mgc_jax.nn.bart import Bart, BartConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.model_params import ModelParams, merge_and_replicate
from mgc_jax.nn.params import AbstractModel
from mgc_jax.progress import iter_chunks_with_progress
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import compute_fingerprint
from mgc_jax.training.task import ShuffledBatches, Task

type Pairs = list[tuple[int, int]]  # the index of each machine text and of its human original

# The prefixes of each classifier's feature names.
_FEATURE_SETS = {
    "one_pass": ("copy",),
    "bleu": ("bleu",),
    "cosine": ("cosine",),
    "difference": ("bleu", "cosine"),
    "all": ("copy", "bleu", "cosine"),
}
_CLASSIFIERS_FILE, _SIMILARITY_DIRECTORY = "classifiers.json", "similarity"
_MAX_HELD_OUT_FRACTION = 0.3


class MhBartMethod(NeuralMethod[MhBartConfig, BartConfig]):
    _training_pairs: Pairs  # set by `fit`

    def __init__(
        self,
        config: MhBartConfig,
        preprocessor: Preprocessor,
        params: ModelParams[BartConfig],
        runtime: Runtime,
    ) -> None:
        super().__init__(config, preprocessor, params, runtime)
        self.generator = BartGenerator(
            params.architecture, preprocessor.tokenizer, config.window_tokens, runtime
        )
        self._similarity: SimilarityEncoder | None = None
        self._classifiers: dict[str, LogisticModel] = {}

    @classmethod
    def create_preprocessor(
        cls, config: MhBartConfig, training_texts: Sequence[str], runtime: Runtime
    ) -> Preprocessor:
        return Preprocessor(Pretrained.resolve(config.bart).load_tokenizer(), keep_whitespace=True)

    @classmethod
    def initialise(
        cls, config: MhBartConfig, preprocessor: Preprocessor, seed: int, runtime: Runtime
    ) -> Self:
        base = Pretrained.resolve(config.bart)
        architecture = BartConfig.from_hub(base.read_config("bart"))
        preprocessor.require_tokenizer_of(base)
        architecture.decoder.require_length(config.window_tokens, "window_tokens")
        model = AbstractModel(Bart(architecture, config.lora_rank))
        hub_names = architecture.get_hub_names()
        params = ModelParams.from_pretrained(architecture, model, seed, base, hub_names)
        return cls(config, preprocessor, params, runtime)

    @classmethod
    def fit(
        cls, config: Config[MhBartConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        training_pairs, held_out_pairs = split_pairs(corpus, config.model.classifier_texts)
        similarity = None
        if config.model.difference_scores:  # loaded first, so that a wrong name fails early
            similarity = SimilarityEncoder.from_pretrained(config.model.similarity_encoder, runtime)
        method = cls._initialise_on_corpus(config, corpus, workdir, runtime)
        method._training_pairs, method._similarity = training_pairs, similarity
        method._train(config, workdir)

        indices = np.unique(held_out_pairs)
        documents = method.training_data.get_tokens("train").select_documents(indices)
        features, _ = method._compute_all_features(documents)
        labels = corpus.splits["train"].labels[indices]
        for name, prefixes in _FEATURE_SETS.items():
            if name == "one_pass" or config.model.difference_scores:
                selected = {key: x for key, x in features.items() if key.startswith(prefixes)}
                method._classifiers[name] = LogisticModel.fit(selected, labels)
        return method

    def create_task(
        self, config: Config[MhBartConfig], data: TokenizedCorpus, workdir: Workdir
    ) -> Task[TrainingBatch]:
        architecture = self.params.architecture
        model = AbstractModel(Bart(architecture, self.config.lora_rank, self.config.remat))
        pairs = self._training_pairs
        buckets = self.runtime.get_training_buckets(4, MAX_PASS_COUNT)
        batcher = PairBatcher(data.get_tokens("train"), pairs, self.config, architecture, buckets)
        lengths = batcher.rows.row_lengths

        def validate(params: Params) -> dict[str, float]:
            params, documents = (
                merge_and_replicate(params, self.runtime),
                data.get_tokens("validation"),
            )
            features = _summarise_log_odds(self.generator.predict_copy_log_odds(params, documents))
            labels = data.corpus.splits["validation"].labels
            return {"auroc": compute_auroc(labels, -features["copy_mean_odds"])}

        return Task(
            self.params.trainable,
            self.params.frozen,
            lambda params, batch, key: compute_loss(
                model.merge_params(params), batch, self.config, key
            ),
            ShuffledBatches(
                lengths, np.arange(len(lengths)), batcher.collate, config.train, config.seed
            ),
            validate,
            self.config.remat,
        )

    @functools.cached_property
    def inference_params(self) -> Params:
        return self.params.get_inference_params(self.generator.model, self.runtime)

    def predict_tokenized(self, documents: TokenizedDocuments) -> np.ndarray:
        features, _ = self._compute_features(documents, _FEATURE_SETS[self.config.features])
        return self._classifiers[self.config.features].predict_logits(features)

    def predict_split(self, split: Split) -> SplitPredictions:
        documents = self.training_data.get_tokens(split.name)
        features, rewrites = self._compute_all_features(documents)
        logits = {name: model.predict_logits(features) for name, model in self._classifiers.items()}
        metrics = {}
        if rewrites and len(set(split.labels)) == 2:
            texts, pairs = self.preprocessor.decode_texts(documents), split.metadata.find_pairs()
            metrics = compute_rewrite_metrics(texts, rewrites, split.labels, pairs)
        scores = {name: to_probabilities(values) for name, values in logits.items()}
        return SplitPredictions(logits[self.config.features], scores, metrics, features=features)

    def save(self, directory: Path) -> None:
        super().save(directory)
        if self._similarity and "cosine" in _FEATURE_SETS[self.config.features]:
            self._similarity.save(directory / _SIMILARITY_DIRECTORY)
        classifiers = {name: dataclasses.asdict(model) for name, model in self._classifiers.items()}
        write_manifest(directory / _CLASSIFIERS_FILE, classifiers)

    @classmethod
    def load(cls, directory: Path, config: Config[MhBartConfig], runtime: Runtime) -> Self:
        params = ModelParams.load(directory, BartConfig, BartConfig.get_hub_names)
        method = cls(config.model, Preprocessor.load(directory, runtime), params, runtime)
        if "cosine" in _FEATURE_SETS[config.model.features]:
            method._similarity = SimilarityEncoder.load(directory / _SIMILARITY_DIRECTORY, runtime)
        path = directory / _CLASSIFIERS_FILE
        method._classifiers = read_manifest(path, dict[str, LogisticModel])
        if config.model.features not in method._classifiers:
            raise UserError(f"{path} has no classifier {config.model.features}. Restore the file.")
        return method

    def _compute_all_features(
        self, documents: TokenizedDocuments
    ) -> tuple[dict[str, np.ndarray], list[str]]:
        prefixes = _FEATURE_SETS["all" if self.config.difference_scores else "one_pass"]
        chunks, rewrites = collections.defaultdict(list), []
        for indices in iter_chunks_with_progress("Scoring", range(len(documents))):
            features, chunk_rewrites = self._compute_features(
                documents.select_documents(indices), prefixes
            )
            rewrites += chunk_rewrites
            for name, values in features.items():
                chunks[name].append(values)
        return {name: np.concatenate(values) for name, values in chunks.items()}, rewrites

    def _compute_features(
        self, documents: TokenizedDocuments, prefixes: Sequence[str]
    ) -> tuple[dict[str, np.ndarray], list[str]]:
        """Returns the features, and the rewrites if those features need them."""
        features, params = {}, self.inference_params
        if "copy" in prefixes:
            features = _summarise_log_odds(self.generator.predict_copy_log_odds(params, documents))
        if "bleu" not in prefixes and "cosine" not in prefixes:
            return features, []
        texts, rewrites = (
            self.preprocessor.decode_texts(documents),
            self.generator.rewrite(params, documents),
        )
        for order, precisions in enumerate(compute_bleu_precisions(rewrites, texts).T, 1):
            features[f"bleu_{order}"] = precisions
        if "cosine" in prefixes and self._similarity:
            features["cosine"] = self._similarity.compute_cosines(rewrites, texts)
        return features, rewrites


def split_pairs(corpus: Corpus, classifier_texts: int) -> tuple[Pairs, Pairs]:
    """Returns the training pairs for BART and for the classifiers, which share no human text."""
    split = corpus.splits["train"]
    by_original = collections.defaultdict[bytes, Pairs](list)
    if corpus.manifest.true_rewrites:
        for machine, human in split.metadata.find_pairs():
            by_original[compute_fingerprint(split.texts[human])].append((machine, human))
    groups = list(by_original.values())
    held_out_count = min(classifier_texts, int(len(groups) * _MAX_HELD_OUT_FRACTION))
    if not held_out_count:
        raise UserError(
            "MhBART learns from human texts paired with their rewrites, and this corpus has "
            f"{len(groups)} for training. Give it more, as paired rows or with a pair_id column, "
            "or use :dtransformer."
        )
    order = np.random.default_rng(0).permutation(len(groups))
    training_pairs = [pair for index in order[held_out_count:] for pair in groups[index]]
    return training_pairs, [pair for index in order[:held_out_count] for pair in groups[index]]


def _summarise_log_odds(documents: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Returns statistics of each document's log-odds of copying that do not grow with length."""
    log_odds = [values.astype(float) if len(values) else np.zeros(1) for values in documents]
    return {
        "copy_mean_odds": np.array([x.mean() for x in log_odds]),
        "copy_mean_log_probability": np.array([-np.logaddexp(0, -x).mean() for x in log_odds]),
        "copy_deviation": np.array([x.std() for x in log_odds]),
    }

"""A fine-tuned encoder as a detection method."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.pair_sampler import PairSampler
from mgc_jax.batching.segments import split_segments
from mgc_jax.batching.text_windows import PackedWindows, TextWindows
from mgc_jax.batching.tokenized import TokenizedDocuments, TokenizedText
from mgc_jax.config.schema import Config
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.evaluation.scores import compute_auroc, to_probabilities
from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.methods.neural import NeuralMethod, TokenizedCorpus
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.methods.roberta.batching import collate_windows
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.early_exit import TokenScorer
from mgc_jax.methods.roberta.loss import TrainingBatch, compute_loss
from mgc_jax.methods.roberta.model import WindowClassifier, extend_position_embeddings
from mgc_jax.methods.roberta.pooling import pool_sentences, scan_document
from mgc_jax.methods.roberta.sampled_batches import SampledBatches
from mgc_jax.nn.bert import BERT_MODEL_TYPES, BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.merged_cache import load_merged_params
from mgc_jax.nn.model_params import ModelParams, merge_and_replicate
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import HUMAN
from mgc_jax.text.sentences import REGEX_SPLITTER
from mgc_jax.training.task import BatchSource, ShuffledBatches, Task

_WORDS_PER_TOKEN = 0.75
_SELECTION_MAX_FPR = 0.05  # with the sampler, epochs are compared on this part of the ROC curve


class RobertaMethod(NeuralMethod[RobertaConfig, BertConfig]):
    def __init__(
        self,
        config: RobertaConfig,
        preprocessor: Preprocessor,
        params: ModelParams[BertConfig],
        runtime: Runtime,
    ) -> None:
        super().__init__(config, preprocessor, params, runtime)
        self.model = model = AbstractModel(WindowClassifier(params.architecture, config))

        def forward_windows(params: Params, batch: PackedWindows) -> jax.Array:
            return model.merge_params(params)(batch).window_logits_S

        self._forward_windows = runtime.jit_data_parallel(forward_windows)
        self._token_scorer = TokenScorer(model, params.architecture, config, runtime)

    @classmethod
    def create_preprocessor(
        cls, config: RobertaConfig, training_texts: Sequence[str], runtime: Runtime
    ) -> Preprocessor:
        tokenizer = Pretrained.resolve(config.encoder).load_tokenizer()
        return Preprocessor(tokenizer, keep_whitespace=True, splitter=REGEX_SPLITTER)

    @classmethod
    def initialise(
        cls, config: RobertaConfig, preprocessor: Preprocessor, seed: int, runtime: Runtime
    ) -> Self:
        base = Pretrained.resolve(config.encoder)
        preprocessor.require_tokenizer_of(base)
        encoder = BertConfig.from_hub(base.read_config(*BERT_MODEL_TYPES), config.encoder_layers)
        encoder, positions = extend_position_embeddings(encoder, base, config.window_tokens)
        model = AbstractModel(WindowClassifier(encoder, config, config.lora_rank))
        params = ModelParams.from_pretrained(
            encoder, model, seed, base, encoder.get_hub_names(), overrides=positions
        )
        if config.start_from:
            params = params.warm_start(Path(config.start_from), "start_from", "exit_heads.")
        return cls(config, preprocessor, params, runtime)

    @classmethod
    def load(cls, directory: Path, config: Config[RobertaConfig], runtime: Runtime) -> Self:
        params = load_merged_params(directory, BertConfig, BertConfig.get_hub_names)
        return cls(config.model, Preprocessor.load(directory, runtime), params, runtime)

    def create_task(
        self, config: Config[RobertaConfig], data: TokenizedCorpus, workdir: Workdir
    ) -> Task[TrainingBatch]:
        encoder = self.params.architecture
        model = AbstractModel(WindowClassifier(encoder, self.config, self.config.lora_rank))
        is_sampled = self.config.sampler.epoch_tokens > 0

        def validate(params: Params) -> dict[str, float]:
            metadata = data.corpus.splits["validation"].metadata
            params = merge_and_replicate(params, self.runtime)
            scores = to_probabilities(self._predict(params, data.get_tokens("validation")))
            metrics = {"auroc": compute_auroc(metadata.label, scores)}
            return _add_false_positive_metrics(metrics, metadata, scores) if is_sampled else metrics

        return Task(
            self.params.trainable,
            self.params.frozen,
            lambda params, batch, key: compute_loss(model.merge_params(params), batch, key),
            self._sample_pairs(config, data, workdir)
            if is_sampled
            else self._shuffle(config, data),
            validate,
        )

    @property
    def has_sentence_logits(self) -> bool:
        return self.config.pooling == "scan"

    def predict_tokenized(self, documents: TokenizedDocuments) -> np.ndarray:
        return self._predict(self._inference_params, documents)

    def predict_sentence_logits(self, texts: Sequence[str]) -> list[SentenceLogits]:
        return self.predict_tokenized_sentences(self.text_tokenizer.tokenize_texts(texts))

    def predict_tokenized_sentences(self, texts: Sequence[TokenizedText]) -> list[SentenceLogits]:
        documents = TokenizedDocuments.from_texts(texts)
        sentences = self._predict_sentences(self._inference_params, documents)
        results = []
        for text, (logits, token_counts) in zip(texts, sentences, strict=True):
            document_logit = scan_document(logits, token_counts, self.config.scan)
            ends = np.array(text.sentence_ends)
            results.append(SentenceLogits(document_logit, logits, token_counts, ends))
        return results

    def build_windows(self, documents: TokenizedDocuments) -> TextWindows:
        return TextWindows(documents, self.config.window_tokens, self.preprocessor.tokenizer)

    def _shuffle(
        self, config: Config[RobertaConfig], data: TokenizedCorpus
    ) -> BatchSource[TrainingBatch]:
        """Returns epochs over the fixed windows of every training text."""
        windows = self.build_windows(data.get_tokens("train"))
        metadata = data.corpus.splits["train"].metadata
        labels, pairs = (x[windows.document_indices] for x in (metadata.label, metadata.pair))

        def collate(indices: np.ndarray, shard_count: int) -> TrainingBatch:
            lengths = windows.lengths[indices]
            return collate_windows(
                functools.partial(windows.pack, indices),
                lengths,
                np.repeat(labels[indices], lengths),
                pairs[indices],
                self.config.window_tokens,
                shard_count,
                self.runtime.get_training_buckets(8),
            )

        return ShuffledBatches(windows.lengths, pairs, collate, config.train, config.seed)

    def _sample_pairs(
        self, config: Config[RobertaConfig], data: TokenizedCorpus, workdir: Workdir
    ) -> BatchSource[TrainingBatch]:
        def predict_logits(params: Params, texts: Sequence[str]) -> np.ndarray:
            documents = self.preprocessor.tokenize_texts(texts)
            return self._predict(merge_and_replicate(params, self.runtime), documents)

        split = data.corpus.splits["train"]
        max_words = round(self.config.window_tokens * _WORDS_PER_TOKEN)
        return SampledBatches(
            PairSampler(split.texts, split.metadata, self.config.sampler, max_words),
            config,
            self.preprocessor.tokenizer,
            self.runtime.get_training_buckets(8),
            predict_logits,
            workdir.shared_scratch_directory,
        )

    def _predict(self, params: Params, documents: TokenizedDocuments) -> np.ndarray:
        if self.has_sentence_logits:
            sentences = self._predict_sentences(params, documents)
            return np.array([scan_document(*document, self.config.scan) for document in sentences])
        windows = self.build_windows(documents)
        predictor = Predictor(self._forward_windows, params, self.runtime)
        logits = predictor.predict_sequences(windows.lengths, windows.width, windows.pack)
        return windows.average_by_document(logits)

    def _predict_sentences(
        self, params: Params, documents: TokenizedDocuments
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Returns the logits and token counts of each document's sentences."""
        windows = self.build_windows(documents)
        token_logits, offsets = np.zeros(len(documents.tokens), np.float32), windows.token_offsets
        for index, logits in self._token_scorer.iter_token_logits(params, windows):
            token_logits[offsets[index] : offsets[index + 1]] = logits
        sentence_logits = pool_sentences(token_logits, documents.lengths)
        return list(
            zip(
                split_segments(sentence_logits, documents.sentence_counts),
                split_segments(documents.lengths, documents.sentence_counts),
                strict=True,
            )
        )

    @functools.cached_property
    def _inference_params(self) -> Params:
        return self.params.get_inference_params(self.model, self.runtime)


def _add_false_positive_metrics(
    metrics: dict[str, float], metadata: DocumentMetadata, scores: np.ndarray
) -> dict[str, float]:
    """Puts the partial AUROC first, and adds each genre's false-positive rate at a score of 0.5."""
    metrics = {
        "partial_auroc": compute_auroc(metadata.label, scores, _SELECTION_MAX_FPR),
        **metrics,
    }
    is_human = metadata.label == HUMAN
    for genre in sorted(set(metadata.genre[is_human])):
        is_flagged = scores[is_human & (metadata.genre == genre)] > 0.5
        metrics[f"fpr/{genre or 'all'}"] = float(is_flagged.mean())
    return metrics

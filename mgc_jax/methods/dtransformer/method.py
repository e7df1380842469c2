"""DTransformer as a detection method."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.segments import compute_weighted_means
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.config.schema import Config
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.evaluation.scores import compute_auroc, to_probabilities
from mgc_jax.methods.dtransformer.batching import SentenceWindows
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.frozen_encoder import FrozenEncoder
from mgc_jax.methods.dtransformer.loss import TrainingBatch, add_targets, compute_loss
from mgc_jax.methods.dtransformer.model import (
    DTransformer,
    PackedSentences,
    build_transformer_config,
)
from mgc_jax.methods.neural import NeuralMethod, TokenizedCorpus
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.nn.bert import BERT_MODEL_TYPES, BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.model_params import ModelParams, merge_and_replicate
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import Tokenizer
from mgc_jax.training.task import ShuffledBatches, Task


class DTransformerMethod(NeuralMethod[DTransformerConfig, BertConfig]):
    def __init__(
        self,
        config: DTransformerConfig,
        preprocessor: Preprocessor,
        params: ModelParams[BertConfig],
        runtime: Runtime,
    ) -> None:
        super().__init__(config, preprocessor, params, runtime)
        self.model = model = AbstractModel(DTransformer(params.architecture, config))

        def forward(params: Params, batch: PackedSentences) -> jax.Array:
            return model.merge_params(params)(batch).document_logits_S

        self._forward = runtime.jit_data_parallel(forward)

    @classmethod
    def create_preprocessor(
        cls, config: DTransformerConfig, training_texts: Sequence[str], runtime: Runtime
    ) -> Preprocessor:
        if config.encoder:
            tokenizer = Pretrained.resolve(config.encoder).load_tokenizer()
        else:
            tokenizer = Tokenizer.train_whitespace(iter(training_texts), config.vocabulary)
        if config.codes == "none":
            return Preprocessor(tokenizer)
        tagger_directory = Path(config.tagger) if config.tagger else None
        return Preprocessor(tokenizer, CachedTagger(runtime, tagger_directory, config.inventory))

    @classmethod
    def get_preprocessing_settings(cls, config: DTransformerConfig) -> dict[str, object]:
        settings: dict[str, object] = {"vocabulary": 0 if config.encoder else config.vocabulary}
        if config.codes != "none":
            settings |= {"inventory": config.inventory, "tagger": config.tagger}
        return settings

    @classmethod
    def initialise(
        cls, config: DTransformerConfig, preprocessor: Preprocessor, seed: int, runtime: Runtime
    ) -> Self:
        if not config.encoder:
            transformer = build_transformer_config(
                config, config.encoder_layers, config.sentence_tokens
            )
            encoder = BertConfig(transformer, preprocessor.tokenizer.vocab_size)
            model = AbstractModel(DTransformer(encoder, config))
            params = ModelParams.from_scratch(encoder, model, seed, config.initialiser)
            return cls(config, preprocessor, params, runtime)
        base = Pretrained.resolve(config.encoder)
        preprocessor.require_tokenizer_of(base)
        encoder = BertConfig.from_hub(base.read_config(*BERT_MODEL_TYPES), config.encoder_layers)
        encoder.transformer.require_length(config.sentence_tokens, "sentence_tokens")
        params = ModelParams.from_pretrained(
            encoder,
            AbstractModel(DTransformer(encoder, config, config.lora_rank)),
            seed,
            base,
            encoder.get_hub_names(),
            config.initialiser,
            freeze=config.sentences != "trained",
        )
        return cls(config, preprocessor, params, runtime)

    @classmethod
    def load(cls, directory: Path, config: Config[DTransformerConfig], runtime: Runtime) -> Self:
        params = ModelParams.load(directory, BertConfig, BertConfig.get_hub_names)
        return cls(config.model, Preprocessor.load(directory, runtime), params, runtime)

    def create_task(
        self, config: Config[DTransformerConfig], data: TokenizedCorpus, workdir: Workdir
    ) -> Task[TrainingBatch]:
        encoder = self.params.architecture
        model = AbstractModel(DTransformer(encoder, self.config, self.config.lora_rank))
        metadata = data.corpus.splits["train"].metadata
        windows = self.build_windows(data.get_tokens("train"))
        labels = metadata.label[windows.document_indices]

        def collate(indices: np.ndarray, shard_count: int) -> TrainingBatch:
            inputs, _ = windows.pack(indices, shard_count, self.runtime.get_training_buckets(4))
            return add_targets(inputs, labels[indices])

        def validate(params: Params) -> dict[str, float]:
            params = merge_and_replicate(params, self.runtime)
            validation_windows = self.build_windows(data.get_tokens("validation"))
            scores = to_probabilities(self.predict_windows(params, validation_windows))
            return {"auroc": compute_auroc(data.corpus.splits["validation"].labels, scores)}

        pairs = metadata.pair[windows.document_indices]
        return Task(
            self.params.trainable,
            self.params.frozen,
            lambda params, batch, key: compute_loss(model.merge_params(params), batch, key),
            ShuffledBatches(windows.lengths, pairs, collate, config.train, config.seed),
            validate,
        )

    def predict_tokenized(self, documents: TokenizedDocuments) -> np.ndarray:
        return self.predict_windows(self.inference_params, self.build_windows(documents))

    def build_windows(self, documents: TokenizedDocuments) -> SentenceWindows:
        windows = SentenceWindows(documents, self.config, self.preprocessor.tokenizer)
        if self.config.sentences == "frozen":
            windows.embeddings = self._frozen_encoder.embed_sentences(windows)
        elif self.config.sentences == "none":
            shape = len(windows.sentence_lengths), self.params.architecture.transformer.hidden_size
            windows.embeddings = np.broadcast_to(np.float32(0), shape)
        return windows

    def predict_windows(self, params: Params, windows: SentenceWindows) -> np.ndarray:
        """Returns one logit per document."""
        predictor = Predictor(self._forward, params, self.runtime)
        logits = predictor.predict_examples(windows.lengths, windows.pack)
        return compute_weighted_means(windows.document_indices, logits, windows.lengths)

    @functools.cached_property
    def inference_params(self) -> Params:
        return self.params.get_inference_params(self.model, self.runtime)

    @functools.cached_property
    def _frozen_encoder(self) -> FrozenEncoder:
        return FrozenEncoder(self.params, self.config.sentence_tokens, self.runtime)

"""DTransformer: a training step of the paper's model, and scoring with the default one."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np
import torch

from benchmarks.inputs import Inputs
from benchmarks.peers import encoders
from benchmarks.peers.padding import PAPER_LENGTH, PaddedGroups, Variant, pad_sequences
from benchmarks.workloads.base import Trial, Workload, count_flops, merge_adapters, run_inference
from benchmarks.workloads.training import StepInputs, Training, to_float_tensor
from mgc_jax.array_types import Params
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.segments import compute_weighted_means, split_segments
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.discourse.senses import CODE_COUNT
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.loss import TrainingBatch, add_targets, compute_loss
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.dtransformer.model import (
    DTransformer,
    PackedSentences,
    build_transformer_config,
)
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.runtime import Runtime, cast_tree
from mgc_jax.training.task import LossFunction


def _initialise_method(
    config: DTransformerConfig, vocabulary_texts: Sequence[str], runtime: Runtime
) -> DTransformerMethod:
    """Leaves out the tagger, which is a separate workload."""
    tokenizer = DTransformerMethod.create_preprocessor(config, vocabulary_texts, runtime).tokenizer
    return DTransformerMethod.initialise(config, Preprocessor(tokenizer), 0, runtime)


def _tokenize_texts(method: DTransformerMethod, texts: Sequence[str]) -> TokenizedDocuments:
    """Assigns arbitrary discourse codes, because their values do not affect the time."""
    documents = method.preprocessor.tokenize_texts(texts)
    codes = np.arange(len(documents.codes)) % CODE_COUNT
    return dataclasses.replace(documents, codes=codes.astype(np.uint8))


class _UnpackedBatch:
    """The sentences and codes of a batch with one shard, as PyTorch needs them."""

    def __init__(self, method: DTransformerMethod, batch: PackedSentences) -> None:
        shard = jax.tree.map(lambda x: x[0], batch)
        assert isinstance(shard.sentences, PackedBatch)
        segment_ids = shard.sentences.segment_ids_RT.ravel()
        tokens = np.take(shard.sentences.input_ids_RT, np.argsort(segment_ids, kind="stable"))
        self._sentences = split_segments(tokens, np.bincount(segment_ids))[1:]  # 0 is padding
        sentence_counts = np.bincount(shard.document_ids_S)[1:]
        self._indices = split_segments(np.arange(len(self._sentences)), sentence_counts)
        self._codes = [shard.codes_S[indices] for indices in self._indices]

        config, encoder = method.config, method.params.architecture.transformer
        decoder = build_transformer_config(config, config.decoder_layers, config.window_sentences)
        self.flop_count = count_flops(encoder, self._sentences, has_one_output=True)
        self.flop_count += count_flops(decoder, self._indices, has_cross_attention=True)

    def pad(self, variant: Variant) -> tuple[PaddedGroups, torch.Tensor, torch.Tensor]:
        width = PAPER_LENGTH if variant.padding == "fixed" else 0
        filler_count = max(width * len(self._indices) - len(self._sentences), 0)
        sentences = PaddedGroups(variant, self._sentences + [self._sentences[0][:1]] * filler_count)
        return sentences, pad_sequences(self._indices, width), pad_sequences(self._codes, width)


class DTransformerTraining(Training[TrainingBatch]):
    """The `paper` preset: every parameter trains, with dropout."""

    has_fixed_padding = True

    def __init__(self, inputs: Inputs) -> None:
        config = inputs.load_config("paralfqa:dtransformer,paper")
        texts = inputs.get_vocabulary_texts()
        self._method = _initialise_method(config.model, texts, inputs.runtime)
        super().__init__(inputs, config.train, self._method.params, self._build_loss(config.model))

    def build_step_inputs(self, texts: Sequence[str]) -> StepInputs[TrainingBatch]:
        windows = self._method.build_windows(_tokenize_texts(self._method, texts))
        buckets, labels = self.runtime.get_training_buckets(4), windows.document_indices % 2
        batch, _ = windows.pack(np.arange(len(labels)), 1, buckets)
        unpacked = _UnpackedBatch(self._method, batch)
        return StepInputs(
            add_targets(batch, labels),
            3 * unpacked.flop_count,
            lambda variant: (*unpacked.pad(variant), to_float_tensor(labels)),
        )

    def build_peer(self, params: Params) -> encoders.DTransformer:
        encoder, config = self._method.params.architecture, self._method.config
        return encoders.DTransformer(encoder, params, config, is_training=True)

    def compute_outputs(self, trial: Trial, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
        """The libraries sample different dropout masks, so this compares a loss without dropout."""
        trial.prepare_torch(variant)()
        inputs, jax_loss = self._reference
        variant = variant._replace(engine="eager")
        self.trainer.peer.eval()
        try:
            torch_loss = self.trainer.compute_loss(variant, *inputs.build_torch_inputs(variant))
        finally:
            self.trainer.peer.train()
        return jax_loss, np.asarray(torch_loss.item())

    @functools.cached_property
    def _reference(self) -> tuple[StepInputs[TrainingBatch], np.ndarray]:
        """A small batch, and its loss in JAX without dropout."""
        pairs = self.inputs.get_pairs("short", 2)
        inputs = self.build_step_inputs([text for pair in pairs for text in pair])
        compute = self._build_loss(dataclasses.replace(self._method.config, dropout=0.0))

        def compute_shard_loss(params: Params, shard: TrainingBatch) -> jax.Array:
            return compute(cast_tree(params, self.runtime.precision), shard, jax.random.key(0))

        losses = self.runtime.jit_data_parallel(compute_shard_loss)(self.params, inputs.batch)
        return inputs, np.asarray(losses, np.float32)[0]

    def _build_loss(self, config: DTransformerConfig) -> LossFunction[TrainingBatch]:
        model = AbstractModel(DTransformer(self._method.params.architecture, config))
        return lambda params, batch, key: compute_loss(model.merge_params(params), batch, key)


class DTransformerScoring(Workload):
    """The default model, from tokens and codes to logits."""

    has_fixed_padding = True

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        config = inputs.load_config("paralfqa:dtransformer").model
        self._method = _initialise_method(config, [], self.runtime)

    @functools.cached_property
    def _peer(self) -> encoders.DTransformer:
        params, config = self._method.params, self._method.config
        peer = encoders.DTransformer(params.architecture, merge_adapters(params), config, False)
        return peer.to_inference(self.runtime.precision)

    def build_trial(self, texts: Sequence[str]) -> Trial:
        documents = _tokenize_texts(self._method, texts)
        windows = self._method.build_windows(documents)
        batch, _ = windows.pack(np.arange(len(windows.lengths)), 1, ShapeBuckets())
        unpacked = _UnpackedBatch(self._method, batch)

        def prepare_torch(variant: Variant) -> Callable[[], np.ndarray]:
            def predict_logits() -> np.ndarray:
                logits = run_inference(lambda: self._peer(variant, *unpacked.pad(variant)))
                return compute_weighted_means(windows.document_indices, logits, windows.lengths)

            return predict_logits

        run_jax = functools.partial(self._method.predict_tokenized, documents)
        return Trial(len(texts), unpacked.flop_count, run_jax, prepare_torch)

"""A training step of :roberta's default recipe: roberta-base with LoRA."""

import functools
from collections.abc import Sequence

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.peers.encoders import RobertaLoss, WindowTargets
from benchmarks.peers.padding import PaddedGroups
from benchmarks.workloads.base import count_flops
from benchmarks.workloads.training import StepInputs, Training, to_float_tensor
from mgc_jax.array_types import Params
from mgc_jax.batching.segments import split_segments
from mgc_jax.batching.text_windows import TextWindows
from mgc_jax.methods.roberta.batching import collate_windows
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.loss import TrainingBatch, compute_loss
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.methods.roberta.model import WindowClassifier
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.runtime import Runtime


def initialise_method(config: RobertaConfig, runtime: Runtime) -> RobertaMethod:
    preprocessor = RobertaMethod.create_preprocessor(config, [], runtime)
    return RobertaMethod.initialise(config, preprocessor, 0, runtime)


def build_sequences(windows: TextWindows) -> list[np.ndarray]:
    """Returns the tokens of each window, with its special tokens."""
    bos_id, eos_id = windows._tokenizer.special_token_ids
    segments = split_segments(windows._tokens, np.diff(windows.token_offsets))
    return [np.concatenate([[bos_id], tokens, [eos_id]]) for tokens in segments]


class RobertaTraining(Training[TrainingBatch]):
    def __init__(self, inputs: Inputs) -> None:
        config = inputs.load_config("paralfqa:roberta")
        self._method = initialise_method(config.model, inputs.runtime)
        encoder = self._method.params.architecture
        model = AbstractModel(WindowClassifier(encoder, config.model, config.model.lora_rank))
        super().__init__(
            inputs,
            config.train,
            self._method.params,
            lambda params, batch, key: compute_loss(model.merge_params(params), batch, key),
        )

    def build_step_inputs(self, texts: Sequence[str]) -> StepInputs[TrainingBatch]:
        method = self._method
        windows = method.build_windows(method.preprocessor.tokenize_texts(texts))
        sequences = build_sequences(windows)
        pairs, labels = np.divmod(windows.document_indices, 2)
        batch = collate_windows(
            functools.partial(windows.pack, np.arange(len(sequences))),
            windows.lengths,
            np.repeat(labels, windows.lengths),
            pairs,
            method.config.window_tokens,
            1,
            self.runtime.get_training_buckets(8),
        )
        is_ranked = (pairs[:, None] == pairs) & (labels[:, None] > labels)
        targets = WindowTargets(
            to_float_tensor(labels),
            to_float_tensor(np.arange(windows.lengths.max()) < windows.lengths[:, None]),
            to_float_tensor(is_ranked / is_ranked.sum()),
        )
        # Frozen weights need no gradient, so the backward pass costs one forward pass, not two.
        flop_count = 2 * count_flops(method.params.architecture.transformer, sequences)
        return StepInputs(
            batch, flop_count, lambda variant: (PaddedGroups(variant, sequences), targets)
        )

    def build_peer(self, params: Params) -> RobertaLoss:
        return RobertaLoss(self._method.params.architecture, params, self._method.config)

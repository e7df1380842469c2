"""MhBART: training, rewriting and one-pass scoring."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
import torch

from benchmarks.bart_methods import build_batcher, build_loss, initialise_method
from benchmarks.inputs import Inputs
from benchmarks.peers import bart as peers
from benchmarks.peers.padding import DEVICE, PaddedGroups, Variant
from benchmarks.workloads.base import Trial, Workload, count_flops, merge_adapters, run_inference
from benchmarks.workloads.training import StepInputs, Training
from mgc_jax.array_types import Params
from mgc_jax.batching.windows import get_window_tokens, split_running_text
from mgc_jax.methods.mhbart.alignment import apply_short_edits
from mgc_jax.methods.mhbart.batching import TrainingBatch
from mgc_jax.nn.bart import BartConfig
from mgc_jax.rewriter import Rewriter
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT

_CONFIG = "paralfqa:mhbart"


def _count_bart_flops(
    config: BartConfig,
    sources: Sequence[np.ndarray],
    targets: Sequence[np.ndarray],
    shortlist_size: int = 0,
) -> float:
    vocab_size, target_token_count = shortlist_size or config.vocab_size, sum(map(len, targets))
    return (
        count_flops(config.encoder, sources)
        + count_flops(config.decoder, targets, has_cross_attention=True)
        + 2 * vocab_size * config.decoder.hidden_size * target_token_count
    )


class BartTraining(Training[TrainingBatch]):
    """The default recipe: bart-base with LoRA, which decodes each pair three times."""

    batch_size_divisor = 2

    def __init__(self, inputs: Inputs) -> None:
        config = inputs.load_config(_CONFIG)
        self._method = initialise_method(config.model, inputs.runtime)
        super().__init__(inputs, config.train, self._method.params, build_loss(self._method))

    def build_step_inputs(self, texts: Sequence[str]) -> StepInputs[TrainingBatch]:
        config, architecture = self._method.config, self._method.params.architecture
        documents = self._method.preprocessor.tokenize_texts(texts)
        pairs = [(index + 1, index) for index in range(0, len(texts), 2)]
        batcher = build_batcher(self._method, documents, pairs)
        batch = batcher.collate(np.arange(len(batcher.rows.row_lengths)), 1)

        machine, human, target = [], [], []
        for segment in batcher.segments:
            edited = apply_short_edits(segment.machine, segment.human, config.edit_tokens)
            machine.append(architecture.add_special_tokens(segment.machine))
            human.append(architecture.add_special_tokens(segment.human))
            target.append(architecture.add_special_tokens(edited))
        shortlist, normalisers = batch.shortlist_V[0], batch.normalisers[0].tolist()
        shortlist_V = torch.tensor(shortlist, device=DEVICE).long() if len(shortlist) else None
        forward_flop_count = _count_bart_flops(
            architecture, machine + human, target + human + machine, len(shortlist)
        )

        def build_torch_inputs(variant: Variant) -> Sequence[object]:
            return PaddedGroups(variant, machine, human, target), shortlist_V, normalisers

        return StepInputs(batch, 2 * forward_flop_count, build_torch_inputs)

    def build_peer(self, params: Params) -> peers.Bart:
        return peers.Bart(self._method, params)


class _BartInference(Workload):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if inputs.options.rewriter:
            self._method = Rewriter.load(inputs.options.rewriter, self.runtime.precision).method
        else:
            self._method = initialise_method(inputs.load_config(_CONFIG).model, self.runtime)
        self._generator, self._architecture = self._method.generator, self._method.generator.config

    @functools.cached_property
    def _peer(self) -> peers.Bart:
        peer = peers.Bart(self._method, merge_adapters(self._method.params))
        return peer.to_inference(self.runtime.precision)


class Rewriting(_BartInference):
    """Greedy decoding. The FLOP count is that of one pass, the minimum with a perfect draft."""

    engines = ("eager", "onednn")
    batch_size_divisor = 2
    accelerator_batch_factor = 8

    def build_trial(self, texts: Sequence[str]) -> Trial:
        windows, _ = self._generator.split_windows(self._method.preprocessor.tokenize_texts(texts))
        sources = [self._architecture.add_special_tokens(window) for window in windows]

        def run_jax() -> np.ndarray:
            generations = self._generator.generate(self._method.inference_params, sources)
            return self._stack_outputs([x.tokens.tolist() for x in generations])

        def prepare_torch(variant: Variant) -> Callable[[], np.ndarray]:
            return lambda: self._stack_outputs(self._peer.generate(variant, sources))

        flop_count = _count_bart_flops(self._architecture, sources, sources)
        return Trial(len(texts), flop_count, run_jax, prepare_torch)

    def compute_outputs(self, trial: Trial, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
        """In float32, every output must be identical.

        In bfloat16, rounding changes some argmax and with it all later tokens, so this compares
        the total length, on which the time depends. `OnePassScoring` compares the logits.
        """
        actual, expected = super().compute_outputs(trial, variant)
        if self.runtime.precision == "float32":
            return (actual == expected).all(axis=1).astype(float), np.ones(len(expected))
        return np.asarray((actual >= 0).sum() / (expected >= 0).sum()), np.asarray(1.0)

    def _stack_outputs(self, outputs: Sequence[Sequence[int]]) -> np.ndarray:
        table = np.full((len(outputs), self._architecture.max_length), -1)
        for row, tokens in zip(table, outputs, strict=True):
            row[: len(tokens)] = tokens
        return table


class OnePassScoring(_BartInference):
    """From tokens to each text's mean log-odds of being copied."""

    engines = ("eager", "compiled", "onednn", "onnx")

    def build_trial(self, texts: Sequence[str]) -> Trial:
        method = self._method
        documents = method.preprocessor.tokenize_texts(texts)
        windows = split_running_text(documents, method.config.window_tokens - SPECIAL_TOKEN_COUNT)
        window_tokens = get_window_tokens(documents, windows)
        sequences = [self._architecture.add_special_tokens(tokens) for tokens in window_tokens]
        token_counts = np.bincount(windows.document_indices, windows.lengths)

        def run_jax() -> list[float]:
            log_odds = self._generator.predict_copy_log_odds(method.inference_params, documents)
            return [values.mean() for values in log_odds]

        def run_torch(variant: Variant) -> np.ndarray:
            groups = PaddedGroups(variant, sequences)
            totals = run_inference(lambda: self._peer.sum_copy_log_odds(variant, groups))
            return np.bincount(windows.document_indices, totals) / token_counts

        flop_count = _count_bart_flops(self._architecture, sequences, sequences)
        return Trial(len(texts), flop_count, run_jax, lambda x: functools.partial(run_torch, x))

"""Token logits from the first exit head that finds a window plainly human or plainly machine."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mgc_jax.array_types import Array, Params
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.batching.text_windows import PackedWindows, TextWindows
from mgc_jax.methods.roberta.config import EarlyExitConfig, RobertaConfig
from mgc_jax.methods.roberta.model import WindowClassifier, list_stages
from mgc_jax.nn.bert import BertConfig
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime import platform
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime


class _StageInput(NamedTuple):
    tokens: PackedBatch
    hidden_RTD: Array | None  # the previous stage's output


def should_exit(token_logits: np.ndarray, config: EarlyExitConfig) -> bool:
    """Returns whether every run of `run_tokens` tokens has a mean logit beyond the same margin.

    The decision reads one window alone, so scores do not depend on the batch.
    """
    length = min(config.run_tokens, len(token_logits))
    if not length:
        return True
    totals = np.concatenate([[0], np.cumsum(token_logits, dtype=np.float64)])
    means = (totals[length:] - totals[:-length]) / length
    return bool(means.max() <= -config.human_margin or means.min() >= config.machine_margin)


class TokenScorer:
    """A stage is the layers up to one head. Stages of one structure share a compiled program."""

    def __init__(
        self,
        model: AbstractModel[WindowClassifier],
        encoder: BertConfig,
        config: RobertaConfig,
        runtime: Runtime,
    ) -> None:
        self._config, self._runtime = config.early_exit, runtime
        self._is_exit_enabled = config.early_exit.is_enabled and not runtime.full_depth
        self._stages = list_stages(encoder, config)
        self._program_indices = _find_equivalent_stages(self._stages, encoder)

        def forward_heads(params: Params, batch: PackedWindows) -> jax.Array:
            output = model.merge_params(params)(batch)
            if self._is_exit_enabled:
                return output.stack_head_logits()
            return output.token_logits_RT[:, :, None]

        def forward_stage(index: int, params: Params, batch: _StageInput) -> jax.Array:
            tokens, hidden_RTD = batch
            hidden_ND = None if hidden_RTD is None else tokens.unpad(jnp.asarray(hidden_RTD))
            logits_N, hidden_ND = model.merge_params(params).run_stage(index, hidden_ND, tokens)
            return tokens.repad(jnp.column_stack([logits_N, hidden_ND]))

        self._forward_heads = runtime.jit_data_parallel(forward_heads)
        self._forward_stages = {
            index: runtime.jit_data_parallel(functools.partial(forward_stage, index))
            for index in self._program_indices
        }

    def iter_token_logits(
        self, params: Params, windows: TextWindows
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each window's index and token logits, without its special tokens, in any order."""
        # On an accelerator, a layer costs less than repacking its output on the host.
        if self._is_exit_enabled and platform.is_cpu():
            return self._run_stages(params, windows)
        return self._run_all_layers(params, windows)

    def _run_all_layers(
        self, params: Params, windows: TextWindows
    ) -> Iterator[tuple[int, np.ndarray]]:
        predictor = Predictor(self._forward_heads, params, self._runtime)
        outputs = predictor.iter_token_outputs(windows.lengths, windows.width, windows.pack)
        for index, logits_TH in outputs:
            *exit_logits, final_logits = logits_TH[1:-1].T
            yield (
                index,
                next((x for x in exit_logits if should_exit(x, self._config)), final_logits),
            )

    def _run_stages(self, params: Params, windows: TextWindows) -> Iterator[tuple[int, np.ndarray]]:
        """Repacks the remaining windows after each exit head, so those that exit cost no more."""
        remaining = np.arange(len(windows.lengths))
        hidden_states: dict[int, np.ndarray] = {}

        def pack(batch_indices: np.ndarray, plan: PackingPlan) -> _StageInput:
            indices = remaining[batch_indices]
            tokens = windows.pack(indices, plan).tokens
            if stage_index == 0:
                return _StageInput(tokens, None)
            hidden_ND = np.concatenate([hidden_states.pop(index) for index in indices.tolist()])
            return _StageInput(tokens, plan.scatter_to_tokens(hidden_ND, windows.lengths[indices]))

        for stage_index, program_index in enumerate(self._program_indices):
            stage_params = params | self._rename_params(params, stage_index, program_index)
            predictor = Predictor(self._forward_stages[program_index], stage_params, self._runtime)
            outputs = predictor.iter_token_outputs(windows.lengths[remaining], windows.width, pack)
            for batch_index, output in outputs:
                index, logits = int(remaining[batch_index]), output[1:-1, 0]
                if stage_index == len(self._stages) - 1 or should_exit(logits, self._config):
                    yield index, logits
                else:
                    hidden_states[index] = output[:, 1:]
            if not hidden_states:
                return
            remaining = np.array(sorted(hidden_states))

    def _rename_params(self, params: Params, source: int, target: int) -> Params:
        """Returns the parameters of stage `source`, under the names of stage `target`."""
        prefixes = {f"exit_heads.{source}.": f"exit_heads.{target}."}
        for layers in zip(self._stages[source], self._stages[target], strict=True):
            old, new = (f"bert.transformer.layers.{index}." for index in layers)
            prefixes[old] = new
        return {
            new + name.removeprefix(old): value
            for old, new in prefixes.items()
            for name, value in params.items()
            if name.startswith(old)
        }


def _find_equivalent_stages(stages: list[range], encoder: BertConfig) -> list[int]:
    """Returns, for each stage, the index of the first that differs only in its parameters."""
    structures = [
        (
            stage is stages[0],
            stage is stages[-1],
            encoder.attention_patterns[stage.start : stage.stop],
        )
        for stage in stages
    ]
    return [structures.index(structure) for structure in structures]

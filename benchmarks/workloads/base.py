"""The interface of a workload."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from benchmarks.inputs import Inputs
from benchmarks.peers.padding import Variant, get_lengths
from benchmarks.plan import ENGINES, Case, Engine
from mgc_jax.array_types import Params
from mgc_jax.nn import lora
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.nn.transformer import TransformerConfig
from mgc_jax.runtime import platform

_CPU_BATCH_SIZES = {"short": 16, "long": 4, "untuned": 8}  # in texts


class Trial(NamedTuple):
    """One batch of work. Each function returns only when the device has finished."""

    text_count: int
    flop_count: float  # of the matrix products on non-padding tokens
    run_jax: Callable[[], ArrayLike]
    prepare_torch: Callable[[Variant], Callable[[], ArrayLike]]  # only its result is timed
    extra_runs: Mapping[str, Callable[[], ArrayLike]] = {}  # each gets a row, `WORKLOAD-KEY`
    run_published: Callable[[], ArrayLike] | None = None  # another model for the same task


class Workload(abc.ABC):
    engines: tuple[Engine, ...] = ENGINES
    has_fixed_padding = False
    is_training = False
    batch_size_divisor = 1
    accelerator_batch_factor = 32

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.runtime = inputs, inputs.runtime
        self.has_small_checks = inputs.options.plan.has_small_checks

    @abc.abstractmethod
    def build_trial(self, texts: Sequence[str]) -> Trial:
        """In training, `texts` alternate between a human text and its rewrite."""

    def list_cases(self) -> Sequence[Case]:
        return self.inputs.options.plan.cases

    def build_trials(self, case: Case) -> list[Trial]:
        """Returns the trials of a case, each with different texts."""
        pair_count = self._get_pair_count(case)
        pairs = self.inputs.get_pairs(case.texts, pair_count * self.inputs.options.plan.trial_count)
        if self.is_training:
            texts, size = [text for pair in pairs for text in pair], 2 * pair_count
        else:
            texts, size = [pair[index % 2] for index, pair in enumerate(pairs)], pair_count
        return [self.build_trial(texts[i : i + size]) for i in range(0, len(texts), size)]

    def compute_outputs(self, trial: Trial, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
        """Runs a trial in JAX and in PyTorch, and returns the values that must agree."""
        return np.asarray(trial.run_jax()), np.asarray(trial.prepare_torch(variant)())

    def _get_pair_count(self, case: Case) -> int:
        if not case.is_batched:
            return 1
        count = _CPU_BATCH_SIZES[case.texts]
        if not platform.is_cpu():
            count *= self.accelerator_batch_factor
        count //= self.inputs.options.plan.batch_size_divisor * self.batch_size_divisor
        return max(count // 2 if self.is_training else count, 2)


def run_inference(function: Callable[[], torch.Tensor]) -> np.ndarray:
    """Returns the output in host memory, which waits for the device."""
    with torch.no_grad():
        return function().float().cpu().numpy()


def merge_adapters(params: ModelParams[Any]) -> Params:
    return dict(lora.merge_adapters(params.frozen | params.trainable))


def count_flops(
    config: TransformerConfig,
    sequences: Sequence[np.ndarray],
    has_cross_attention: bool = False,
    has_one_output: bool = False,
) -> float:
    """Counts one forward pass. With `has_one_output`, the last layer outputs one token of each."""
    lengths, hidden_size = get_lengths(sequences).astype(float), config.hidden_size
    attention = 4 * hidden_size**2 * lengths.sum() + 2 * hidden_size * (lengths**2).sum()
    if has_cross_attention:
        attention *= 2
    feedforward_per_token = 2 * hidden_size * config.intermediate_size
    multiplications = config.num_layers * (attention + feedforward_per_token * lengths.sum())
    if has_one_output:
        multiplications -= (feedforward_per_token + hidden_size**2) * (lengths - 1).sum()
    return float(2 * multiplications)

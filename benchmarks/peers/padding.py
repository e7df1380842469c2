"""The variants in which PyTorch runs on sequences of unequal length."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch

from benchmarks.plan import Engine
from mgc_jax.batching.grouping import batch_by_count
from mgc_jax.config.schema import Precision
from mgc_jax.runtime import platform

DEVICE = "cuda" if platform.get_platform() == "gpu" else "cpu"
PAPER_LENGTH = 128  # the paper pads to this many sentences of this many tokens
_MAX_ROWS, _MIN_BUCKET_TOKENS = (32, 256) if DEVICE == "cpu" else (512, 8192)
_MIN_LENGTH_RATIO = 0.8  # of a bucket's shortest sequence to its longest


class Variant(NamedTuple):
    padding: Literal["longest", "buckets", "fixed"]
    engine: Engine


def is_engine_available(engine: Engine, precision: Precision) -> bool:
    if engine == "onednn" and not torch.backends.mkldnn.is_available():
        return False
    return engine not in ("onednn", "onnx") or (platform.is_cpu() and precision == "float32")


def get_lengths(sequences: Sequence[np.ndarray]) -> np.ndarray:
    return np.fromiter(map(len, sequences), int)


def pad_sequences(sequences: Sequence[np.ndarray], width: int = 0) -> torch.Tensor:
    """Returns one row per sequence on the device, padded with -1 to `width` or the longest."""
    lengths = get_lengths(sequences)
    rows = np.full((len(lengths), width or lengths.max()), -1)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = np.concatenate(sequences)
    return torch.from_numpy(rows).to(DEVICE, non_blocking=True)


def group_sequences(lengths: np.ndarray, variant: Variant) -> list[np.ndarray]:
    """Returns the indices of each group of sequences that are padded together."""
    if variant.padding != "buckets":
        return batch_by_count(np.arange(len(lengths)), _MAX_ROWS)
    buckets: list[list[int]] = [[]]
    max_length = lengths.max()
    for index in np.argsort(-lengths).tolist():
        is_large = len(buckets[-1]) * max_length >= _MIN_BUCKET_TOKENS
        is_too_short = lengths[index] < _MIN_LENGTH_RATIO * max_length
        if len(buckets[-1]) == _MAX_ROWS or (is_large and is_too_short):
            buckets.append([])
            max_length = lengths[index]
        buckets[-1].append(index)
    return [np.array(bucket) for bucket in buckets]


class PaddedGroups:
    """Examples in padded groups on the device. An example has one sequence in each column."""

    def __init__(self, variant: Variant, *columns: Sequence[np.ndarray]) -> None:
        groups = group_sequences(get_lengths(columns[0]), variant)
        width = PAPER_LENGTH if variant.padding == "fixed" else 0
        self._tensors = [
            [pad_sequences([column[index] for index in group], width) for column in columns]
            for group in groups
        ]
        self._order = torch.from_numpy(np.argsort(np.concatenate(groups))).to(DEVICE)

    def map(self, function: Callable[..., torch.Tensor]) -> torch.Tensor:
        """Calls `function` on each group's columns. Returns one row per example, in order."""
        return torch.cat([function(*tensors) for tensors in self._tensors])[self._order]

"""Pairs of sentences as the tagger's input."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgc_jax.array_types import Array
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer

_MIN_WIDTH = 128  # narrower rows pack badly


class PackedPairs(NamedTuple):
    tokens: PackedBatch
    mask_indices_S: Array  # the position of each pair's [MASK] in the flattened rows


class SentencePairs:
    """Encodes each pair as `[CLS] first [MASK], second [SEP]`.

    The encoder was pretrained to predict a connective such as "However" at the mask, so its state
    there already reflects the relation. A long pair keeps the tokens nearest the mask.
    """

    def __init__(
        self, pairs: Sequence[tuple[str, str]], tokenizer: Tokenizer, max_length: int
    ) -> None:
        self.width, capacity = max(max_length, _MIN_WIDTH), max_length - SPECIAL_TOKEN_COUNT - 1
        firsts = tokenizer.encode([first for first, _ in pairs])
        seconds = tokenizer.encode([f", {second[:1].lower()}{second[1:]}" for _, second in pairs])
        self.sequences, mask_positions = [], []
        for first, second in zip(firsts, seconds, strict=True):
            second = second[: max(capacity // 2, capacity - len(first))]
            prefix = [tokenizer.bos_id, *first[max(len(first) + len(second) - capacity, 0) :]]
            self.sequences.append(np.array([*prefix, tokenizer.mask_id, *second, tokenizer.eos_id]))
            mask_positions.append(len(prefix))
        self.mask_positions = np.array(mask_positions)
        self.lengths = np.fromiter(map(len, self.sequences), int)

    def pack(self, indices: np.ndarray, plan: PackingPlan) -> PackedPairs:
        tokens = plan.build_batch([self.sequences[index] for index in indices])
        return PackedPairs(tokens, plan.scatter_to_slots(plan.start + self.mask_positions[indices]))

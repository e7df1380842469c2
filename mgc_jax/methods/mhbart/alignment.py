"""Aligns a machine text with its human original, token by token."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from mgc_jax.batching.tokenized import TokenizedDocuments


class TokenSequence(NamedTuple):
    tokens: np.ndarray
    boundaries: np.ndarray  # the start of each sentence but the first

    @classmethod
    def from_document(cls, documents: TokenizedDocuments, index: int) -> Self:
        starts = documents.token_offsets[slice(*documents.sentence_offsets[index : index + 2])]
        return cls(documents.get_document_tokens(index), starts[1:] - starts[0])

    def find_boundary(self, position: float) -> int:
        """Returns the nearest sentence boundary, or `position` in a text of one sentence."""
        if not len(self.boundaries):
            return round(position)
        return int(self.boundaries[np.abs(self.boundaries - position).argmin()])

    def split_at(self, index: int) -> tuple["TokenSequence", "TokenSequence"]:
        left = TokenSequence(self.tokens[:index], self.boundaries[self.boundaries < index])
        right = TokenSequence(self.tokens[index:], self.boundaries[self.boundaries > index] - index)
        return left, right


class AlignedSegment(NamedTuple):
    machine: np.ndarray
    human: np.ndarray
    length: int  # of the longest of the two and of the target built from them


def apply_short_edits(machine: np.ndarray, human: np.ndarray, edit_tokens: int) -> np.ndarray:
    """Returns `machine` with the wording of `human` wherever they differ in a short span.

    With `edit_tokens` 0, it returns `human`.
    """
    if not edit_tokens:
        return human
    parts, machine_end, human_end = [], 0, 0
    for machine_start, human_start, size in _find_matching_blocks(machine, human):
        original, replacement = machine[machine_end:machine_start], human[human_end:human_start]
        is_short = max(len(original), len(replacement)) <= edit_tokens
        parts += [
            replacement if is_short else original,
            machine[machine_start : machine_start + size],
        ]
        machine_end, human_end = machine_start + size, human_start + size
    return np.concatenate(parts)


def split_aligned_segments(
    machine: TokenSequence, human: TokenSequence, max_length: int, edit_tokens: int
) -> Iterator[AlignedSegment]:
    """Bisects a pair until each segment fits. A segment without a counterpart is dropped."""
    if not len(machine.tokens) or not len(human.tokens):
        return
    length = max(len(machine.tokens), len(human.tokens))
    if length <= max_length:
        length = max(length, len(apply_short_edits(machine.tokens, human.tokens, edit_tokens)))
    if length <= max_length:
        yield AlignedSegment(machine.tokens, human.tokens, length)
        return
    if len(machine.tokens) >= len(human.tokens):
        machine_index, human_index = _find_split_indices(machine, human)
    else:
        human_index, machine_index = _find_split_indices(human, machine)
    halves = zip(machine.split_at(machine_index), human.split_at(human_index), strict=True)
    for machine_half, human_half in halves:
        yield from split_aligned_segments(machine_half, human_half, max_length, edit_tokens)


def _find_split_indices(longer: TokenSequence, shorter: TokenSequence) -> tuple[int, int]:
    """Returns the boundary nearest the middle of `longer`, and the matching one of `shorter`."""
    index = longer.find_boundary(len(longer.tokens) / 2)
    blocks = np.array([(0, 0, 0), *_find_matching_blocks(longer.tokens, shorter.tokens)])
    return index, shorter.find_boundary(float(np.interp(index, blocks[:, 0], blocks[:, 1])))


def _find_matching_blocks(first: np.ndarray, second: np.ndarray) -> list[tuple[int, int, int]]:
    """Returns each block's start in both and its size. The last is empty, and marks the ends."""
    from rapidfuzz.distance import Indel

    blocks = Indel.opcodes(first.tolist(), second.tolist()).as_matching_blocks()
    return [(block.a, block.b, block.size) for block in blocks]

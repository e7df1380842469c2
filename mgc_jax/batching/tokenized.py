"""Documents as flat arrays of token ids and discourse codes."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from mgc_jax.batching.segments import compute_offsets, compute_positions

DTYPES = {"tokens": "<i4", "lengths": "<i4", "codes": "u1", "sentence_counts": "<i4"}


class TokenizedText(NamedTuple):
    """One document, in types that are cheap to send between processes."""

    token_ids: bytes  # all sentences concatenated, as `DTYPES["tokens"]`
    token_counts: list[int]  # of each sentence
    sentence_ends: list[int]  # character offsets in the concatenated sentences


@dataclasses.dataclass(frozen=True)
class TokenizedDocuments:
    tokens: np.ndarray  # all sentences concatenated, without special tokens
    lengths: np.ndarray  # the token count of each sentence
    codes: np.ndarray  # the discourse code of each sentence
    sentence_counts: np.ndarray  # the sentence count of each document

    @classmethod
    def from_sentences(
        cls, sentences: Sequence[Sequence[int] | np.ndarray], codes: Sequence[np.ndarray]
    ) -> Self:
        """Builds it from the token ids of every sentence and the codes of each document."""
        return cls(
            np.fromiter(itertools.chain.from_iterable(sentences), DTYPES["tokens"]),
            np.fromiter(map(len, sentences), DTYPES["lengths"]),
            np.fromiter(itertools.chain.from_iterable(codes), DTYPES["codes"]),
            np.fromiter(map(len, codes), DTYPES["sentence_counts"]),
        )

    @classmethod
    def from_texts(cls, texts: Sequence[TokenizedText]) -> Self:
        """Concatenates `texts`. Every discourse code is 0."""
        token_counts = [text.token_counts for text in texts]
        lengths = np.fromiter(itertools.chain.from_iterable(token_counts), DTYPES["lengths"])
        return cls(
            np.frombuffer(bytearray().join(text.token_ids for text in texts), DTYPES["tokens"]),
            lengths,
            np.zeros(len(lengths), DTYPES["codes"]),
            np.fromiter(map(len, token_counts), DTYPES["sentence_counts"]),
        )

    def __len__(self) -> int:
        return len(self.sentence_counts)

    @functools.cached_property
    def token_offsets(self) -> np.ndarray:
        """The index of each sentence's first token, followed by the token count."""
        return compute_offsets(self.lengths)

    @functools.cached_property
    def sentence_offsets(self) -> np.ndarray:
        """The index of each document's first sentence, followed by the sentence count."""
        return compute_offsets(self.sentence_counts)

    def get_document_tokens(self, index: int) -> np.ndarray:
        start, end = self.token_offsets[self.sentence_offsets[index : index + 2]]
        return self.tokens[start:end]

    def get_document_sentences(self, index: int) -> list[np.ndarray]:
        first, last = self.sentence_offsets[index : index + 2]
        boundaries = self.token_offsets[first : last + 1]
        return [self.tokens[start:end] for start, end in itertools.pairwise(boundaries)]

    def select_documents(self, indices: Iterable[int]) -> Self:
        sentences, codes = [], []
        for index in indices:
            sentences += self.get_document_sentences(index)
            codes.append(self.codes[slice(*self.sentence_offsets[index : index + 2])])
        return self.from_sentences(sentences, codes)

    def split_long_sentences(self, max_length: int, continuation_code: int = 0) -> Self:
        """Splits each sentence longer than `max_length` into parts of equal length."""
        if self.lengths.max(initial=0) <= max_length:
            return self
        part_counts = np.maximum(-(-self.lengths // max_length), 1)
        part_indices = compute_positions(part_counts)
        base_lengths, remainders = np.divmod(self.lengths, part_counts)
        is_longer = part_indices < np.repeat(remainders, part_counts)
        lengths = np.repeat(base_lengths, part_counts) + is_longer
        codes = np.repeat(self.codes, part_counts)
        codes[part_indices > 0] = continuation_code
        sentence_counts = np.diff(compute_offsets(part_counts)[self.sentence_offsets])
        return type(self)(self.tokens, lengths, codes, sentence_counts)

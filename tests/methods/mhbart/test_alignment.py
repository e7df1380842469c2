import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.methods.mhbart.alignment import (
    TokenSequence,
    apply_short_edits,
    split_aligned_segments,
)

SENTENCES = st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=20), min_size=1, max_size=6)


def split_pair(machine, human, max_length, edit_tokens):
    codes = [np.zeros(len(machine)), np.zeros(len(human))]
    documents = TokenizedDocuments.from_sentences([*machine, *human], codes)
    sequences = (TokenSequence.from_document(documents, index) for index in (0, 1))
    return list(split_aligned_segments(*sequences, max_length, edit_tokens))


def test_only_short_edits_are_applied():
    machine = np.array([1, 20, 2, 21, 22, 23, 3, 4])
    human = np.array([1, 30, 31, 2, 32, 3, 33, 4])
    assert apply_short_edits(machine, human, 2).tolist() == [1, 30, 31, 2, 21, 22, 23, 3, 33, 4]
    assert apply_short_edits(machine, human, 0).tolist() == human.tolist()


def test_long_pair_is_split_where_its_sentences_match():
    segments = split_pair([[1, 2, 3], [4, 5], [6, 7, 8, 9]], [[1], [3, 4, 5], [6, 8], [9]], 6, 0)
    actual = [(segment.machine.tolist(), segment.human.tolist()) for segment in segments]
    assert actual == [([1, 2, 3, 4, 5], [1, 3, 4, 5]), ([6, 7, 8, 9], [6, 8, 9])]


@given(SENTENCES, SENTENCES, st.integers(6, 30))
def test_segments_fit_max_length(machine, human, max_length):
    segments = split_pair(machine, human, max_length, 3)
    for segment in segments:
        target = apply_short_edits(segment.machine, segment.human, 3)
        lengths = len(segment.machine), len(segment.human), len(target)
        assert segment.length == max(lengths) <= max_length
    if sum(map(len, machine + human)) <= max_length:
        assert len(segments) == 1


@given(st.lists(st.integers(3, 20), min_size=1, max_size=8), st.integers(6, 30))
def test_segments_of_a_close_rewrite_cover_both_texts_in_order(lengths, max_length):
    """The rewrite changes the second token of each sentence."""
    human = [100 * index + np.arange(length) for index, length in enumerate(lengths)]
    machine = [np.where(sentence % 100 == 1, sentence + 50, sentence) for sentence in human]
    segments = split_pair(machine, human, max_length, 3)
    assert [x for segment in segments for x in segment.machine] == np.concatenate(machine).tolist()
    assert [x for segment in segments for x in segment.human] == np.concatenate(human).tolist()
    assert all(set(segment.machine - segment.human) <= {0, 50} for segment in segments)
    assert max(segment.length for segment in segments) <= max_length

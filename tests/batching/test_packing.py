import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.grouping import batch_by_tokens, shuffle_by_group
from mgc_jax.batching.packed_rows import PackedRows
from mgc_jax.batching.packing import assign_shards, pack_sequences
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.batching.windows import split_into_windows

LENGTHS = st.lists(st.integers(1, 32), min_size=1, max_size=40).map(np.array)


def make_sequences(lengths):
    return [np.arange(length) + 100 * (index + 1) for index, length in enumerate(lengths)]


@given(LENGTHS, st.integers(1, 4))
def test_every_sequence_is_contiguous_in_one_row(lengths, shard_count):
    sequences, shards = make_sequences(lengths), assign_shards(lengths, shard_count)
    plan = pack_sequences(lengths, shards, shard_count, 32, ShapeBuckets())
    batch = plan.build_batch(sequences)
    assert (batch.segment_ids_RT > 0).sum() == lengths.sum()
    for sequence, shard, start, slot in zip(sequences, *plan[:3], strict=True):
        index = shard, start // 32, slice(start % 32, start % 32 + len(sequence))
        assert batch.input_ids_RT[index].tolist() == sequence.tolist()
        assert batch.position_ids_RT[index].tolist() == list(range(len(sequence)))
        assert set(batch.segment_ids_RT[index]) == {slot + 1}


@given(LENGTHS, st.integers(0, 1))
def test_host_reads_only_the_tokens_of_its_shards(lengths, host_index):
    sequences, buckets = make_sequences(lengths), ShapeBuckets(host_index=host_index, host_count=2)
    plan = pack_sequences(lengths + 2, assign_shards(lengths, 4), 4, 40, buckets)
    offsets = np.cumsum(lengths) - lengths
    actual = plan.build_batch_from_slices(np.concatenate(sequences), offsets, lengths + 2, (1, 2))
    expected = plan.build_batch([np.array([1, *sequence, 2]) for sequence in sequences])
    is_local = np.arange(4) // 2 == host_index
    np.testing.assert_array_equal(actual.input_ids_RT[is_local], expected.input_ids_RT[is_local])
    assert actual.input_ids_RT[~is_local].max() <= 2


@given(st.lists(st.integers(1, 100), min_size=1, max_size=30).map(np.array), st.integers(1, 3))
def test_packed_rows_keep_sequences_complete_and_in_separate_segments(lengths, shard_count):
    rows = PackedRows.pack(lengths, 100)
    row_indices = np.arange(len(rows.row_lengths))
    sequences = [np.full(lengths[i], i + 1) for i in rows.get_sequence_indices(row_indices)]
    batch = rows.plan_batch(row_indices, shard_count, ShapeBuckets()).build_batch(sequences)
    assert np.bincount(batch.input_ids_RT.ravel())[1:].tolist() == lengths.tolist()
    is_same_sequence = batch.input_ids_RT[..., None] == batch.input_ids_RT[..., None, :]
    is_same_segment = batch.segment_ids_RT[..., None] == batch.segment_ids_RT[..., None, :]
    assert (is_same_sequence == is_same_segment).all()


@given(LENGTHS, st.integers(8, 100))
def test_batches_contain_each_example_once_within_max_tokens(lengths, max_tokens):
    batches = batch_by_tokens(np.arange(len(lengths)), lengths, max_tokens)
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(batch) == 1 or lengths[batch].sum() <= max_tokens for batch in batches)


def test_batches_fill_their_rows_in_few_shapes():
    rng = np.random.default_rng(0)
    documents = [rng.gamma(3, 7, rng.integers(3, 18)).astype(int).clip(3, 128) for _ in range(600)]
    token_counts, plans = np.array([document.sum() for document in documents]), []
    for batch in batch_by_tokens(np.arange(600), token_counts, 2048):
        lengths = np.concatenate([documents[index] for index in batch])
        plans.append(pack_sequences(lengths, np.zeros_like(lengths), 1, 128, ShapeBuckets()))
    assert token_counts.sum() / sum(np.prod(plan.shape) for plan in plans) >= 0.9
    assert len({(plan.shape, plan.slot_count) for plan in plans}) <= 4


def test_shuffle_keeps_a_group_adjacent_and_differs_between_epochs():
    groups = np.arange(40) // 2
    first, second = (shuffle_by_group(groups, 0, epoch) for epoch in (0, 1))
    assert (groups[first][::2] == groups[first][1::2]).all()
    assert first.tolist() != second.tolist()


@given(st.lists(LENGTHS, min_size=1, max_size=4), st.integers(32, 90), st.integers(1, 9))
def test_windows_cover_every_sentence_within_the_limits(documents, max_length, max_sentences):
    lengths, counts = np.concatenate(documents), np.array([len(x) for x in documents])
    windows = split_into_windows(lengths, counts, max_length, max_sentences)
    totals = np.bincount(windows.document_indices, windows.lengths)
    assert totals.tolist() == [document.sum() for document in documents]
    assert (windows.start[1:] == windows.end[:-1]).all()
    assert windows.lengths.max() <= max_length
    assert (windows.end - windows.start).max() <= max_sentences


def test_long_sentence_is_split_into_even_parts():
    codes = [np.array([0, 5]), np.array([0])]
    documents = TokenizedDocuments.from_sentences([[1], range(7), [2]], codes)
    actual = documents.split_long_sentences(3, continuation_code=1)
    assert actual.lengths.tolist() == [1, 3, 2, 2, 1]
    assert actual.codes.tolist() == [0, 5, 1, 1, 0]
    assert actual.sentence_counts.tolist() == [4, 1]

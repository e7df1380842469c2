"""Each word names its class, its document and its sentence, so a window shows its origin."""

import collections
import dataclasses
import itertools
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax import UserError
from mgc_jax.batching.pair_sampler import PairSampler, SamplerConfig, Window, splice_windows
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.text.records import HUMAN, MACHINE, Document

SENTENCE_WORDS, MAX_WORD_COUNT = 5, 100
PLAIN = SamplerConfig(splice_rate=0, evasion_rate=0, correction_rate=0, generator_weights={})
PLAIN = dataclasses.replace(PLAIN, excluded_domains="")
ORIGIN = re.compile(r"(?P<label>[01])_(?P<pair>\d+)_(?P<sentence>\d+)")


def make_pair(number, sentence_counts=(40, 40), **fields):
    documents = []
    for label, sentence_count in enumerate(sentence_counts):
        sentences = [f"X{label}_{number}_{i} is a, b c." for i in range(sentence_count)]
        document = Document(f"{number}-{label}", " ".join(sentences), label, pair_id=str(number))
        documents.append(document._replace(**fields))
    return documents


def create_sampler(pairs, **settings):
    documents = list(itertools.chain.from_iterable(pairs))
    texts, metadata = [x.text for x in documents], DocumentMetadata.from_documents(documents)
    return PairSampler(texts, metadata, dataclasses.replace(PLAIN, **settings), MAX_WORD_COUNT)


def sample_pairs(sampler, word_count=30_000, seed=0):
    return list(itertools.batched(sampler.sample_windows(random.Random(seed), word_count), 2))


def get_origins(window, field):
    return [int(ORIGIN.search(sentence)[field]) for sentence in window.sentences]


def count_words(window):
    return len("".join(window.sentences).split())


def compute_pair_frequencies(sampler):
    pairs = sample_pairs(sampler, 150_000)
    counts = collections.Counter(get_origins(human, "pair")[0] for human, _ in pairs)
    return collections.defaultdict(float, {key: x / len(pairs) for key, x in counts.items()})


def test_pair_is_a_human_and_a_machine_window_from_the_same_position_of_one_source():
    pairs = sample_pairs(create_sampler(make_pair(number) for number in range(5)))
    for human, machine in pairs:
        assert set(human.labels) == set(get_origins(human, "label")) == {HUMAN}
        assert set(machine.labels) == set(get_origins(machine, "label")) == {MACHINE}
        assert get_origins(human, "pair") == get_origins(machine, "pair")
        indices = get_origins(human, "sentence")
        assert (
            indices == get_origins(machine, "sentence") == list(range(indices[0], indices[-1] + 1))
        )
    assert {index for human, _ in pairs for index in get_origins(human, "sentence")} == {*range(40)}


@pytest.mark.parametrize("sentence_counts", [(8, 60), (60, 8), (60, 200)])
def test_window_length_does_not_reveal_the_class(sentence_counts):
    pairs = sample_pairs(create_sampler([make_pair(0, sentence_counts)]), 5000)
    lengths = {(count_words(human), count_words(machine)) for human, machine in pairs}
    assert all(human == machine for human, machine in lengths)
    assert max(lengths)[0] == min(MAX_WORD_COUNT, SENTENCE_WORDS * min(sentence_counts))


def test_windows_have_the_requested_words_and_varied_lengths():
    windows = create_sampler([make_pair(0)]).sample_windows(random.Random(0), 5000)
    assert 5000 <= sum(map(count_words, windows)) < 5000 + 3 * MAX_WORD_COUNT
    assert len(set(map(count_words, windows))) > 5


@pytest.mark.parametrize("field", ["task", "genre", "domain"])
@pytest.mark.parametrize(("exponent", "expected"), [(0, 1 / 2), (0.5, 1 / 5), (1, 1 / 17)])
def test_balance_exponent_sets_the_frequency_of_a_small_slice(field, exponent, expected):
    pairs = [make_pair(n, **{field: "large" if n else "small"}) for n in range(17)]
    frequencies = compute_pair_frequencies(create_sampler(pairs, balance_exponent=exponent))
    assert frequencies[0] == pytest.approx(expected, abs=0.04)


def test_genre_with_many_domains_is_not_sampled_more_often():
    pairs = [make_pair(n, genre="many" if n else "one", domain=str(n)) for n in range(5)]
    frequencies = compute_pair_frequencies(create_sampler(pairs, balance_exponent=0))
    assert frequencies[0] == pytest.approx(1 / 2, abs=0.04)


def test_generator_weight_scales_the_frequency_of_its_machine_texts():
    pairs = [make_pair(0, generator="rare"), make_pair(1, generator="other")]
    sampler = create_sampler(pairs, generator_weights={"rare": 3}, human_anchor_rate=0)
    assert compute_pair_frequencies(sampler)[0] == pytest.approx(3 / 4, abs=0.04)


def test_hard_negatives_are_sampled_at_their_rate():
    pairs = [make_pair(number) for number in range(10)]
    sampler = create_sampler(pairs, human_anchor_rate=1, hard_negative_rate=0.5)
    sampler.hard_negatives = [2 * 7]
    assert compute_pair_frequencies(sampler)[7] == pytest.approx(0.5 + 0.5 / 10, abs=0.04)


def test_excluded_domains_are_neither_sampled_nor_mined():
    pairs = [make_pair(n, domain=x) for n, x in enumerate(["news/a", "news/b", "blog", "essay"])]
    sampler = create_sampler(pairs, excluded_domains="news/*, blog")
    assert {get_origins(x, "pair")[0] for pair in sample_pairs(sampler) for x in pair} == {3}
    indices, (text,) = sampler.sample_human_windows(random.Random(0), 10)
    assert indices == [2 * 3]
    assert text in pairs[3][HUMAN].text
    assert len(text.split()) == MAX_WORD_COUNT
    with pytest.raises(UserError, match="leaves one class without"):
        create_sampler(pairs, excluded_domains="*")


def test_spliced_sentences_keep_the_label_of_their_source():
    sampler = create_sampler([make_pair(number) for number in range(5)], splice_rate=1)
    windows = sampler.sample_windows(random.Random(0), 50_000)
    assert all(window.labels == get_origins(window, "label") for window in windows)
    labels = [label for window in windows for label in window.labels]
    assert sum(labels) / len(labels) == pytest.approx(0.5, abs=0.02)
    # A change of topic must occur with and without a change of class, or it would be a shortcut.
    kinds = {(len(set(x.labels)), len(set(get_origins(x, "pair")))) for x in windows}
    assert kinds >= {(2, 1), (2, 2), (1, 2)}


@given(st.integers(3, 20), st.integers(3, 20), st.integers(0, 1000))
def test_splice_inserts_one_contiguous_run_in_order(base_count, insert_count, seed):
    base = Window([f"0_0_{i}" for i in range(base_count)], [HUMAN] * base_count)
    insert = Window([f"1_0_{i}" for i in range(insert_count)], [MACHINE] * insert_count)
    spliced = splice_windows(base, insert, random.Random(seed))
    assert spliced.labels == get_origins(spliced, "label")
    assert re.fullmatch("0*1*0*", "".join(map(str, spliced.labels)))
    for source in (base, insert):
        kept = [sentence for sentence in spliced.sentences if sentence in source.sentences]
        assert kept == [sentence for sentence in source.sentences if sentence in kept]


def test_evasions_and_the_leading_space_apply_to_both_classes_alike():
    pairs = sample_pairs(create_sampler([make_pair(0)], evasion_rate=0.5))
    for pattern in ("^ ", "x[01]_"):  # the second matches after lower-casing
        matches = [[bool(re.search(pattern, x.sentences[0])) for x in pair] for pair in pairs]
        assert {tuple(both) for both in matches} == {(False, False), (True, True)}
    assert all(x.labels == get_origins(x, "label") for pair in pairs for x in pair)


@pytest.mark.parametrize(("task", "is_corrected"), [("rewrite", True), ("generate", False)])
def test_corrections_come_only_from_a_rewrite_and_keep_the_human_label(task, is_corrected):
    pairs = sample_pairs(create_sampler([make_pair(0, task=task)], correction_rate=1))
    origins = [label for human, _ in pairs for label in get_origins(human, "label")]
    assert (MACHINE in origins) == is_corrected
    assert sum(origins) < 0.1 * SENTENCE_WORDS * len(origins)
    assert all(set(human.labels) == {HUMAN} for human, _ in pairs)


def test_windows_depend_only_on_the_seed():
    def create_augmenting_sampler():
        pairs = [make_pair(number, domain=f"d{number % 3}") for number in range(9)]
        return create_sampler(pairs, splice_rate=0.5, evasion_rate=0.5, correction_rate=0.5)

    used, fresh = create_augmenting_sampler(), create_augmenting_sampler()
    other_seed = sample_pairs(used, 5000, seed=1)
    assert sample_pairs(used, 5000) == sample_pairs(fresh, 5000) != other_seed

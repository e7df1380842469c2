import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA, Levenshtein

from mgc_jax.batching.augmentation import (
    add_typos,
    apply_light_corrections,
    drop_articles,
    drop_commas,
    sample_evasion,
)

SENTENCE = "The theatre, an old barn, seats a crowd of 1,200 at the most."
SEEDS = st.integers(0, 1000)


def test_articles_are_dropped_as_whole_words():
    expected = "theatre, old barn, seats crowd of 1,200 at most."
    assert drop_articles(SENTENCE, 1, random.Random(0)) == expected
    assert drop_articles("Sofa and bathe here.", 1, random.Random(0)) == "Sofa and bathe here."


def test_commas_are_dropped_except_within_numbers():
    expected = "The theatre an old barn seats a crowd of 1,200 at the most."
    assert drop_commas(SENTENCE, 1, random.Random(0)) == expected


@pytest.mark.parametrize("edit", [add_typos, drop_articles, drop_commas])
@pytest.mark.parametrize("rate", [0, 0.3])
def test_edit_changes_the_given_fraction_of_candidates(edit, rate):
    rng, text = random.Random(0), "the garden, it is"  # one candidate for each kind of edit
    changed_count = sum(edit(text, rate, rng) != text for _ in range(2000))
    assert changed_count / 2000 == pytest.approx(rate, abs=0.03 if rate else 0)


@given(SEEDS)
def test_typo_is_one_edit_of_a_word_with_four_or_more_letters(seed):
    words = "A Quick fox JUMPED over 12345 lazy dogs.".split()
    edited = add_typos(" ".join(words), 1, random.Random(seed)).split()
    distances = [OSA.distance(*both) for both in zip(words, edited, strict=True)]
    assert distances == [0, 1, 0, 1, 1, 0, 1, 1]


def test_evasions_depend_only_on_the_seed_and_cover_every_kind():
    def sample_texts():
        return [sample_evasion(random.Random(seed))(SENTENCE) for seed in range(200)]

    texts = sample_texts()
    assert texts == sample_texts()
    assert SENTENCE.lower() in texts
    assert drop_articles(SENTENCE, 1, random.Random(0)) in texts
    assert drop_commas(SENTENCE, 1, random.Random(0)) in texts
    assert any(set(text.lower().split()) - set(SENTENCE.lower().split()) for text in texts)


def test_corrections_copy_only_the_short_edits_of_the_rewrite():
    human = "a b teh c d one two three four e f g"
    rewrite = "a b the c d five six seven eight e g h"
    actual = apply_light_corrections(human, rewrite, 1, random.Random(0))
    assert actual == "a b the c d one two three four e g h"


@given(SEEDS, st.integers(0, 10))
def test_corrections_change_at_most_max_fraction_of_the_words(seed, max_count):
    human = [f"h{index}" for index in range(100)]
    rewrite = [word if index % 5 else f"m{index}" for index, word in enumerate(human)]
    max_fraction = (max_count + 0.5) / 100
    actual = apply_light_corrections(
        " ".join(human), " ".join(rewrite), max_fraction, random.Random(seed)
    ).split()
    assert Levenshtein.distance(actual, human) == max_count
    assert all(word in both for word, *both in zip(actual, human, rewrite, strict=True))

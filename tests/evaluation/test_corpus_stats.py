import pytest

from mgc_jax.evaluation import corpus_stats


def test_surface_statistics_match_manual_counts():
    means, words = corpus_stats.compute_surface_statistics(
        ["The king walked and sang. However, the dog was sleeping.", "Go."]
    )
    assert means == {
        "texts": 2,
        "words": (10 + 1) / 2,
        "lexical diversity": (0.9 + 1) / 2,
        "sentences": 1.5,
        "words a sentence": 3,
        **dict.fromkeys(
            ["words in -ing", "words in -ed", "conjunctions", "other connectives"], 0.5
        ),
    }
    assert next(iter(words.items())) == ("the", 2)


def test_transitions_stay_inside_a_text():
    fractions, transitions = corpus_stats.compute_discourse_statistics(
        [["-", "a", "a", "b"], ["-", "b"], ["-"]]
    )
    assert fractions == {"a": 0.5, "b": 0.5}
    assert transitions == {"a": {"a": 0.5, "b": 0.5}}


@pytest.mark.slow
def test_parts_of_speech():
    texts = ["The dog was sleeping.", "The door was opened."]
    means, fractions = corpus_stats.compute_pos_statistics(corpus_stats.load_pos_tagger(), texts)
    assert means == {"present participles": 0.5, "past participles": 0.5}
    assert fractions == dict.fromkeys(["DET", "NOUN", "AUX", "VERB"], 0.25)

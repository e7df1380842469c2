import collections

import pytest

from mgc_jax.config.schema import DataConfig
from mgc_jax.data.cleaning import clean_split
from mgc_jax.text.records import RawCorpus, make_pair

REFUSAL = "I'm sorry, but I can't assist with that."


def clean_pair(human, machine, split="train", paper_filters=False, cut_off=False):
    corpus = RawCorpus({split: lambda: make_pair("a", human, machine)}, True, True, cut_off)
    data = DataConfig(paper_filters=paper_filters)
    return [x.text for x in clean_split(corpus, split, data, collections.Counter())]


def test_preamble_is_removed_from_machine_text_only():
    text = "Sure! Here is the rewritten text: It rained."
    assert clean_pair(text, text) == [text, "It rained."]


def test_refusal_is_dropped_from_training():
    assert clean_pair("It rained.", REFUSAL) == ["It rained."]
    assert clean_pair("It rained.", "I can't help laughing.")[1] == "I can't help laughing."


def test_incomplete_last_sentence_is_trimmed_only_with_cut_off():
    assert clean_pair("One. And th", "No stop", cut_off=True) == ["One.", "No stop"]
    assert clean_pair("One. And th", "No stop") == ["One. And th", "No stop"]


@pytest.mark.parametrize("text", ["What!!! No.", "He wrote 你好 there."])
def test_paper_filters_drop_a_pair_only_if_enabled(text):
    assert clean_pair(text, "Fine.", paper_filters=True) == []
    assert clean_pair(text, "Fine.") == [text, "Fine."]


@pytest.mark.parametrize("split", ["validation", "test"])
def test_held_out_rows_are_never_dropped(split):
    assert clean_pair("", REFUSAL + "!!!", split, paper_filters=True) == ["", REFUSAL + "!!!"]

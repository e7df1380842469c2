import pytest

from mgc_jax.data.detector.cleaning import clean_sample
from mgc_jax.data.detector.samples import Sample
from tests.data.detector.factories import make_prose, make_source

BODY = make_prose(0, 60)


def clean_text(text, task="generate", split="train", **source_fields):
    return clean_sample(Sample(text, "g", task, domain="news"), make_source(**source_fields), split)


@pytest.mark.parametrize("task", ["human", "generate"])
@pytest.mark.parametrize(
    "text",
    [
        f"Title: A day at the harbour.\n\n{BODY}",
        f"## Why bridges?\n\n{BODY}\n\nConclusion",
        f"{BODY} And then the",
        BODY.removesuffix(".").replace(". ", "; "),
    ],
    ids=["metadata", "headings", "cut-off sentence", "no final stop"],
)
def test_both_classes_are_reduced_to_whole_sentences(text, task):
    assert clean_text(text, task).replace("; ", ". ") == BODY


def test_chat_framing_is_removed_only_from_machine_texts():
    text = f"Of course it rained.\n\n{BODY}\n\nLet me know what you think."
    assert clean_text(text) == BODY
    assert clean_text(text, "human") == " ".join(text.split())


def test_refusal_is_dropped():
    assert clean_text(f"I'm sorry, but I cannot assist with that. {BODY}") is None


def test_hard_wrapped_lines_are_not_headings():
    assert clean_text(BODY.replace(" and ", " and\n"), "human") == BODY


def test_sentences_that_overlap_the_human_prefix_are_removed():
    text = f"{make_prose(1, 30)} {BODY}"
    assert clean_text(text, prefix_word_counts={"news": 28}) == BODY


def test_keyword_list_is_removed():
    assert clean_text(f"{BODY} Keywords: rivers, bridges.", has_keyword_lists=True) == BODY


def test_length_limits_depend_on_the_split():
    assert clean_text(make_prose(0, 900)) == make_prose(0, 520)
    assert clean_text(make_prose(0, 20)) is None
    assert clean_text(make_prose(0, 40)) == make_prose(0, 40)
    assert clean_text(make_prose(0, 40), split="calibration") is None


def test_test_texts_are_only_normalised():
    text = f"Title\n\n{make_prose(0, 900)} And then"
    assert clean_text(text, split="test") == " ".join(text.split())
    assert clean_text("Too  short", split="validation", is_benchmark=True) == "Too short"

import textwrap

import pytest

from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose
from tests.text.documents import PARAGRAPHS, PLAIN_ESSAY, PROMPT, select_normalised

QUESTION = "Should local councils spend more to keep libraries open in the evening?"


@pytest.mark.parametrize(
    "copy",
    [
        PROMPT,
        PROMPT.upper(),
        PROMPT.replace(",", "").replace(".", "").replace("?", "").lower(),
        textwrap.fill(PROMPT, 40),
        PROMPT.replace("Many", "Lots of").replace("unnecessary", "useless").replace("clear ", ""),
        PROMPT.replace("residents", "resi-\ndents").replace("experience", "life"),
        PROMPT.replace("libraries", "lib\u00adrаries"),
        PROMPT.replace(f"{QUESTION} ", ""),
        PROMPT[: PROMPT.index(" Should")],
        QUESTION,
        f"“{PROMPT}”",
    ],
    ids=range(11),
)
def test_copy_is_excluded_at_any_position(copy):
    first, second = PARAGRAPHS[0], PARAGRAPHS[2]
    for separator in ("\n\n", " "):
        for parts in ([copy, first, second], [first, copy, second], [first, second, copy, copy]):
            text = separator.join(parts)
            assert select_normalised(text, (), [PROMPT], True) == f"{first} {second}"


@pytest.mark.parametrize(
    "sentence",
    [
        "I think local councils should spend more to keep libraries open in the evening.",
        "Local councils should spend more to keep libraries open in the evening.",
        "It is wrong that the internet has made these buildings unnecessary.",
        "Many towns are cutting the hours of their buses as well, which nobody mentions.",
        "We know that many towns are cutting the hours of their public libraries in order to save "
        "money, and ours is one.",
    ],
    ids=range(5),
)
def test_sentence_that_reuses_a_phrase_is_kept(sentence):
    answer = f"{sentence} {PLAIN_ESSAY}"
    for prefix in ("", f"{PROMPT} ", PROMPT[: PROMPT.index("Should")]):
        assert select_normalised(prefix + answer, (), [PROMPT]) == normalise(answer)


def test_cover_page_continues_after_the_passage():
    text = f"{PROMPT}\n\nMaya Lindqvist\n\nWhy do we close so early?\n\n{PLAIN_ESSAY}"
    assert select_normalised(text, (), [PROMPT]) == normalise(PLAIN_ESSAY)


def test_label_is_excluded_with_the_passage():
    text = f"{PLAIN_ESSAY}\nTopic B: {PROMPT}"
    assert select_normalised(text, (), [PROMPT], True) == normalise(PLAIN_ESSAY)


def test_short_passage_matches_only_a_whole_sentence():
    text = "Good luck! We had good luck with the weather."
    assert select_normalised(text, (), ["good luck"]) == "We had good luck with the weather."


def test_passage_is_excluded_even_if_nothing_remains():
    prose = select_prose(PROMPT, exclude_texts=[PROMPT])
    assert prose.text.isspace()
    assert "in a prompt or template" in prose.warnings[0]

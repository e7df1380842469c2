import re

from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize.punkt import PunktSentenceTokenizer

from mgc_jax.text.sentences import load_punkt, split_at_punctuation, split_sentences
from tests.text.documents import ESSAY, PROMPT, REFERENCES

SENTENCES = ["Dr. Lee paid 3.50 for tea, e.g. green tea.", '"Why?"', "Nobody knew!", "It ended."]


def test_abbreviations_and_decimals_end_no_sentence():
    assert split_sentences(" ".join(SENTENCES)) == SENTENCES


def test_an_empty_text_is_one_sentence():
    assert split_sentences("") == [""]


def test_fast_path_matches_unmodified_punkt():
    text = " ".join(
        [ESSAY, PROMPT, *REFERENCES["ieee"], *SENTENCES, "see fig. two. and so on etc. Then stop."]
    )
    assert split_sentences(text) == PunktSentenceTokenizer(load_punkt().__self__._params).tokenize(
        text
    )


def test_split_at_punctuation_preserves_the_text():
    text = 'He said "Go." She went (slowly.) It cost 3.50! Why? no end'
    parts = ['He said "Go."', "She went (slowly.)", "It cost 3.50!", "Why?", "no end"]
    assert split_at_punctuation(text) == parts
    assert split_at_punctuation("") == [""]


@given(st.text("a .!?\"')"))
def test_punctuation_splitter_splits_at_each_space_after_a_final_mark(text):
    assert split_at_punctuation(text) == re.split(r"""(?<=[.!?]) |(?<=[.!?]["')]) """, text)

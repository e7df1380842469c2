import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from mgc_jax.evaluation.segmentation import SentenceLogits
from mgc_jax.localisation import AlignedText
from mgc_jax.text.normalise import normalise
from mgc_jax.text.sentences import add_leading_whitespace, split_at_punctuation

SENTENCES = [
    "The bus was late.",
    "So I walked home in the rain.",
    "My shoes were soaked.",
    "The dog did not care at all.",
    "We had soup.",
]
# Formatting that changes a sentence's length, and that normalising removes.
FORMATS = [
    str,
    "**{}**".format,
    lambda text: text.replace(" ", " \u200b "),
    lambda text: text.replace("e", "e\xad"),
    lambda text: text.replace(" ", "&nbsp;"),
]
SEPARATORS = [" ", "   ", "\r\n\r\n", "\n\t"]


def make_evidence(aligned, logits, token_counts=None):
    """The default token counts are so large that smoothing changes no label."""
    parts = add_leading_whitespace(aligned.normalised, split_at_punctuation(aligned.normalised))
    assert len(parts) == len(logits)
    token_counts = np.array(token_counts or [10_000] * len(parts))
    return SentenceLogits(0.0, np.array(logits, float), token_counts, np.cumsum([*map(len, parts)]))


def test_spans_are_offsets_into_the_text_as_given():
    passage = "**So I  walked** home in\u200b the rain.\r\nMy shoes were soaked…"
    text = f"  # The bus was late.\n\n{passage}\n\n{SENTENCES[3]}\n{SENTENCES[4]}\n"
    aligned = AlignedText(text)
    spans, fraction = aligned.find_machine_spans(make_evidence(aligned, [-4, 2, 4, -4, 5]))
    assert [text[span.start : span.end] for span in spans] == [passage, SENTENCES[4]]
    assert [span.score for span in spans] == pytest.approx(expit([3, 5]))
    assert fraction == (7 + 4 + 3) / 25


@given(
    st.lists(st.sampled_from(FORMATS), min_size=5, max_size=5),
    st.sampled_from(SEPARATORS),
    st.lists(st.booleans(), min_size=5, max_size=5).filter(any),
)
def test_spans_contain_exactly_the_machine_words_under_any_formatting(formats, separator, labels):
    text = separator.join(apply(x) for apply, x in zip(formats, SENTENCES, strict=True))
    aligned = AlignedText(text)
    spans, fraction = aligned.find_machine_spans(make_evidence(aligned, np.where(labels, 5, -5)))
    expected = " ".join(x for x, is_machine in zip(SENTENCES, labels, strict=True) if is_machine)
    actual = " ".join(normalise(text[span.start : span.end]) for span in spans)
    assert actual.replace("*", "").split() == expected.split()
    assert fraction == len(expected.split()) / 25
    offsets = [offset for span in spans for offset in (span.start, span.end)]
    assert offsets == sorted(offsets)


def test_sentence_score_averages_the_finer_sentences_of_the_model():
    text = "We met  Dr. Smith today.\n\nIt rained."
    aligned = AlignedText(text)
    scores = aligned.score_sentences(make_evidence(aligned, [4, 0, -2], [1, 3, 5]))
    assert [text[x.start : x.end] for x in scores] == ["We met  Dr. Smith today.", "It rained."]
    assert [x.score for x in scores] == pytest.approx(expit([1, -2]))


def test_sentence_in_context_is_scored_with_enough_of_its_neighbours():
    sentences = [f"Sentence {index} has ten words if you count them all." for index in range(20)]
    text, passages = "\n".join(sentences), []

    def predict_logits(texts):
        passages.extend(texts)
        return np.array([9.0 if "Sentence 19 " in passage else -9.0 for passage in texts])

    scores = AlignedText(text).score_sentences_in_context(predict_logits)
    assert [text[x.start : x.end] for x in scores] == sentences
    assert scores[10].score < 0.01 < 0.99 < scores[19].score
    assert min(len(passage.split()) for passage in passages) >= 50
    assert len(passages) == len(set(passages))

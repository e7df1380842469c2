import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax.methods.roberta.config import ScanConfig
from mgc_jax.methods.roberta.pooling import pool_sentences, scan_document

CONFIG = ScanConfig(passage_tokens=20, penalty=0.5, length_penalty=0.25)


def scan_sentences(sentences):
    logits, token_counts = map(np.array, zip(*sentences, strict=True))
    return scan_document(logits, token_counts, CONFIG)


def test_sentence_logit_is_the_mean_of_its_tokens():
    actual = pool_sentences(np.array([1, 3, 5, -1, -2, -6], np.float32), np.array([2, 0, 1, 3]))
    assert actual.tolist() == [2, 0, 5, -3]


def test_sentence_logit_keeps_its_precision_after_a_million_tokens():
    token_logits = np.append(np.full(10**6, 9.7, np.float32), np.float32(0.001))
    assert pool_sentences(token_logits, np.array([10**6, 1]))[1] == pytest.approx(0.001, rel=1e-4)


@given(st.lists(st.tuples(st.floats(-9, 9), st.integers(1, 25)), min_size=1, max_size=12))
def test_document_logit_matches_exhaustive_search(sentences):
    def expand_to_tokens(sentences):
        return [logit for logit, token_count in sentences for _ in range(token_count)]

    tokens = expand_to_tokens(sentences)
    candidates = [np.mean(tokens)]
    for start in range(len(sentences)):
        runs = (expand_to_tokens(sentences[start:end]) for end in range(start + 1, 13))
        if passage := next((run for run in runs if len(run) >= 20), None):
            candidates.append(np.mean(passage) - 0.5 - 0.25 * math.log(len(tokens) / 20))
    assert scan_sentences(sentences) == pytest.approx(max(candidates), abs=1e-9)


def test_machine_passage_outweighs_a_longer_human_text():
    sentences = [(-5.0, 10)] * 9 + [(6.0, 10)] * 2 + [(-5.0, 10)] * 9
    assert scan_sentences(sentences) == pytest.approx(6 - 0.5 - 0.25 * math.log(10))


def test_one_short_sentence_is_averaged_with_its_neighbours():
    assert scan_sentences([(-5.0, 18), (9.0, 2), (-5.0, 18)]) < -4


def test_empty_document_has_a_logit_of_zero():
    assert scan_sentences([(0.0, 0)]) == 0

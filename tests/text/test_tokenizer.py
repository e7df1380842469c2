import pickle

import numpy as np
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from mgc_jax.text import word_cache
from mgc_jax.text.tokenizer import Tokenizer
from tests.fakes import TEXTS


def test_special_token_strings_are_encoded_as_text(tmp_path):
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(["a b"], special_tokens=["<s>", "</s>", "<mask>"])
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    backend.save(str(tmp_path / "tokenizer.json"))
    tokenizer, text = Tokenizer.load(tmp_path / "tokenizer.json"), "a </s> <mask> b <s>"
    (input_ids,) = tokenizer.encode([text])
    assert (tokenizer.bos_id, tokenizer.eos_id, tokenizer.mask_id) == (0, 1, 2)
    assert not {0, 1, 2} & set(input_ids)
    assert tokenizer.decode(input_ids) == text


def test_whitespace_vocabulary_keeps_the_most_frequent_words():
    tokenizer = Tokenizer.train_whitespace(["a a a b, b, c"], 5)
    ((a, b, c, unseen),) = tokenizer.encode(["a b, c b"])
    assert c == unseen
    assert len({a, b, c}) == 3


@pytest.fixture(scope="module")
def tokenizer(encoder):
    return Tokenizer.load(encoder / "tokenizer.json")


def unpack(packed_texts):
    return [np.frombuffer(packed, "<i4").tolist() for packed in packed_texts]


FRAGMENTS = [*" \n\u00a0.,'\")1é世", "  ", " the", "the", " and", "'s", "</s>", " <mask>"]


@given(st.lists(st.lists(st.sampled_from(FRAGMENTS)).map("".join), max_size=5))
def test_cached_words_give_the_backends_ids(tokenizer, texts):
    assert unpack(tokenizer.encode_packed(texts)) == tokenizer.encode(texts)


def test_a_full_cache_is_replaced(tokenizer, monkeypatch):
    monkeypatch.setattr(word_cache, "_MAX_CACHE_CHARACTERS", 10)
    assert unpack(tokenizer.encode_packed(TEXTS)) == tokenizer.encode(TEXTS)
    tokenizer.encode_packed(["one two"])
    assert list(tokenizer._word_cache._spaced_words) == ["two"]


def test_an_added_token_that_spans_words_disables_the_cache(encoder):
    backend = tokenizers.Tokenizer.from_file(str(encoder / "tokenizer.json"))
    backend.add_tokens(["New York"])
    assert unpack(Tokenizer(backend).encode_packed(["New York"])) == [
        [backend.token_to_id("New York")]
    ]


def test_a_pickled_tokenizer_still_encodes_special_tokens_as_text(tokenizer):
    assert pickle.loads(pickle.dumps(tokenizer)).encode(["a </s>"]) == tokenizer.encode(["a </s>"])

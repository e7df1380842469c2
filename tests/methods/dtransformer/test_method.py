import dataclasses

import numpy as np
import pytest

from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from tests.fakes import TEXTS


@pytest.fixture(scope="module")
def create_method(encoder, tagger, initialise_method):
    config = DTransformerConfig(
        str(encoder), width=16, feedforward=16, tagger=str(tagger), initialiser="kaiming"
    )
    return lambda **changes: initialise_method(
        DTransformerMethod, dataclasses.replace(config, **changes)
    )


def replace_codes(documents):
    return dataclasses.replace(documents, codes=np.full_like(documents.codes, 9))


@pytest.mark.parametrize(
    "changes", [{}, {"pooling": "first", "reverse_attention": True, "codes": "shuffled"}]
)
def test_packed_batch_gives_the_logits_of_its_documents_alone(create_method, changes):
    method, texts = create_method(**changes), [*TEXTS[:8], " ".join(TEXTS[:3]), "Hi."]
    actual = method.predict_logits(texts)
    assert len(set(actual)) == len(texts)
    expected = [method.predict_logits([text])[0] for text in texts]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize(("codes", "should_differ"), [("tagged", True), ("none", False)])
def test_codes_change_the_logit_unless_disabled(create_method, codes, should_differ):
    method = create_method(codes=codes)
    documents = method.preprocessor.tokenize_texts(TEXTS[:1])
    original, recoded = map(method.predict_tokenized, (documents, replace_codes(documents)))
    assert (original != recoded) == should_differ


def test_last_word_of_a_long_text_changes_the_logit(create_method):
    method = create_method(sentence_tokens=32, window_tokens=64)
    for body in (" ".join(TEXTS[:12]), "and so on " * 150):
        first, second = method.predict_logits([body + " rain", body + " bread"])
        assert abs(first - second) > 1e-5


def test_cached_embeddings_give_the_logits_of_the_encoder(create_method):
    trained, frozen = (create_method(lora_rank=0, sentences=x) for x in ("trained", "frozen"))
    for texts in (TEXTS[:4], TEXTS[4:6], TEXTS[:4]):
        expected = trained.predict_logits(texts)
        np.testing.assert_allclose(frozen.predict_logits(texts), expected, atol=1e-5)
    assert not any(name.startswith("bert.") for name in frozen.params.trainable)


def test_codes_only_ablation_ignores_the_tokens(create_method):
    method = create_method(lora_rank=0, sentences="none")
    documents = method.preprocessor.tokenize_texts(TEXTS[:1])
    reordered = dataclasses.replace(documents, tokens=documents.tokens[::-1])
    logits = [method.predict_tokenized(x) for x in (reordered, documents, replace_codes(documents))]
    assert logits[0] == logits[1] != logits[2]

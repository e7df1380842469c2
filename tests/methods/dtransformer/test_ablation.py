import dataclasses

import numpy as np
import pytest

from mgc_jax.methods.dtransformer.ablation import predict_ablations
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from tests.fakes import TEXTS


@pytest.fixture(scope="module")
def method(encoder, tagger, initialise_method):
    config = DTransformerConfig(
        str(encoder), width=16, feedforward=16, tagger=str(tagger), initialiser="kaiming"
    )
    method = initialise_method(DTransformerMethod, config)
    trainable, rng = method.params.trainable, np.random.default_rng(0)
    for name in [name for name in trainable if name.endswith(("lora_up", "head.bias"))]:
        trainable[name] = rng.normal(0, 0.1, trainable[name].shape).astype(np.float32)
    return method


def tokenize_with_codes(method, seed):
    documents = method.preprocessor.tokenize_texts([" ".join(TEXTS[:3]), *TEXTS[3:6]])
    codes = 2 + np.arange(len(documents.codes), dtype=np.uint8) % 14
    return dataclasses.replace(documents, codes=np.random.default_rng(seed).permutation(codes))


def test_ablations_match_the_models_that_they_stand_for(method):
    documents = tokenize_with_codes(method, 0)
    logits = predict_ablations(method, documents)
    np.testing.assert_allclose(logits.unchanged, method.predict_tokenized(documents), atol=1e-4)

    config = dataclasses.replace(method.config, codes="shuffled")
    shuffled = DTransformerMethod(config, method.preprocessor, method.params, method.runtime)
    expected = shuffled.predict_tokenized(documents)
    np.testing.assert_allclose(logits.shuffled_codes, expected, atol=1e-4)
    assert np.abs(logits.shuffled_codes - logits.unchanged).max() > 1e-3

    names = "sentence_head.weight", "sentence_head.bias"
    params = method.inference_params
    params = params | {name: params[name] * 0 for name in names}
    expected = method.predict_windows(params, method.build_windows(documents))
    np.testing.assert_allclose(logits.decoder_alone, expected, atol=1e-4)


def test_logits_without_codes_or_decoder_do_not_depend_on_the_codes(method):
    first, second = (predict_ablations(method, tokenize_with_codes(method, x)) for x in (0, 1))
    assert np.abs(first.unchanged - second.unchanged).max() > 1e-2
    np.testing.assert_allclose(first.removed_codes, second.removed_codes, atol=1e-5)
    np.testing.assert_allclose(first.without_decoder, second.without_decoder, atol=1e-5)

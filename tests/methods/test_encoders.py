"""Every method that takes an encoder, on the encoders that the methods' own tests do not use."""

import numpy as np
import pytest
from scipy.special import logsumexp

from mgc_jax import Detector
from mgc_jax.artifacts.model_directory import read_metrics
from mgc_jax.artifacts.predictions import read_predictions
from mgc_jax.evaluation.scores import compute_auroc
from mgc_jax.methods.mhbart.similarity import SimilarityEncoder
from mgc_jax.methods.published import PublishedMethod
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.sentences import split_sentences
from tests import fakes

pytestmark = pytest.mark.slow
ONE_EPOCH = {"train.epochs": 1, "train.min_steps": 0}


@pytest.fixture(scope="module", params=["modernbert", "distilbert", "xlm-roberta"])
def base(request, tmp_path_factory):
    return fakes.write_pretrained(request.param, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize(
    ("method", "overrides"),
    [
        ("roberta", {"model.window_tokens": 128, "model.exit_interval": 1}),
        ("dtransformer", {"model.codes": "none"}),
    ],
)
def test_adapter_trains_and_its_run_loads_with_the_same_scores(base, method, overrides, tmp_path):
    settings = {"model.encoder": base, "model.encoder_layers": 0, "model.lora_rank": 2}
    workdir = fakes.run_training(f"smoke:{method}", tmp_path, settings, overrides, ONE_EPOCH)
    detector, (texts, _) = Detector.load(workdir), fakes.read_smoke_split("test")
    expected = read_predictions(workdir, "test").scores
    np.testing.assert_allclose(detector.score(texts), expected, atol=1e-5)
    params = detector.pipeline.method.params.trainable
    adapters = [x for name, x in params.items() if name.endswith("lora_up")]
    assert adapters and all(np.abs(adapter).max() > 0 for adapter in adapters)


def test_training_in_bfloat16_with_dropout_fits_the_training_split(base, tmp_path):
    settings = {"model.encoder": base, "model.encoder_layers": 0, "model.window_tokens": 128}
    training = {"model.dropout": 0.1, "train.precision": "bfloat16", "train.learning_rate": 0.01}
    workdir = fakes.run_training("smoke:roberta", tmp_path, settings, training)
    texts, labels = fakes.read_smoke_split("train")
    assert compute_auroc(np.array(labels), Detector.load(workdir).score(texts)) > 0.8


def test_tagger_learns_the_connectives(base, tmp_path):
    fakes.write_relations(tmp_path)
    settings = {"data.path": tmp_path, "model.encoder": base, "model.lora_rank": 0}
    training = {"train.epochs": 30, "train.patience": 30, "train.learning_rate": 3e-3}
    training |= {"model.dropout": 0, "train.batch_tokens": 256}
    workdir = fakes.run_training("tagger", tmp_path / "run", settings, training)
    assert read_metrics(workdir)["test"]["accuracy"] > 0.6  # chance is a third


def test_published_detector_gives_the_logits_of_transformers(base):
    import torch
    import transformers

    texts = [split_sentences(text)[0] for text in fakes.TEXTS[:5]]
    peer = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_file=str(base / "tokenizer.json"))
    with torch.no_grad():
        logits = np.array([peer(torch.tensor([tokenizer(x).input_ids])).logits[0] for x in texts])
    actual = PublishedMethod(f"{base}:0", Runtime()).predict_logits(texts)
    np.testing.assert_allclose(actual, logits[:, 0] - logsumexp(logits[:, 1:], axis=1), atol=1e-4)


def test_similarity_encoder_loads_with_the_same_embeddings(base, tmp_path):
    encoder = SimilarityEncoder.from_pretrained(str(base), Runtime())
    encoder.save(tmp_path)
    actual = SimilarityEncoder.load(tmp_path, Runtime()).embed_texts(fakes.TEXTS[:1])
    np.testing.assert_allclose(actual[0], encoder.embed_texts(fakes.TEXTS[:3])[0], atol=1e-5)

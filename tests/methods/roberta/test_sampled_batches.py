import json
import random

import jax
import numpy as np
import pytest

from mgc_jax import Detector
from mgc_jax.artifacts.tensors import read_tensors
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.pair_sampler import PairSampler, SamplerConfig
from mgc_jax.config.schema import Config, TrainConfig
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.sampled_batches import SampledBatches
from mgc_jax.text.records import make_pair
from mgc_jax.text.tokenizer import Tokenizer
from tests.fakes import PAIRS, make_essay, read_jsonl, run_training

EPOCH_STEPS = 20


@pytest.fixture
def create_batches(tmp_path):
    """Word `h7` occurs only in human text 7. Mining scores a text by its distance from `params`."""
    documents = [
        document
        for n in range(40)
        for document in make_pair(str(n), *(" ".join([f"{x}{n} {x}{n} ."] * 30) for x in "hm"))
    ]
    texts, metadata = [x.text for x in documents], DocumentMetadata.from_documents(documents)
    tokenizer = Tokenizer.train_whitespace(texts, 100)

    def predict_logits(params, texts):
        return np.array([-abs(int(text.split()[0][1:]) - params) for text in texts])

    def create_batches(seed=0, **sampler_settings):
        defaults = dict(evasion_rate=0, correction_rate=0, hard_negative_rate=0.5)
        sampler_config = SamplerConfig(EPOCH_STEPS * 512, **defaults | sampler_settings)
        model = RobertaConfig(window_tokens=48, pooling="scan", sampler=sampler_config)
        config = Config("roberta", model, train=TrainConfig(2.5, batch_tokens=512), seed=seed)
        sampler = PairSampler(texts, metadata, sampler_config, 60)
        return SampledBatches(sampler, config, tokenizer, ShapeBuckets(), predict_logits, tmp_path)

    create_batches.words = {index: word for word, index in tokenizer.get_vocabulary().items()}
    return create_batches


def list_labelled_words(batch, words):
    tokens = batch.inputs.tokens
    is_token = tokens.segment_ids_RT > 0
    pairs = zip(tokens.input_ids_RT[is_token], batch.token_labels_RT[is_token], strict=True)
    return [(words[token_id], label) for token_id, label in pairs]


def is_same_batch(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first[0].inputs, second[0].inputs))


def test_each_token_has_the_label_of_its_source_within_the_token_budget(create_batches):
    batches = create_batches(splice_rate=1)
    assert batches.epoch_ends == [20, 40, 50]
    for step in range(10):
        batch, token_count = batches.build_batch(step, 1)
        labelled = list_labelled_words(batch, create_batches.words)
        assert {(x[0], label) for x, label in labelled if x[0] in "hm"} == {("h", 0), ("m", 1)}
        assert 512 / 2 < token_count == len(labelled) <= 512
        assert batch.inputs.tokens.position_ids_RT.max() < 48
        assert batch.token_weights_RT.sum() == pytest.approx(1)


def test_batch_depends_on_the_seed_and_step_and_not_on_the_shard_count(create_batches):
    batches = create_batches()
    other_step, expected = batches.build_batch(2, 1), batches.build_batch(3, 1)
    assert is_same_batch(create_batches().build_batch(3, 1), expected)
    assert not is_same_batch(other_step, expected)
    assert not is_same_batch(create_batches(seed=1).build_batch(3, 1), expected)
    single, sharded = (
        sorted(list_labelled_words(batches.build_batch(3, count)[0], create_batches.words))
        for count in (1, 3)
    )
    assert sharded == single


def test_mined_texts_score_highest_and_survive_a_resume(create_batches):
    def find_sampled_texts(params):
        batches = create_batches(human_anchor_rate=1, hard_negative_rate=1)
        batches.start_epoch(1, lambda: params)
        steps = [batches.build_batch(step, 1)[0] for step in range(20, 30)]
        words = {x for step in steps for x, _ in list_labelled_words(step, create_batches.words)}
        return {int(word[1:]) for word in words if word.startswith("h")}

    mined = find_sampled_texts(params=7)
    assert 7 in mined
    assert max(abs(number - 7) for number in mined) <= 4
    assert find_sampled_texts(params=30) == mined


@pytest.fixture(scope="module")
def sampled_settings(encoder, tmp_path_factory):
    path = tmp_path_factory.mktemp("essays") / "essays.jsonl"
    rows = [{side: make_essay(side, n) for side in ("human", "machine")} for n in range(40)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    model = {"encoder": encoder, "window_tokens": 128, "lora_rank": 0, "dropout": 0.02}
    model |= {"pooling": "scan", "exit_interval": 1, "sampler.epoch_tokens": 50 * 512}
    model |= {"sampler.hard_negative_rate": 0.5, "sampler.evasion_rate": 0.1}
    train = {"epochs": 3, "min_steps": 0, "batch_tokens": 512, "learning_rate": 0.01}
    settings = {f"model.{name}": value for name, value in model.items()}
    return settings | {f"train.{name}": x for name, x in train.items()} | {"data.path": path}


@pytest.fixture(scope="module")
def sampled_run(sampled_settings, tmp_path_factory):
    return run_training("custom:roberta", tmp_path_factory.mktemp("sampled"), sampled_settings)


@pytest.mark.slow
def test_run_terminated_within_a_mined_epoch_resumes_exactly(
    sampled_run, sampled_settings, tmp_path, terminate_after_step
):
    with terminate_after_step(70):
        run_training("custom:roberta", tmp_path, sampled_settings)
    assert any(tmp_path.glob("scratch/hard-negatives-1*"))
    run_training("custom:roberta", tmp_path, sampled_settings)
    actual, expected = (
        read_tensors(run / "network.safetensors") for run in (tmp_path, sampled_run)
    )
    assert "exit_heads.0.fc1.weight" in expected
    for name, value in expected.items():
        np.testing.assert_array_equal(actual[name], value, name)
    assert read_jsonl(tmp_path / "predictions.jsonl") == read_jsonl(
        sampled_run / "predictions.jsonl"
    )


def test_sampled_model_locates_the_machine_passage_of_a_mixed_document(sampled_run):
    humans = [make_essay("human", seed) for seed in range(100, 130)]
    detector = Detector.load(sampled_run).calibrated(humans, "class 4", fpr=0.05)
    pairs = random.Random(0).sample(PAIRS, 24)
    before, after = (" ".join(x["human"] for x in part) for part in (pairs[:8], pairs[16:]))
    passage = " ".join(pair["machine"] for pair in pairs[8:16])
    text = f"{before}\n\n{passage}\n\n{after}".replace(" ", "  ")
    mixed, human = detector.detect([text, before], fpr=0.05)

    assert (human.verdict, human.spans, human.machine_fraction) == ("human", (), 0)
    assert mixed.verdict == "machine"
    start, end = text.index("\n\n"), text.rindex("\n\n")
    actual = {index for span in mixed.spans for index in range(span.start, span.end)}
    expected = set(range(start, end))
    assert len(actual & expected) / len(actual | expected) > 0.7
    span_words = [word for span in mixed.spans for word in text[span.start : span.end].split()]
    assert mixed.machine_fraction == len(span_words) / len(text.split())
    assert mixed.score == pytest.approx(detector.score(text)[0])

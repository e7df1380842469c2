import dataclasses

import jax
import numpy as np
import pytest

from mgc_jax.batching.text_windows import TextWindows
from mgc_jax.methods.roberta import early_exit
from mgc_jax.methods.roberta.config import EarlyExitConfig, RobertaConfig
from mgc_jax.methods.roberta.early_exit import TokenScorer, should_exit
from mgc_jax.methods.roberta.model import WindowClassifier
from mgc_jax.nn.bert import BertConfig
from mgc_jax.nn.modernbert import AttentionPattern
from mgc_jax.nn.params import AbstractModel, initialise_params
from mgc_jax.nn.transformer import TransformerConfig
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import TEXTS


@pytest.mark.parametrize(
    ("logits", "expected"),
    [
        ([-3] * 40, True),
        ([6] * 40, True),
        ([4] * 40, False),
        ([-3] * 20 + [5] + [-3] * 20, True),  # the worst run has a mean of exactly -2
        ([-3] * 20 + [6] + [-3] * 20, False),
        ([-9] * 90 + [9] * 8, False),  # a machine passage in a human window
        ([9] * 90 + [-9] * 8, False),
        ([-1, -4], True),  # shorter than a run
    ],
)
def test_window_exits_only_if_every_run_is_beyond_the_same_margin(logits, expected):
    config = EarlyExitConfig(run_tokens=8, human_margin=2, machine_margin=5)
    assert should_exit(np.array(logits, np.float32), config) is expected


def test_early_exit_needs_exit_heads():
    with pytest.raises(ValueError, match="exit_interval"):
        RobertaConfig(pooling="scan", early_exit=EarlyExitConfig(is_enabled=True))


def test_each_window_gets_the_logits_of_the_head_at_which_it_exits(create_method, monkeypatch):
    method = create_method(300, pooling="scan", exit_interval=1, lora_rank=0)
    params = method.params.trainable | {"exit_heads.0.fc2.bias": np.float32([-1])}
    windows = TextWindows(
        method.preprocessor.tokenize_texts(TEXTS[:8]), 128, method.preprocessor.tokenizer
    )

    def score_windows(config, full_depth=False):
        config = dataclasses.replace(method.config, early_exit=config)
        runtime = Runtime(full_depth=full_depth)
        scorer = TokenScorer(method.model, method.params.architecture, config, runtime)
        logits = dict(scorer.iter_token_logits(params, windows))
        return [logits[index] for index in range(len(windows.lengths))]

    always = EarlyExitConfig(is_enabled=True, run_tokens=512, human_margin=0)
    shallow, deep = score_windows(always), score_windows(always, full_depth=True)
    means = np.array([logits.mean() for logits in shallow])
    np.testing.assert_allclose(means, -1, atol=0.1)
    assert all(abs(logits.mean() + 1) > 0.1 for logits in deep)

    boundary = np.sort(means)[3:5].mean()
    half = dataclasses.replace(always, human_margin=-float(boundary))
    expected = [a if a.mean() < boundary else b for a, b in zip(shallow, deep, strict=True)]
    staged = score_windows(half)
    monkeypatch.setattr(early_exit, "platform", type("Gpu", (), {"is_cpu": lambda: False}))
    for actual in (staged, score_windows(half)):
        jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=1e-5), actual, expected)


@pytest.mark.parametrize("distances", [(), (None, 2, None, 2, 2)], ids=["roberta", "modernbert"])
def test_stages_that_share_a_program_use_their_own_parameters(create_method, distances):
    preprocessor = create_method().preprocessor
    documents = preprocessor.tokenize_texts(TEXTS[:2])
    windows = TextWindows(documents, 128, preprocessor.tokenizer)
    patterns = tuple(AttentionPattern(1e4, distance) for distance in distances)
    transformer = TransformerConfig(5, 16, 2, 32, 128)
    encoder = BertConfig(transformer, documents.tokens.max() + 1, attention_patterns=patterns)
    rule = EarlyExitConfig(is_enabled=True, human_margin=50)
    config = RobertaConfig(pooling="scan", exit_interval=1, early_exit=rule)
    model = AbstractModel(WindowClassifier(encoder, config))
    params = initialise_params(model.shapes, 0, "kaiming")
    params |= {f"exit_heads.{index}.fc2.weight": np.full((1, 64), 0.01, "f4") for index in range(3)}
    params["exit_heads.3.fc2.bias"] -= 100
    scorer = TokenScorer(model, encoder, config, Runtime())
    actual = dict(scorer.iter_token_logits(params, windows))
    expected = dict(scorer._run_all_layers(params, windows))
    assert actual.keys() == expected.keys()
    for index, logits in expected.items():
        assert logits.max() < -50
        np.testing.assert_allclose(actual[index], logits, atol=1e-3)

"""Batches of any lengths fall into a few shapes, and each shape is traced once."""

import collections
import random

import jax
import numpy as np
import pytest

from mgc_jax import Detector
from mgc_jax.methods.roberta.model import WindowClassifier
from mgc_jax.runtime import platform
from mgc_jax.runtime.inference import Predictor, iter_sequence_outputs
from mgc_jax.runtime.runtime import Runtime
from tests.fakes import TEXTS


def get_shapes(tree):
    return tuple(x.shape for x in jax.tree.leaves(tree))


@pytest.mark.parametrize(("backend", "max_shape_count"), [("cpu", 40), ("tpu", 9)])
def test_inference_on_any_lengths_needs_few_shapes(monkeypatch, backend, max_shape_count):
    """An accelerator's batch has 4, 6, 8, ..., 48 or 64 rows. A CPU's is also trimmed."""
    monkeypatch.setattr(platform, "get_platform", lambda: backend)
    rng, shapes = np.random.default_rng(0), collections.Counter()

    def forward(params, batch):
        shapes[get_shapes(batch)] += 1
        return batch.input_ids_RT

    for _ in range(100):
        sequences = [np.arange(length) for length in rng.integers(3, 257, rng.integers(20, 200))]
        outputs = dict(iter_sequence_outputs(Predictor(forward, {}, Runtime()), sequences, 256))
        assert all(np.array_equal(outputs[index], x) for index, x in enumerate(sequences))
    assert len(shapes) <= max_shape_count


def test_repeated_scoring_does_not_trace_again(roberta, monkeypatch):
    shapes, call = [], WindowClassifier.__call__
    monkeypatch.setattr(
        WindowClassifier, "__call__", lambda self, x: shapes.append(get_shapes(x)) or call(self, x)
    )
    detector, rng = Detector.load(roberta), random.Random(0)
    for _ in range(30):
        detector.score(rng.sample(TEXTS, 60))
    assert len(set(shapes)) == len(shapes)
    assert 1 <= len(shapes) <= 6

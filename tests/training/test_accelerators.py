"""What a CPU can check of the code paths that only accelerators take."""

import jax
import numpy as np
import pytest

from mgc_jax import Detector, Rewriter
from mgc_jax.nn import transformer
from mgc_jax.runtime import platform
from tests.fakes import TEXTS, run_training


@pytest.fixture
def lowered_modules(monkeypatch):
    """Acts as on an accelerator, and also lowers each sharded function for CUDA and TPU."""
    monkeypatch.setattr(platform, "get_platform", lambda: "tpu")
    # The shared trace of a layer depends on the platform, which is not part of its cache key.
    apply_layer = jax.jit(lambda *arguments: transformer._apply_layer(*arguments))
    monkeypatch.setattr(transformer, "_apply_layer_jitted", apply_layer)
    modules, jit = {}, jax.jit

    def jit_and_export(function, **options):
        jitted = jit(function, **options)

        def call_function(*arguments):
            if function not in modules:
                exported = jax.export.export(jitted, platforms=["cuda", "tpu"])(*arguments)
                modules[function] = exported.mlir_module()
            return jitted(*arguments)

        return call_function if function.__name__ in ("train_step", "run_shard") else jitted

    monkeypatch.setattr(jax, "jit", jit_and_export)
    return modules


@pytest.mark.parametrize(
    "method",
    ["roberta", *(pytest.param(x, marks=pytest.mark.slow) for x in ("dtransformer", "mhbart"))],
)
def test_bfloat16_run_lowers_and_scores_near_float32(
    method, lowered_modules, encoder, bart, tmp_path
):
    settings = {
        "dtransformer": {"model.codes": "none", "model.encoder_layers": 1},
        "roberta": {
            "model.encoder": encoder,
            "model.window_tokens": 128,
            "model.encoder_layers": 1,
        },
        "mhbart": {"model.bart": bart, "model.window_tokens": 64, "model.difference_scores": False},
    }
    one_epoch = {"train.epochs": 1, "train.min_steps": 0, "train.precision": "auto"}
    run = run_training(f"smoke:{method}", tmp_path, settings[method], one_epoch)
    (step,) = [x for function, x in lowered_modules.items() if function.__name__ == "train_step"]
    assert "bf16" in step

    actual, expected = (Detector.load(run, x).score(TEXTS[:16]) for x in ("bfloat16", "float32"))
    assert 0 < np.abs(actual - expected).max() < 0.1
    if method == "mhbart":
        lowered_modules.clear()
        assert len(Rewriter.load(run, "bfloat16").rewrite(TEXTS[:2])) == 2
        assert any("stablehlo.while" in x and "bf16" in x for x in lowered_modules.values())

import pytest

from mgc_jax import Rewriter
from tests.fakes import run_training


@pytest.fixture(scope="session")
def mhbart_settings(bart, encoder):
    return {"model.bart": bart, "model.similarity_encoder": encoder, "model.window_tokens": 64}


@pytest.fixture(scope="session")
def mhbart(tmp_path_factory, mhbart_settings):
    """A finished :mhbart run on the smoke corpus."""
    return run_training(
        "smoke:mhbart",
        tmp_path_factory.mktemp("mhbart"),
        mhbart_settings,
        {
            "model.features": "all",
            "model.shortlist": 300,
            "model.lora_rank": 4,
            "model.remat": True,
        },
        {"train.epochs": 20, "train.patience": 20, "train.learning_rate": 0.01},
    )


@pytest.fixture(scope="session")
def rewriter(mhbart):
    return Rewriter.load(mhbart)

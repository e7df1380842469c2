import numpy as np
import pytest

from mgc_jax.nn.bert import Bert, BertConfig
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.merged_cache import load_merged_params
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.nn.params import AbstractModel

LAYER = "transformer.layers.0.fc1"


def get_hub_names(architecture):
    return architecture.get_hub_names("")


@pytest.fixture
def save_model(encoder, fake_hub, tmp_path, monkeypatch):
    """Saves an adapter on a Hub model. Returns its directory and one layer's merged weight."""
    monkeypatch.setenv("MGC_CACHE_DIR", str(tmp_path / "cache"))
    fake_hub.repositories["owner/encoder"] = encoder
    base = Pretrained.resolve("owner/encoder")
    architecture = BertConfig.from_hub(base.read_config("roberta"))
    model = AbstractModel(Bert(architecture, 2))

    def save_model(scale):
        params = ModelParams.from_pretrained(
            architecture, model, 0, base, get_hub_names(architecture)
        )
        params.trainable[f"{LAYER}.lora_up"] += scale
        directory = tmp_path / str(scale)
        directory.mkdir()
        params.save(directory)
        update = scale * params.trainable[f"{LAYER}.lora_down"].sum(0)
        return directory, params.frozen[f"{LAYER}.weight"] + update

    return save_model


def assert_loads(directory, expected):
    params = load_merged_params(directory, BertConfig, get_hub_names)
    actual = params.trainable[f"{LAYER}.weight"]
    if f"{LAYER}.lora_up" in params.trainable:
        actual = actual + (
            params.trainable[f"{LAYER}.lora_up"] @ params.trainable[f"{LAYER}.lora_down"]
        )
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_second_load_does_not_read_the_base(save_model, monkeypatch):
    saved = save_model(1)
    assert_loads(*saved)
    monkeypatch.delattr(Pretrained, "load_params")
    assert_loads(*saved)


def test_each_adapter_gets_its_own_weights_and_only_two_stay_cached(save_model, tmp_path):
    for scale in (1, 2, 3):
        assert_loads(*save_model(scale))
    assert len(list((tmp_path / "cache" / "merged").iterdir())) == 2


def test_truncated_entry_is_rebuilt(save_model, tmp_path):
    saved = save_model(1)
    assert_loads(*saved)
    (path,) = (tmp_path / "cache").rglob("values.bin")
    content = path.read_bytes()
    path.write_bytes(content[:4096])
    assert_loads(*saved)
    assert path.read_bytes() == content


def test_model_loads_when_the_cache_cannot_be_written(save_model, tmp_path):
    (tmp_path / "cache").touch()
    assert_loads(*save_model(1))

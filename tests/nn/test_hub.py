import json
import shutil

import huggingface_hub
import numpy as np
import pytest

from mgc_jax import Detector, UserError
from mgc_jax.artifacts.tensors import read_tensors, write_tensors
from mgc_jax.nn.bert import BertConfig
from mgc_jax.nn.hub import Pretrained
from tests.fakes import HUB_COMMIT, TEXTS

BIAS = "roberta.embeddings.LayerNorm.bias"


@pytest.fixture
def checkpoint(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "checkpoint")


def load_encoder_params(reference):
    base = Pretrained.resolve(str(reference))
    return base.load_params(BertConfig.from_hub(base.read_config("roberta")).get_hub_names())


def assert_same_params(actual, expected):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(actual[name], value, name)


def split_into_shards(directory):
    tensors = read_tensors(directory / "model.safetensors")
    (directory / "model.safetensors").unlink()
    weight_map = {key: f"model-{index % 3}.safetensors" for index, key in enumerate(tensors)}
    for shard in set(weight_map.values()):
        write_tensors(
            directory / shard, {k: x for k, x in tensors.items() if weight_map[k] == shard}
        )
    (directory / "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))


def edit_tensors(directory, edit):
    path = directory / "model.safetensors"
    write_tensors(path, edit(read_tensors(path)))


def test_sharded_checkpoint_loads_like_a_single_file(encoder, checkpoint):
    split_into_shards(checkpoint)
    assert_same_params(load_encoder_params(checkpoint), load_encoder_params(encoder))
    assert Detector.load(f"{checkpoint}:1").name == f"{checkpoint}:1"


def test_missing_shard_is_named(checkpoint):
    split_into_shards(checkpoint)
    (checkpoint / "model-1.safetensors").unlink()
    with pytest.raises(UserError, match=r"has no model-1\.safetensors"):
        load_encoder_params(checkpoint)


@pytest.mark.parametrize("content", ["", "{}", "[]", '{"weight_map": 1}'])
def test_damaged_shard_index_is_named(checkpoint, content):
    split_into_shards(checkpoint)
    (checkpoint / "model.safetensors.index.json").write_text(content)
    with pytest.raises(UserError, match=r"model\.safetensors\.index\.json"):
        load_encoder_params(checkpoint)


def test_pickled_weights_are_named_as_the_cause(checkpoint):
    (checkpoint / "model.safetensors").rename(checkpoint / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"pytorch_model\.bin\) are not read"):
        Detector.load(f"{checkpoint}:1")


def test_pickled_weights_on_the_hub_are_named_as_the_cause(checkpoint, fake_hub):
    (checkpoint / "model.safetensors").rename(checkpoint / "pytorch_model.bin")
    fake_hub.repositories["owner/name"] = checkpoint
    with pytest.raises(UserError, match=r"pytorch_model\.bin\) are not read"):
        load_encoder_params("owner/name")


def test_legacy_norm_names_and_a_missing_prefix_load(encoder, checkpoint):
    def rename(key):
        key = key.replace("LayerNorm.weight", "LayerNorm.gamma")
        return key.replace("LayerNorm.bias", "LayerNorm.beta").removeprefix("roberta.")

    edit_tensors(checkpoint, lambda tensors: {rename(key): x for key, x in tensors.items()})
    assert_same_params(load_encoder_params(checkpoint), load_encoder_params(encoder))


@pytest.mark.parametrize("alias", [BIAS.removeprefix("roberta."), BIAS.replace("bias", "beta")])
def test_two_keys_for_one_parameter_are_rejected(checkpoint, alias):
    edit_tensors(checkpoint, lambda tensors: tensors | {alias: tensors[BIAS] + 1})
    with pytest.raises(UserError, match="name the same parameter") as error:
        load_encoder_params(checkpoint)
    assert BIAS in str(error.value)


def test_missing_tensor_is_named(checkpoint):
    edit_tensors(checkpoint, lambda tensors: {key: x for key, x in tensors.items() if key != BIAS})
    with pytest.raises(UserError, match=r"has no tensor embeddings\.LayerNorm\.bias"):
        load_encoder_params(checkpoint)


def test_hub_config_without_a_required_key_is_named(checkpoint):
    config = json.loads((checkpoint / "config.json").read_text())
    del config["hidden_size"]
    (checkpoint / "config.json").write_text(json.dumps(config))
    with pytest.raises(UserError, match=r"config\.json has no key hidden_size"):
        load_encoder_params(checkpoint)


@pytest.mark.parametrize("is_sharded", [False, True])
@pytest.mark.parametrize("revision", ["", f"@{HUB_COMMIT}"])
def test_warm_cache_makes_no_request(encoder, checkpoint, fake_hub, is_sharded, revision):
    if is_sharded:
        split_into_shards(checkpoint)
    fake_hub.repositories["owner/name"] = checkpoint
    Detector.load(f"owner/name{revision}:1")
    assert "config.json" in fake_hub.requests

    fake_hub.requests.clear()
    Detector.load(f"owner/name{revision}:1")
    assert (
        Pretrained.resolve(f"owner/name{revision}").pinned_reference == f"owner/name@{HUB_COMMIT}"
    )
    assert_same_params(load_encoder_params(f"owner/name{revision}"), load_encoder_params(encoder))
    assert fake_hub.requests == []


def test_saved_hub_detector_loads_without_a_request(checkpoint, fake_hub, tmp_path):
    fake_hub.repositories["owner/name"] = checkpoint
    detector = Detector.load("owner/name:1")
    detector.save(tmp_path / "saved")
    fake_hub.requests.clear()
    assert Detector.load(tmp_path / "saved").score(TEXTS[0]) == detector.score(TEXTS[0])
    assert fake_hub.requests == []


def test_failed_download_names_the_model_and_the_network(fake_hub, monkeypatch):
    def fail_download(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail_download)
    with pytest.raises(UserError, match=r"owner/name is not a directory.*name and the network"):
        Pretrained.resolve("owner/name")


def test_download_uses_a_timeout_that_epoll_accepts(fake_hub, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    with pytest.raises(UserError):
        Pretrained.resolve("owner/missing")
    assert 0 < constants.HF_HUB_ETAG_TIMEOUT * 1000 < 2**31

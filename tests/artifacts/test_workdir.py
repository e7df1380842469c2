import dataclasses

import pytest

from mgc_jax import Detector, UserError, train_model
from mgc_jax.artifacts.workdir import lock_workdir
from mgc_jax.batching.pair_sampler import SamplerConfig
from mgc_jax.config.schema import Config, TrainConfig
from mgc_jax.methods.roberta.config import RobertaConfig

CONFIG = Config("roberta", RobertaConfig(sampler=SamplerConfig(generator_weights={"a": 1})))


def with_generator_weights(**weights):
    return Config("roberta", RobertaConfig(sampler=SamplerConfig(generator_weights=weights)))


@pytest.mark.parametrize(
    ("config", "name"),
    [
        (dataclasses.replace(CONFIG, train=TrainConfig(epochs=3)), "train.epochs"),
        (with_generator_weights(), "generator_weights.a"),
        (with_generator_weights(a=1, b=2), "generator_weights.b"),
    ],
)
def test_changed_setting_is_refused_by_name(tmp_path, config, name):
    with lock_workdir(tmp_path, CONFIG):
        pass
    with pytest.raises(UserError, match=f"{name} is .* there"), lock_workdir(tmp_path, config):
        pass


def test_locked_workdir_is_refused(tmp_path):
    with lock_workdir(tmp_path, CONFIG) as workdir:
        with pytest.raises(UserError, match="Another run"), lock_workdir(tmp_path, CONFIG):
            pass
        assert workdir.scratch_directory.is_dir()


def test_settings_that_change_no_batch_may_change(tmp_path):
    train = TrainConfig(accumulate=2, shard_weights=True, checkpoint_seconds=1)
    for config in (CONFIG, dataclasses.replace(CONFIG, train=train)):
        with lock_workdir(tmp_path, config) as workdir:
            assert workdir.scratch_directory.is_dir()


@pytest.mark.parametrize("url", ["gs://bucket/run", "s3://bucket/run", "hdfs:///run"])
def test_url_is_refused_as_any_output_directory(mgc, ngram, tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    for option in ("--workdir", "--prepare"):
        mgc("train", "--config=smoke:ngram", option, url).assert_refused(option, "only local paths")
    with pytest.raises(UserError, match="only local paths"):
        train_model("smoke:ngram", url)
    with pytest.raises(UserError, match="only local paths"):
        Detector.load(ngram).save(url)
    assert not list(tmp_path.iterdir())

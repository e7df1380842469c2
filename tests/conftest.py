import contextlib
import dataclasses
import json
import logging
import os
import signal

import jax
import pytest
from hypothesis import settings

from tests import fakes

jax.config.update("jax_numpy_rank_promotion", "raise")
# Tiny models spend their time compiling.
jax.config.update("jax_disable_most_optimizations", True)
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    """Gives the session an empty cache, which also shares compiled programs between its tests."""
    from mgc_jax import configure_jax

    os.environ["MGC_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))
    configure_jax()


@pytest.fixture(scope="session", autouse=True)
def _limit_hub_timeout():
    """`transformers` downloads models too, in this process and in subprocesses."""
    from huggingface_hub import constants

    from mgc_jax.nn.hub import limit_hub_timeout

    limit_hub_timeout()
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(constants.HF_HUB_ETAG_TIMEOUT)


@pytest.fixture(autouse=True)
def _restore_logger():
    """`mgc` stops the package's log records from propagating, and `caplog` needs them."""
    yield
    logging.getLogger("mgc_jax").propagate = True


@pytest.fixture
def corpora():
    if not os.environ.get("MGC_DATA_DIR"):
        pytest.skip("needs MGC_DATA_DIR")


@dataclasses.dataclass
class CommandResult:
    status: int
    out: str
    err: str

    def assert_refused(self, *words):
        assert self.status == 2
        assert "Traceback" not in self.err
        (message,) = [line for line in self.err.splitlines() if line.startswith("mgc: ")]
        for word in words:
            assert word in message


@pytest.fixture
def mgc(capsys):
    """Runs the command in this process."""
    from mgc_jax.cli.main import main

    return lambda *words: CommandResult(main([str(word) for word in words]), *capsys.readouterr())


@pytest.fixture
def write_jsonl(tmp_path):
    def write_rows(rows, name="rows.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write_rows


@pytest.fixture
def terminate_after_step(monkeypatch):
    """A context in which training gets SIGTERM after a step, and must exit with status 143."""
    from mgc_jax.training.monitor import Monitor

    @contextlib.contextmanager
    def send_sigterm_after(last_step):
        def record_and_signal(monitor, step, *arguments):
            record_step(monitor, step, *arguments)
            if step == last_step:
                assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL, "would kill pytest"
                signal.raise_signal(signal.SIGTERM)

        record_step = Monitor.record_step
        with monkeypatch.context() as patch, pytest.raises(SystemExit, match="143"):
            patch.setattr(Monitor, "record_step", record_and_signal)
            yield

    return send_sigterm_after


@pytest.fixture
def fake_hub(tmp_path, monkeypatch):
    """An empty Hub cache, whose downloads come from `fake_hub.repositories`."""
    import huggingface_hub.constants

    hub = fakes.FakeHub(tmp_path / "hub")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(hub.cache_directory))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", hub.download_file)
    return hub


@pytest.fixture(scope="session")
def bart(tmp_path_factory):
    """A tiny pretrained BART's directory."""
    return fakes.write_pretrained("bart", tmp_path_factory.mktemp("bart"))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """A tiny pretrained RoBERTa's directory."""
    return fakes.write_pretrained("roberta", tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tagger(tmp_path_factory, encoder):
    """A finished tagger run, which has learned `fakes.CONNECTIVES`."""
    directory = tmp_path_factory.mktemp("tagger")
    fakes.write_relations(directory)
    return fakes.run_training(
        "tagger",
        directory / "run",
        {"data.path": directory, "model.encoder": encoder},
        {"model.lora_rank": 0, "model.dropout": 0},
        {"train.epochs": 30, "train.patience": 30, "train.learning_rate": 3e-3},
        {"train.batch_tokens": 256},
    )


@pytest.fixture(scope="session")
def model(tmp_path_factory, tagger):
    """A finished DTransformer run on the smoke corpus."""
    return fakes.run_training("smoke", tmp_path_factory.mktemp("model"), {"model.tagger": tagger})


@pytest.fixture(scope="session")
def roberta(tmp_path_factory, encoder):
    """A finished :roberta run on the smoke corpus."""
    overrides = {"model.encoder": encoder, "model.window_tokens": 128, "train.learning_rate": 0.01}
    return fakes.run_training("smoke:roberta", tmp_path_factory.mktemp("roberta"), overrides)


@pytest.fixture(scope="session")
def ngram(tmp_path_factory):
    """A finished :ngram run on the smoke corpus: the cheapest detector, since it needs no JAX."""
    return fakes.run_training("smoke:ngram", tmp_path_factory.mktemp("ngram"))


@pytest.fixture(scope="session")
def fused(tmp_path_factory, roberta, model):
    """A finished :fused run, whose members are `roberta` and `model`."""
    members = {"model.roberta.folder": roberta, "model.dtransformer.folder": model}
    return fakes.run_training("smoke:fused", tmp_path_factory.mktemp("fused"), members)


@pytest.fixture(scope="session")
def calibrated(tmp_path_factory, model):
    """`model`, calibrated on 120 human essays from the population "class 4"."""
    from mgc_jax import Detector

    directory = tmp_path_factory.mktemp("calibrated")
    texts = [fakes.make_essay("human", seed) for seed in range(120)]
    Detector.load(model).calibrated(texts, "class 4").save(directory)
    return directory

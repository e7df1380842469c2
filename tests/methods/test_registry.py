import dataclasses
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import mgc_jax.ensemble  # noqa: F401  registers :fused
from mgc_jax import UserError, train_model
from mgc_jax.methods import registry
from mgc_jax.methods.registry import MethodEntry, register_method
from tests.fakes import make_essay, read_jsonl

GUIDE = (Path(__file__).parents[2] / "docs" / "own-method.md").read_text("utf-8")


@pytest.fixture(autouse=True)
def reset_registry(monkeypatch):
    """Returns a function that forgets the registered methods, as a new process does."""
    built_in_entries = dict(registry._entries)

    def reset_registry():
        monkeypatch.setattr(registry, "_entries", dict(built_in_entries))

    reset_registry()
    return reset_registry


def find_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_guide_runs_as_printed(mgc, write_jsonl, tmp_path, monkeypatch, capsys, reset_registry):
    monkeypatch.chdir(tmp_path)
    config_file, python_example = find_code_blocks("python")
    train, detect = (shlex.split(line)[1:] for line in find_code_blocks("sh")[0].splitlines())
    Path("words.py").write_text(config_file)
    Path("essay.txt").write_text(make_essay("machine", 500))
    rows = [{side: make_essay(side, seed) for side in ("human", "machine")} for seed in range(90)]
    write_jsonl(rows, "pairs.jsonl")

    assert mgc(*train).status == 0
    assert json.loads(Path("runs/words/metrics.json").read_text())["test"]["auroc"] > 0.9
    reset_registry()
    mgc("detect", "essay.txt", "--model", "runs/words").assert_refused("--method-file")
    assert mgc(*detect).status == 0
    assert mgc(*detect, "--output", "results.jsonl").status == 0
    (result,) = read_jsonl(Path("results.jsonl"))
    assert (result["verdict"], result["p_value"]) == ("machine", 0.1)

    reset_registry()
    exec(python_example, {})
    assert float(capsys.readouterr().out.strip("[]\n")) == pytest.approx(result["score"])

    for command in ("evaluate", "calibrate"):
        reset_registry()
        arguments = "pairs.jsonl", "--model=runs/words", "--method-file=words.py", "--fpr=0.1"
        assert mgc(command, *arguments, "--output", command).status == 0
    reset_registry()
    assert mgc("detect", "essay.txt", "--model=calibrate", *arguments[2:]).status == 0


@dataclasses.dataclass(frozen=True)
class ConstantConfig:
    pass


class ConstantMethod:
    file_name, logit, logits_per_text = "params.txt", 0.0, 1

    @classmethod
    def fit(cls, config, corpus, workdir, runtime):
        return cls()

    def predict_logits(self, texts):
        return np.full(len(texts) * self.logits_per_text, self.logit)

    def save(self, directory):
        (directory / self.file_name).write_text("")


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"file_name": "metrics.json"}, r"may not save a file named metrics\.json"),
        ({"file_name": "predictions.jsonl"}, r"may not save a file named predictions\.jsonl"),
        ({"logits_per_text": 2}, r"returned shape \(16,\), expected \(8,\)"),
        ({"logit": np.nan}, "non-finite"),
    ],
)
def test_faulty_method_is_refused_and_its_correction_reuses_the_workdir(
    tmp_path, attributes, message
):
    faulty_class = type("FaultyMethod", (ConstantMethod,), attributes)
    register_method(MethodEntry("constant", ConstantConfig, faulty_class))
    with pytest.raises(UserError, match=message):
        train_model("smoke:constant", tmp_path)
    register_method(MethodEntry("constant", ConstantConfig, ConstantMethod))
    assert train_model("smoke:constant", tmp_path).metrics["test"]["auroc"] == 0.5


@pytest.mark.parametrize("name", ["roberta", "fused", "tagger", "my-method", ""])
def test_built_in_or_invalid_name_cannot_be_registered(name):
    with pytest.raises(UserError, match="Cannot register"):
        register_method(MethodEntry(name, ConstantConfig, ConstantMethod))

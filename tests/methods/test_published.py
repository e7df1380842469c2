import json
import shutil
from pathlib import PureWindowsPath

import pytest

from mgc_jax import Detector, UserError
from mgc_jax.methods.published import find_machine_class
from tests.fakes import TEXTS, make_essay


def find_class(*labels):
    hub_config = {"id2label": {str(index): label for index, label in enumerate(labels)}}
    return find_machine_class("owner/name", hub_config, len(labels))


@pytest.mark.parametrize(
    ("human", "machine"),
    [
        ("authentic", "not_authentic"),
        ("student", "non_human"),
        ("Real", "Fake"),
        ("Human", "ChatGPT"),
        ("human", "humanized"),
        ("human-generated", "machine-generated"),
        ("not AI", "AI"),
        ("NotGenerated", "Generated"),
        ("AI-free", "suspicious"),
        ("without AI", "assisted"),
        ("human", "LABEL_1"),
    ],
)
def test_machine_class_is_found_in_either_position(human, machine):
    assert (find_class(human, machine), find_class(machine, human)) == (1, 0)


@pytest.mark.parametrize(
    "labels",
    [
        ("original", "humanized"),
        ("LABEL_0", "LABEL_1"),
        ("plain", "paid"),
        ("student", "human-like"),
        ("user-generated", "bot"),
        ("human", "GPT", "LLM"),
        ("human", "mixed", "other"),
    ],
)
def test_ambiguous_labels_are_answered_with_a_request_for_the_index(labels):
    with pytest.raises(UserError, match="as in owner/name:1"):
        find_class(*labels)


def test_class_index_or_label_selects_the_score(encoder, tmp_path):
    with pytest.raises(UserError, match="which of its classes"):
        Detector.load(encoder)
    scores = [Detector.load(f"{encoder}:{index}").score(TEXTS[:2]) for index in range(3)]
    assert sum(scores) == pytest.approx([1, 1], abs=0.01)  # windows average their logits
    with pytest.raises(UserError, match="has 3 classes"):
        Detector.load(f"{encoder}:3")

    labelled = shutil.copytree(encoder, tmp_path / "labelled")
    config = json.loads((labelled / "config.json").read_text())
    config["id2label"] = {"0": "not AI", "1": "plain", "2": "AI-generated"}
    (labelled / "config.json").write_text(json.dumps(config))
    assert Detector.load(labelled).score(TEXTS[:2]).tolist() == scores[2].tolist()


def test_hub_name_loads_from_a_windows_path(encoder, fake_hub):
    fake_hub.repositories["owner/name"] = encoder
    assert Detector.load(PureWindowsPath("owner/name:1")).name == "owner/name:1"


def test_command_passes_a_hub_name_on_as_typed(mgc, encoder, fake_hub, write_jsonl, monkeypatch):
    """As a `Path`, it would have a backslash on Windows."""
    fake_hub.repositories["owner/name"] = encoder
    references, load = [], Detector.load
    monkeypatch.setattr(Detector, "load", lambda x, *rest: references.append(x) or load(x, *rest))
    mgc("detect", write_jsonl([{"text": make_essay("human", 0)}]), "--model", "owner/name:1")
    assert references == ["owner/name:1"]


def test_mistyped_directory_is_not_requested_from_the_hub(fake_hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    with pytest.raises(UserError, match="not a model directory"):
        Detector.load("runs/mistyped")
    assert fake_hub.requests == []


@pytest.mark.slow
def test_published_detector_scores_match_transformers():
    import transformers

    name = "openai-community/roberta-base-openai-detector"
    rows = transformers.pipeline("text-classification", name, top_k=None)(TEXTS[:2])
    expected = [next(x["score"] for x in row if x["label"] == "Fake") for row in rows]
    assert Detector.load(name).score(TEXTS[:2]) == pytest.approx(expected, abs=1e-4)

import shutil

import pytest

from mgc_jax import UserError
from mgc_jax.artifacts.model_directory import read_training_hashes
from tests.fakes import PAIRS, read_smoke_split, run_training

NGRAM_ONLY = {f"model.{name}.use": False for name in ("roberta", "dtransformer", "mhbart")}
NEW_PAIRS = [{side: f"{x[side]} It was new." for side in ("human", "machine")} for x in PAIRS]


@pytest.mark.parametrize("edit", [str, str.upper, lambda text: text.replace(".", " !")])
def test_member_trained_on_held_out_texts_from_another_file_is_refused(
    ngram, write_jsonl, tmp_path, edit
):
    texts, _ = read_smoke_split("train")
    pairs = zip(texts[::2], texts[1::2], strict=True)
    path = write_jsonl({"human": edit(human), "machine": edit(machine)} for human, machine in pairs)
    settings = {"data.path": path, "model.ngram.folder": ngram}
    with pytest.raises(UserError, match=r"ngram\.folder=.* trained on 6 texts of this run's valid"):
        run_training("custom:fused", tmp_path / "run", NGRAM_ONLY, settings)


@pytest.mark.parametrize(
    ("config", "setting"),
    [("smoke:roberta", "model.start_from"), ("smoke:fused", "model.roberta.model.start_from")],
)
def test_start_from_with_another_split_seed_is_refused(roberta, tmp_path, config, setting):
    with pytest.raises(UserError, match=rf"{setting}=.* was trained on .*split_seed \(0\)"):
        run_training(config, tmp_path, {setting: roberta, "data.split_seed": 1})


def test_training_texts_are_inherited_through_a_parent_model(ngram, write_jsonl, tmp_path):
    settings = {"data.path": write_jsonl(NEW_PAIRS), "model.ngram.folder": ngram}
    child = run_training("custom:fused", tmp_path / "child", NGRAM_ONLY, settings)

    parent_hashes, hashes = (set(read_training_hashes(run)) for run in (ngram, child))
    assert parent_hashes < hashes
    assert (len(parent_hashes), len(hashes)) == (64, 128)


def test_model_without_hashes_is_checked_by_its_data_settings(ngram, write_jsonl, tmp_path, caplog):
    """Format version 1 stored no hashes."""
    member = shutil.copytree(ngram, tmp_path / "member")
    (member / "training_hashes.safetensors").unlink()
    settings = NGRAM_ONLY | {"model.ngram.folder": member}
    with pytest.raises(UserError, match="another split"):
        run_training("smoke:fused", tmp_path / "run", settings, {"data.split_seed": 1})
    run_training("custom:fused", tmp_path / "run", settings, {"data.path": write_jsonl(NEW_PAIRS)})
    assert "overlap cannot be checked" in caplog.text

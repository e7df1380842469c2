import contextlib
import shutil

import jax.numpy as jnp
import numpy as np
import pytest

from mgc_jax import UserError
from mgc_jax.training.checkpoints import Checkpoints, Progress


def make_state(step):
    return {"w": jnp.asarray(np.random.default_rng(step).random(1000, np.float32))}


def save_steps(directory, steps):
    with contextlib.closing(Checkpoints(directory)) as checkpoints:
        for step in steps:
            checkpoints.save(make_state(step), Progress(step, best_score=step / 10))


def restore_step(directory):
    """Returns the restored step, after checking that the state belongs to it."""
    with contextlib.closing(Checkpoints(directory)) as checkpoints:
        state, progress = checkpoints.restore(make_state(0))
    np.testing.assert_array_equal(state["w"], make_state(progress.step)["w"])
    assert progress.best_score == (progress.step / 10 or None)
    return progress.step


def truncate_files(paths):
    for path in paths:
        if path.is_file():
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    directory = tmp_path_factory.mktemp("checkpoints")
    save_steps(directory, [8, 9, 10])
    return directory


def test_latest_checkpoint_is_restored_and_two_are_retained(saved, tmp_path):
    assert (restore_step(saved), restore_step(tmp_path)) == (10, 0)
    assert {path.name for path in saved.iterdir()} == {"9", "10"}


@pytest.mark.parametrize("damage", ["truncate", "delete"])
def test_any_damaged_file_leaves_a_correct_state(saved, tmp_path, damage):
    steps = set()
    for index, path in enumerate(x for x in (saved / "10").rglob("*") if x.is_file()):
        directory = shutil.copytree(saved, tmp_path / str(index))
        damaged = directory / path.relative_to(saved)
        truncate_files([damaged]) if damage == "truncate" else damaged.unlink()
        steps.add(restore_step(directory))
    assert {9} <= steps <= {9, 10}  # restoring does not read every file


def test_run_continues_past_a_damaged_checkpoint(tmp_path, caplog):
    save_steps(tmp_path, [10, 20])
    truncate_files((tmp_path / "20").rglob("*"))
    assert restore_step(tmp_path) == 10
    assert "Cannot read the checkpoint of step 20" in caplog.text
    for step in (12, 14, 20):
        save_steps(tmp_path, [step])
        assert restore_step(tmp_path) == step


def test_only_damaged_checkpoints_give_one_message(saved, tmp_path):
    directory = shutil.copytree(saved, tmp_path / "copy")
    truncate_files(directory.rglob("*"))
    with pytest.raises(UserError, match=r"Every checkpoint in .*copy is damaged"):
        restore_step(directory)

import signal

import numpy as np
import pytest

from mgc_jax.config.schema import TrainConfig
from mgc_jax.training.task import ShuffledBatches

CONSTANT = dict(learning_rate=1, schedule="constant")


def test_training_stops_early_and_keeps_the_best_epoch(train_scalar):
    scores = [0.1, 0.5, 0.3, 0.4, 0.9]
    config = TrainConfig(5, batch_examples=2, patience=2, **CONSTANT)
    actual = train_scalar(config, lambda params: {"score": scores.pop(0), "other": -len(scores)})
    assert actual == pytest.approx(4, abs=1e-3)
    assert scores == [0.9]


@pytest.mark.parametrize(("epochs", "min_steps", "expected"), [(1.5, 0, [4, 6]), (1, 9, [4, 8, 9])])
def test_step_count_follows_epochs_and_min_steps(epochs, min_steps, expected):
    config = TrainConfig(epochs, min_steps, batch_examples=1)
    batches = ShuffledBatches(np.ones(4, int), np.arange(4), None, config, 0)
    assert (len(batches.steps), batches.epoch_ends) == (expected[-1], expected)


def test_single_epoch_keeps_its_last_parameters_without_validation(train_scalar):
    assert train_scalar(TrainConfig(1, batch_examples=2, **CONSTANT)) == pytest.approx(2, abs=1e-3)


def test_optimiser_follows_the_linear_schedule(train_scalar):
    """The warm-up is 6% of 4 steps, so only the decay shows."""
    expected = 1 + (3 + 2 + 1) / (0.94 * 4)
    actual = train_scalar(TrainConfig(1, batch_examples=1, learning_rate=1))
    assert actual == pytest.approx(expected, abs=1e-3)


def test_sigterm_saves_a_checkpoint_and_the_resumed_run_remembers_its_best_epoch(
    train_scalar, terminate_after_step, caplog
):
    scores = [0.1, 0.5, 0.3, 0.4, 0.9]
    config = TrainConfig(5, batch_examples=2, patience=2, **CONSTANT)
    with terminate_after_step(7):
        train_scalar(config, lambda params: {"score": scores.pop(0)})
    assert "Terminated after step 7" in caplog.text
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert train_scalar(config, lambda params: {"score": scores.pop(0)}) == pytest.approx(
        4, abs=1e-3
    )
    assert scores == [0.9]


def test_step_is_traced_once_across_epochs_checkpoints_and_a_resume(
    train_scalar, terminate_after_step
):
    traces, config = [], TrainConfig(3, batch_examples=2, checkpoint_seconds=0)
    with terminate_after_step(3):
        train_scalar(config, lambda params: {"score": 1}, lambda: traces.append("first"))
    train_scalar(config, lambda params: {"score": 1}, lambda: traces.append("resumed"))
    assert traces == ["first", "resumed"]

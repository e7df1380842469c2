import numpy as np
import pytest

from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.training.loop import train
from mgc_jax.training.task import ShuffledBatches, Task


@pytest.fixture
def train_scalar(tmp_path):
    """Trains one parameter on four examples.

    Its gradient is constant, so Adam adds the learning rate to it at each step.
    """

    def train_scalar(config, validate=None, on_trace=lambda: None):
        def compute_loss(params, shard, key):
            on_trace()
            return -params["w"] * shard

        def collate(indices, shard_count):
            return np.ones(shard_count, np.float32)

        task = Task(
            trainable={"w": np.zeros((), np.float32)},
            frozen={},
            compute_loss=compute_loss,
            batches=ShuffledBatches(np.ones(4, int), np.arange(4), collate, config, 0),
            validate=validate,
        )
        return float(train(task, config, 0, Workdir.from_path(tmp_path), Runtime())["w"])

    return train_scalar

"""The base of the workloads that time one optimiser step on a batch that is on the device."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch

from benchmarks.inputs import Inputs
from benchmarks.peers.modules import Peer, Trainer
from benchmarks.peers.padding import DEVICE, Variant
from benchmarks.workloads.base import Trial, Workload
from mgc_jax.array_types import Params
from mgc_jax.config.schema import TrainConfig
from mgc_jax.nn.model_params import ModelParams
from mgc_jax.runtime.runtime import cast_tree
from mgc_jax.runtime.sharding import ShardingRules
from mgc_jax.training.step import create_optimiser, create_train_step, init_train_state
from mgc_jax.training.task import LossFunction

_LEARNING_RATE = 1e-9  # keeps both libraries' parameters equal, however many steps each takes


class StepInputs[Batch](NamedTuple):
    batch: Batch  # with one shard
    flop_count: float
    build_torch_inputs: Callable[[Variant], Sequence[object]]


class Training[Batch](Workload):
    engines = ("eager", "compiled")
    is_training = True
    accelerator_batch_factor = 4

    def __init__(
        self,
        inputs: Inputs,
        config: TrainConfig,
        params: ModelParams[Any],
        compute_loss: LossFunction[Batch],
    ) -> None:
        super().__init__(inputs)
        trainable, dtype = _randomise_adapters(params.trainable), jnp.dtype(self.runtime.precision)
        self.params = params.frozen | trainable
        self._train_config = dataclasses.replace(config, learning_rate=_LEARNING_RATE)
        self._sharding = ShardingRules(self.runtime.training_mesh, shard_params=False)
        optimiser = create_optimiser(self._train_config, step_count=10**6)
        self._train_step = create_train_step(compute_loss, optimiser, dtype, self._sharding)
        self._state = init_train_state(trainable, optimiser, self._sharding)
        self._frozen = self._sharding.put_params(cast_tree(params.frozen, dtype))
        self._key = jax.random.key(0)

    @abc.abstractmethod
    def build_step_inputs(self, texts: Sequence[str]) -> StepInputs[Batch]: ...

    @abc.abstractmethod
    def build_peer(self, params: Params) -> Peer:
        """Returns a module whose `forward` gives the loss."""

    @functools.cached_property
    def trainer(self) -> Trainer:
        return Trainer(self.build_peer(self.params), self._train_config, self.runtime.precision)

    def build_trial(self, texts: Sequence[str]) -> Trial:
        inputs = self.build_step_inputs(texts)
        batch = self._sharding.put_batch(inputs.batch)

        def run_jax() -> float:
            trainable, state, loss = self._train_step(*self._state, self._frozen, batch, self._key)
            self._state = trainable, state
            return float(loss)  # all outputs of one executable become ready together

        def prepare_torch(variant: Variant) -> Callable[[], float]:
            arguments = inputs.build_torch_inputs(variant)
            return functools.partial(self.trainer.step, variant, *arguments)

        return Trial(len(texts), inputs.flop_count, run_jax, prepare_torch)


def to_float_tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.float32, device=DEVICE)


def _randomise_adapters(params: Params) -> Params:
    """New adapters are zero, so without this a baseline that ignored them would still agree."""
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(0, 0.005, x.shape).astype(np.float32) if name.endswith("lora_up") else x
        for name, x in params.items()
    }

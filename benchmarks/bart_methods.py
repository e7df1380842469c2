"""Initialises and trains MhBART's network alone, without a corpus or classifiers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.config.schema import TrainConfig
from mgc_jax.methods.mhbart.batching import MAX_PASS_COUNT, PairBatcher, TrainingBatch
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.mhbart.loss import compute_loss
from mgc_jax.methods.mhbart.method import MhBartMethod
from mgc_jax.nn.bart import Bart
from mgc_jax.nn.model_params import merge_and_replicate
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.training.loop import train
from mgc_jax.training.task import LossFunction, ShuffledBatches, Task

type PairIndices = Sequence[tuple[int, int]]  # of each machine text and of its human original


def initialise_method(config: MhBartConfig, runtime: Runtime) -> MhBartMethod:
    preprocessor = MhBartMethod.create_preprocessor(config, [], runtime)
    return MhBartMethod.initialise(config, preprocessor, 0, runtime)


def build_loss(method: MhBartMethod) -> LossFunction[TrainingBatch]:
    config = method.config
    model = AbstractModel(Bart(method.params.architecture, config.lora_rank, config.remat))
    return lambda params, batch, key: compute_loss(model.merge_params(params), batch, config, key)


def build_batcher(
    method: MhBartMethod, documents: TokenizedDocuments, pairs: PairIndices
) -> PairBatcher:
    buckets = method.runtime.get_training_buckets(4, MAX_PASS_COUNT)
    return PairBatcher(documents, pairs, method.config, method.params.architecture, buckets)


def train_on_pairs(
    method: MhBartMethod,
    config: TrainConfig,
    documents: TokenizedDocuments,
    pairs: PairIndices,
    directory: Path,
) -> Params:
    """Trains without validation, and returns the last step's parameters for inference."""
    batcher = build_batcher(method, documents, pairs)
    lengths = batcher.rows.row_lengths
    task = Task(
        method.params.trainable,
        method.params.frozen,
        build_loss(method),
        ShuffledBatches(lengths, np.arange(len(lengths)), batcher.collate, config, seed=0),
        lambda params: {"constant": 0.0},  # a tie selects the later epoch
        method.config.remat,
    )
    trainable = train(task, config, 0, Workdir.from_path(directory), method.runtime)
    return merge_and_replicate(task.frozen | trainable, method.runtime)

"""The devices, precision and batch sizes with which a method runs.

Every array of a batch leads with a shard axis, which is split over the one mesh axis.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, get_args

import jax
import numpy as np
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.typing import DTypeLike

from mgc_jax.array_types import Params
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.config.schema import Precision
from mgc_jax.errors import UserError
from mgc_jax.runtime import platform

DATA_AXIS = "data"
_CHARACTERS_PER_TOKEN = 4
_BATCHES_PER_CHUNK = 16  # so that few batches are partly empty


def cast_tree[Tree](tree: Tree, dtype: DTypeLike) -> Tree:
    return jax.tree.map(lambda x: x.astype(dtype, copy=False), tree)


def _create_mesh(devices: Sequence[Any]) -> Mesh:
    return Mesh(np.array(devices), (DATA_AXIS,), axis_types=(AxisType.Auto,))


@dataclasses.dataclass(frozen=True)
class Runtime:
    precision: Precision = "float32"  # of inference; `config.train.precision` sets training's
    full_depth: bool = False  # disables a model's early exit

    def __post_init__(self) -> None:
        if self.precision not in get_args(Precision):
            raise UserError(f"precision is {self.precision!r}. Use float32 or bfloat16.")

    @functools.cached_property
    def mesh(self) -> Mesh:
        """This host's devices, on which it runs inference."""
        return _create_mesh(jax.local_devices())

    @functools.cached_property
    def training_mesh(self) -> Mesh:
        """All hosts' devices. Those of one host are adjacent, and so are its shards of a batch."""
        return _create_mesh(sorted(jax.devices(), key=lambda device: device.process_index))

    @property
    def device_count(self) -> int:
        return self.mesh.size

    @property
    def inference_batch_tokens(self) -> int:
        """Over all devices. A CPU is fastest on a batch that fits in its cache."""
        return self.device_count * (2048 if platform.is_cpu() else 16384)

    @property
    def chunk_characters(self) -> int:
        """The amount of text that is preprocessed and scored together."""
        return _BATCHES_PER_CHUNK * _CHARACTERS_PER_TOKEN * self.inference_batch_tokens

    @property
    def decoding_batch_size(self) -> int:
        """Over all devices. On a CPU a few spans already amortise reading the weights."""
        return self.device_count * (2 if platform.is_cpu() else 64)

    @property
    def inference_buckets(self) -> ShapeBuckets:
        return _get_buckets(2, min_tokens=1024)

    def get_training_buckets(self, buckets_per_octave: int, pass_count: int = 1) -> ShapeBuckets:
        """`pass_count` is the number of times that the loss reads each row."""
        buckets = _get_buckets(buckets_per_octave, min_tokens=2048 // pass_count)
        return buckets._replace(host_index=jax.process_index(), host_count=jax.process_count())

    def replicate[Tree](self, tree: Tree) -> Tree:
        return jax.device_put(tree, NamedSharding(self.mesh, P()))

    def jit_data_parallel[Batch, Output](
        self, function: Callable[[Params, Batch], Output], is_decoding: bool = False
    ) -> Callable[[Params, Batch], Output]:
        """Jits `function(params, shard)` for inference on a batch with one shard per device."""

        def run_shard(params: Params, batch: Batch) -> Output:
            if not platform.is_cpu():  # a CPU casts only the operands of its products
                params = cast_tree(params, self.precision)
            output = function(params, jax.tree.map(lambda x: x[0], batch))
            return jax.tree.map(lambda x: x[None], output)

        batch_sharding = NamedSharding(self.mesh, P(DATA_AXIS))
        sharded = jax.shard_map(
            run_shard,
            mesh=self.mesh,
            in_specs=(P(), P(DATA_AXIS)),
            out_specs=P(DATA_AXIS),
            check_vma=False,
        )
        prefer_eigen = self.precision == "float32" and not is_decoding  # whose steps have few rows
        jitted = jax.jit(
            sharded,
            in_shardings=(NamedSharding(self.mesh, P()), batch_sharding),
            compiler_options=platform.get_compiler_options(prefer_eigen=prefer_eigen),
        )

        def run_batch(params: Params, batch: Batch) -> Output:
            if jax.process_count() > 1:  # jit then refuses to shard NumPy arrays itself
                batch = jax.device_put(batch, batch_sharding)
            with jax.default_matmul_precision(self.precision):
                return jitted(params, batch)

        return run_batch


def _get_buckets(buckets_per_octave: int, min_tokens: int) -> ShapeBuckets:
    """An accelerator compiles slowly, and is hardly faster on a batch too small to fill it."""
    if platform.is_cpu():
        return ShapeBuckets(buckets_per_octave)
    return ShapeBuckets(min(buckets_per_octave, 4), min_tokens, allow_trim=False)

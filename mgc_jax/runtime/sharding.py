"""Places training arrays on the devices of all hosts."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from mgc_jax.array_types import Array
from mgc_jax.runtime.runtime import DATA_AXIS


@dataclasses.dataclass(frozen=True)
class ShardingRules:
    mesh: Mesh
    shard_params: bool

    def get_param_spec(self, param: Array) -> P:
        """A matrix is sharded along its first evenly divisible axis. Vectors are replicated."""
        axes = [axis for axis, size in enumerate(param.shape) if size % self.mesh.size == 0]
        if self.shard_params and param.ndim > 1 and axes:
            return P(*[None] * axes[0], DATA_AXIS)
        return P()

    def get_param_shardings(self, tree: Any) -> Any:
        """Returns a tree of the same structure, with a `NamedSharding` for each array."""
        return jax.tree.map(lambda x: NamedSharding(self.mesh, self.get_param_spec(x)), tree)

    def put_params[Tree](self, tree: Tree) -> Tree:
        return jax.tree.map(_put_array, tree, self.get_param_shardings(tree))

    def put_batch[Batch](self, batch: Batch) -> Batch:
        sharding = NamedSharding(self.mesh, P(DATA_AXIS))
        return jax.tree.map(lambda x: _put_array(x, sharding), batch)


def _put_array(array: np.ndarray, sharding: NamedSharding) -> jax.Array:
    """Sends each of this host's devices its shard."""
    return jax.make_array_from_callback(np.shape(array), sharding, np.asarray(array).__getitem__)


def fetch_tree[Tree](tree: Tree) -> Tree:
    """Returns the unsharded arrays in host memory, on every host."""
    if jax.process_count() == 1:
        return jax.device_get(tree)
    return multihost_utils.process_allgather(tree, tiled=True)

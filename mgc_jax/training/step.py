"""The optimiser and one training step, over all devices."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax.sharding import PartitionSpec as P

from mgc_jax.array_types import Array, Params
from mgc_jax.config.schema import TrainConfig
from mgc_jax.runtime import platform
from mgc_jax.runtime.runtime import DATA_AXIS, cast_tree
from mgc_jax.runtime.sharding import ShardingRules
from mgc_jax.training.task import LossFunction

_WARMUP_FRACTION = 0.06

# (trainable, optimiser state, frozen, batch, key) -> (trainable, optimiser state, loss)
type StepFunction[Batch] = Callable[
    [Params, optax.OptState, Params, Batch, jax.Array], tuple[Params, optax.OptState, jax.Array]
]


def get_compute_dtype(config: TrainConfig) -> jnp.dtype:
    if config.precision == "auto":
        return jnp.dtype("float32" if platform.is_cpu() else "bfloat16")
    return jnp.dtype(config.precision)


def create_schedule(config: TrainConfig, step_count: int) -> optax.Schedule:
    peak = config.learning_rate
    if config.schedule == "constant":
        return optax.constant_schedule(peak)
    warmup_steps = _WARMUP_FRACTION * step_count
    # The first step has a non-zero rate, and the warm-up need not last a whole number of steps.
    warmup = optax.linear_schedule(peak / max(warmup_steps, 1), peak, max(warmup_steps - 1, 1e-6))
    decay = optax.linear_schedule(peak, 0, step_count - warmup_steps, warmup_steps)
    return lambda step: jnp.minimum(warmup(step), decay(step))


def create_optimiser(config: TrainConfig, step_count: int) -> optax.GradientTransformation:
    clip = optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()
    adamw = optax.adamw(create_schedule(config, step_count), weight_decay=config.weight_decay)
    return optax.chain(clip, adamw)


def init_train_state(
    params: Params, optimiser: optax.GradientTransformation, sharding: ShardingRules
) -> tuple[Params, optax.OptState]:
    """Returns a device copy of `params`, which the step may donate, and the optimiser state."""

    def init_state(params: Params) -> tuple[Params, optax.OptState]:
        return jax.tree.map(jnp.copy, params), optimiser.init(params)

    shardings = sharding.get_param_shardings(jax.eval_shape(init_state, params))
    return jax.jit(init_state, out_shardings=shardings)(sharding.put_params(params))


def create_train_step[Batch](
    compute_loss: LossFunction[Batch],
    optimiser: optax.GradientTransformation,
    dtype: jnp.dtype,
    sharding: ShardingRules,
    remat: bool = False,
) -> StepFunction[Batch]:
    """Returns the jitted step. Each device accumulates the gradients of its shards in turn."""
    # On an accelerator, the default precision of a float32 product is TF32 or bfloat16.
    is_exact = dtype == jnp.float32 and not platform.is_cpu()
    matmul_precision = "float32" if is_exact else None

    def compute_gradients(
        specs: dict[str, P], trainable: Params, frozen: Params, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, Params]:
        pass_count = len(jax.tree.leaves(batch)[0])
        keys = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index(DATA_AXIS)), pass_count)

        def compute_shard_loss(trainable: Params, index: int | jax.Array) -> jax.Array:
            params: Params = {
                n: _gather_param(x, specs[n]) for n, x in (frozen | trainable).items()
            }
            shard = jax.tree.map(lambda x: x[index], batch)
            return compute_loss(cast_tree(params, dtype), shard, keys[index])

        run_pass = functools.partial(jax.value_and_grad(compute_shard_loss), trainable)
        if pass_count == 1:
            loss, grads = run_pass(0)
        else:
            zeros = jnp.zeros(()), optax.tree.zeros_like(trainable)
            loss, grads = jax.lax.fori_loop(
                0, pass_count, lambda index, total: optax.tree.add(total, run_pass(index)), zeros
            )
        if sharding.mesh.size == 1:
            return loss, grads
        # The gradient of gathering a sharded parameter is already summed over the devices.
        replicated = {name: x for name, x in grads.items() if DATA_AXIS not in specs[name]}
        return jax.lax.psum(loss, DATA_AXIS), grads | jax.lax.psum(replicated, DATA_AXIS)

    def train_step(
        trainable: Params, state: optax.OptState, frozen: Params, batch: Batch, key: jax.Array
    ) -> tuple[Params, optax.OptState, jax.Array]:
        trainable_specs, frozen_specs = jax.tree.map(sharding.get_param_spec, (trainable, frozen))
        with jax.default_matmul_precision(matmul_precision):
            loss, grads = jax.shard_map(
                functools.partial(compute_gradients, trainable_specs | frozen_specs),
                mesh=sharding.mesh,
                in_specs=(trainable_specs, frozen_specs, P(DATA_AXIS), P()),
                out_specs=(P(), trainable_specs),
                check_vma=False,
            )(trainable, frozen, batch, key)
        updates, state = optimiser.update(grads, state, trainable)
        updated = optax.apply_updates(trainable, updates), state
        shardings = sharding.get_param_shardings(updated)
        trainable, state = jax.lax.with_sharding_constraint(updated, shardings)
        return trainable, state, loss

    options = platform.get_compiler_options(remat, prefer_eigen=dtype == jnp.float32)
    return jax.jit(train_step, donate_argnums=(0, 1), compiler_options=options)


def _gather_param(param: Array, spec: P) -> Array:
    if DATA_AXIS not in spec:
        return param
    return jax.lax.all_gather(param, DATA_AXIS, axis=len(spec) - 1, tiled=True)

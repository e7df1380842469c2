import re

import jax
import numpy as np
import pytest

from mgc_jax.config.schema import TrainConfig
from mgc_jax.nn.kernels.attention import attend
from mgc_jax.nn.kernels.matmul import project, project_with_adapter
from mgc_jax.runtime import platform
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.runtime.sharding import ShardingRules
from mgc_jax.training import step


@pytest.mark.parametrize("step_count", [1, 10, 17, 100, 125])
def test_linear_schedule_warms_up_for_6_percent_and_decays_to_zero(step_count):
    steps = np.arange(step_count + 1)
    warmup = (steps + 1) / max(0.06 * step_count, 1)
    decay = (step_count - steps) / (0.94 * step_count)
    expected = 0.02 * np.minimum(np.minimum(warmup, decay), 1)
    schedule = step.create_schedule(TrainConfig(learning_rate=0.02), step_count)
    np.testing.assert_allclose(jax.jit(schedule)(steps), expected, rtol=1e-4, atol=1e-8)


def test_constant_schedule_keeps_the_learning_rate():
    schedule = step.create_schedule(TrainConfig(learning_rate=0.02, schedule="constant"), 100)
    assert [schedule(index) for index in (0, 50, 99)] == [0.02] * 3


def lower_train_step(precision):
    """Returns the matrix products of a step that uses every kernel, lowered for CUDA and TPU."""

    def compute_loss(params, shard, key):
        weight = params["weight"]
        x = project(shard.astype(weight.dtype), weight)
        x = project_with_adapter(x, weight, params["down"], params["down"].T).reshape(12, 1, 64, 8)
        return attend(x, x, x, np.ones((12, 64, 64), bool)).astype(np.float32).sum()

    config, sharding = (
        TrainConfig(precision=precision),
        ShardingRules(Runtime().training_mesh, False),
    )
    optimiser, dtype = step.create_optimiser(config, 10), step.get_compute_dtype(config)
    params = {"weight": np.ones((8, 8), np.float32), "down": np.ones((2, 8), np.float32)}
    batch = np.ones((sharding.mesh.size, 768, 8), np.float32)
    train_step = step.create_train_step(compute_loss, optimiser, dtype, sharding)
    arguments = params, jax.eval_shape(optimiser.init, params), {}, batch, jax.random.key(0)
    module = jax.export.export(train_step, platforms=["cuda", "tpu"])(*arguments).mlir_module()
    return re.findall(r"stablehlo\.dot_general .*", module)


def test_float32_training_on_an_accelerator_uses_full_precision_products(monkeypatch):
    monkeypatch.setattr(platform, "get_platform", lambda: "tpu")
    products = lower_train_step("float32")
    assert len(products) > 10
    assert all("[HIGHEST, HIGHEST]" in x and "bf16" not in x for x in products)
    default_products = "".join(lower_train_step("auto"))
    assert "bf16" in default_products
    assert "HIGHEST" not in default_products

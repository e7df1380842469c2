"""The peak throughput of matrix multiplication (GEMM), with which each workload is compared."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import torch

from benchmarks.measure import time_call
from benchmarks.peers.padding import DEVICE
from mgc_jax.config.schema import Precision
from mgc_jax.runtime import platform

_REPEAT_COUNT = 6
_TINY_SIZE = 256


def measure_gemm_rates(precision: Precision, is_tiny: bool = False) -> dict[str, float]:
    """Returns each library's best FLOP/s on the product of two large square matrices."""
    size, count = (2048, 2) if platform.is_cpu() else (8192, 8)
    if is_tiny:
        size = _TINY_SIZE
    rates = {"jax": _measure_rate(_build_jax_gemm(size, count, precision), size, count)}
    if DEVICE == "cpu" and not platform.is_cpu():  # beside a TPU, PyTorch runs on the host
        size, count = min(size, 2048), 2
    return rates | {"torch": _measure_rate(_build_torch_gemm(size, count, precision), size, count)}


def _measure_rate(run: Callable[[], object], size: int, count: int) -> float:
    return 2 * count * size**3 / min(time_call(run) for _ in range(_REPEAT_COUNT))


def _build_jax_gemm(size: int, count: int, precision: Precision) -> Callable[[], object]:
    matrix = jax.random.normal(jax.random.key(0), (size, size), precision)
    output_dtype = "float32" if platform.is_cpu() else None  # as in nn/kernels/matmul.py
    square = jax.jit(
        lambda x: jnp.matmul(x, x, precision=precision, preferred_element_type=output_dtype),
        compiler_options=platform.get_compiler_options(prefer_eigen=precision == "float32"),
    )
    return lambda: jax.block_until_ready([square(matrix) for _ in range(count)])


def _build_torch_gemm(size: int, count: int, precision: Precision) -> Callable[[], object]:
    matrix = torch.randn(size, size, device=DEVICE).to(getattr(torch, precision))

    def run() -> float:
        products = [matrix @ matrix for _ in range(count)]
        return products[-1][0, 0].item()  # waits for the device

    return run

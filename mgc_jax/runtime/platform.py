"""Properties of the default JAX backend, and the process-wide options that suit this package."""

import functools
import sysconfig

import jax

from mgc_jax.files import get_cache_directory

_MIN_CUDNN_CAPABILITY = 8  # Ampere
# XLA gives YNNPACK only these operations, so matrix products go to Eigen.
_EIGEN_OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE"}


def get_platform() -> str:
    return jax.default_backend()


def is_cpu() -> bool:
    return get_platform() == "cpu"


def has_cudnn_attention() -> bool:
    """Other vendors' `compute_capability` is not a number."""
    capability = getattr(jax.local_devices()[0], "compute_capability", "")
    return capability[:1].isdigit() and float(capability) >= _MIN_CUDNN_CAPABILITY


def has_fast_eigen() -> bool:
    """Whether Eigen's large float32 products beat YNNPACK's. Only x86-64 Linux is measured."""
    return is_cpu() and sysconfig.get_platform() == "linux-x86_64" and _has_eigen_options()


@functools.cache
def _has_eigen_options() -> bool:
    """The option is experimental, so a release of JAX may lack it."""
    try:
        jax.jit(lambda: 0, compiler_options=_EIGEN_OPTIONS).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def get_compiler_options(remat: bool = False, prefer_eigen: bool = False) -> dict[str, str | bool]:
    """`prefer_eigen` suits a program whose products are float32 and have many rows."""
    if get_platform() == "gpu":  # autotuning Triton's products doubles the compile time
        return {"xla_gpu_enable_triton_gemm": False}
    options: dict[str, str | bool] = {}
    if prefer_eigen and has_fast_eigen():
        options |= _EIGEN_OPTIONS
    if remat and is_cpu():  # the default schedule recomputes every layer early, and saves nothing
        options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    return options


def configure_jax() -> None:
    """Enables JAX's compilation cache and synchronous CPU dispatch, for the whole process.

    The `mgc` commands call it. A program that owns its process may call it before it first uses
    JAX, to start faster and to train faster on a CPU. Nothing else changes JAX's options.
    """
    # On a CPU, host work has no device to overlap with, and heap.py needs the main thread.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(get_cache_directory("compiled")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)

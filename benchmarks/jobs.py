"""The suite's jobs. They import JAX and PyTorch only in their own processes."""

import contextlib
import importlib.metadata
import importlib.util
import os
import pkgutil
import platform
import re
from pathlib import Path

from benchmarks.plan import WORKLOADS, Options
from benchmarks.results_file import Machine, Row
from benchmarks.scheduler import Channel


def prepare_machine(options: Options, channel: Channel[Machine]) -> None:
    """Writes any synthetic checkpoints, and sends the machine's description."""
    import jax
    import torch

    from benchmarks.gemm import measure_gemm_rates
    from benchmarks.inputs import Inputs
    from benchmarks.peers.padding import DEVICE, is_engine_available
    from benchmarks.synthetic import write_checkpoints

    if options.requires_gpu and not (DEVICE == "cuda" and torch.cuda.is_available()):
        raise RuntimeError(
            f"--gpu needs a GPU in both libraries, but JAX's backend is {jax.default_backend()} "
            f"and torch.cuda.is_available() is {torch.cuda.is_available()}."
        )
    precision = Inputs(options).runtime.precision
    if options.is_synthetic:
        channel.send_status("writing synthetic checkpoints")
        write_checkpoints(options.temporary_directory, options.is_tiny)
    channel.send_status("measuring the peak GEMM throughput")
    packages = ["jax", "torch", "transformers"]
    if is_engine_available("onnx", precision) and importlib.util.find_spec("onnxruntime"):
        packages.append("onnxruntime")
    machine = Machine(
        device=jax.devices()[0].device_kind,
        peer_device=DEVICE,
        processor=_get_processor_name(),
        cores=os.cpu_count(),
        precision=precision,
        versions={x: importlib.metadata.version(x) for x in packages},
        product_rates=measure_gemm_rates(precision, options.is_tiny),
    )
    channel.send_result(machine)


def run_workload(name: str, options: Options, gemm_rate: float, channel: Channel[Row]) -> None:
    # An empty cache, so that `compile_seconds` measures compiling.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(options.temporary_directory / f"cache-{name}")
    from benchmarks.comparison import Comparison
    from benchmarks.gemm import measure_gemm_rates
    from benchmarks.inputs import Inputs
    from mgc_jax.runtime.heap import retain_freed_memory
    from mgc_jax.runtime.platform import configure_jax

    configure_jax()
    channel.send_status("loading the model")
    inputs = Inputs(options)
    # A shared machine may have been busy at the first measurement.
    if not options.is_concurrent and options.plan.concurrency == 1:
        rates = measure_gemm_rates(inputs.runtime.precision, options.is_tiny)
        gemm_rate = max(gemm_rate, *rates.values())
    workload_class = pkgutil.resolve_name(f"benchmarks.workloads.{WORKLOADS[name]}")
    # The training loop uses this heap, and PyTorch gets it too.
    with retain_freed_memory() if workload_class.is_training else contextlib.nullcontext():
        Comparison(name, workload_class(inputs), gemm_rate, channel).run()


def _get_processor_name() -> str:
    path = Path("/proc/cpuinfo")
    match = re.search(r"model name\s*: (.*)", path.read_text()) if path.exists() else None
    return match[1] if match else platform.processor()

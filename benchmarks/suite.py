"""Times every workload beside the fastest variant of its peer. Run it on an idle machine."""

import argparse
import dataclasses
import functools
import json
import math
import os
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Collection
from pathlib import Path

from benchmarks.jobs import prepare_machine, run_workload
from benchmarks.measure import format_json
from benchmarks.plan import (
    FULL_PLAN,
    GPU_PLAN,
    QUICK_PLAN,
    REDUCED_PLAN,
    WORKLOADS,
    Options,
    get_workload_name,
)
from benchmarks.results_file import Machine, Results, Row
from benchmarks.rewriter import train_small_rewriter
from benchmarks.scheduler import Scheduler
from mgc_jax.files import write_text

_EXCLUSIVE_FRACTION = 1 / 6  # of the timeout, for one case of a concurrent workload
_ROW_FORMAT = (
    "{workload:18} {batch:4} {texts:7} {ours_per_s:9.2f}/s, {peer:8} {peer_padding:7} "
    "{peer_per_s:9.2f}/s, speedup {ratio:5.2f}, {share_of_product_rate:4.0%} of peak GEMM"
)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add, add_plan = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--output", type=Path, required=True, metavar="FILE.json")
    add_plan("--quick", action="store_true", help="two small cases; eager PyTorch only")
    description = f"one case and every engine, with --timeout {REDUCED_PLAN.timeout:g}"
    add_plan("--reduced", action="store_true", help=description)
    add_plan(
        "--gpu",
        action="store_true",
        help=f"three cases, with --synthetic --together --timeout {GPU_PLAN.timeout:g}",
    )
    add("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="WORKLOAD")
    add("--update", action="store_true", help="keep the output's rows of the other workloads")
    add("--synthetic", action="store_true", help="random weights and texts; needs no network")
    add("--tiny", action="store_true", help="tiny synthetic models, to test the suite itself")
    add("--precision", choices=("auto", "float32", "bfloat16"), default="auto")
    add("--rewriter", metavar="DIR", help="a trained MhBART; by default a small one is trained")
    add("--detector", type=Path, metavar="DIR", help="a model to time instead of the shipped one")
    add("--together", action="store_true", help="compile all workloads at once; time each alone")
    add("--timeout", type=float, metavar="SECONDS", help="stop then, and keep the finished rows")
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"--output: the directory {arguments.output.parent} does not exist")
    if arguments.update and not arguments.output.is_file():
        parser.error(f"--update: the file {arguments.output} does not exist")
    return arguments


def _build_options(arguments: argparse.Namespace, temporary_directory: Path) -> Options:
    plans = {"quick": QUICK_PLAN, "reduced": REDUCED_PLAN, "gpu": GPU_PLAN}
    return Options(
        plan=next((plan for flag, plan in plans.items() if getattr(arguments, flag)), FULL_PLAN),
        temporary_directory=temporary_directory,
        precision=arguments.precision,
        is_synthetic=arguments.synthetic or arguments.gpu or arguments.tiny,
        is_tiny=arguments.tiny,
        is_concurrent=arguments.together or arguments.gpu,
        requires_gpu=arguments.gpu and not arguments.tiny,
        rewriter=arguments.rewriter,
        detector=arguments.detector,
    )


def _configure_environment(options: Options, concurrency: int) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch and other jobs share the GPU
    os.environ.setdefault("CUDA_VISIBLE_DEVICES", "0")  # PyTorch uses one GPU, so JAX must too
    if options.is_synthetic and not options.rewriter:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if concurrency > 1:  # by default, every job starts one compiler process per core
        thread_count = max(2 * (os.cpu_count() or 1) // concurrency, 1)
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", str(thread_count))


def _print_failure(name: str, cause: str) -> None:
    print(f"FAILED {name}: {cause}", file=sys.stderr, flush=True)


class ResultsWriter:
    """Rewrites the output file atomically after each row and each failure."""

    def __init__(self, path: Path, command: str, machine: Machine) -> None:
        self._path, self._command, self._machine = path, command, machine
        self._rows: dict[tuple[str, str, int], Row] = {}
        self._failures: dict[str, list[str]] = {}
        self.has_failed = False

    def keep_other_workloads(self, workloads: Collection[str]) -> None:
        """Keeps what the file already records about all but `workloads`."""
        previous: Results = json.loads(self._path.read_bytes())
        for key, value in self._machine.items():
            if key != "product_rates" and previous.get(key) != value:
                sys.exit(f"--update: {self._path} has {key} {previous.get(key)}, expected {value}.")
        self._command = f"{previous['command']}; {self._command}"
        for row in previous["rows"]:
            if get_workload_name(row["workload"]) not in workloads:
                self._rows[_get_case_key(row)] = row
        failures = previous.get("failures", {})
        self._failures = {name: x for name, x in failures.items() if name not in workloads}

    def add_row(self, row: Row) -> None:
        """Replaces an earlier row of the same case."""
        self._rows[_get_case_key(row)] = row
        self._write_file()
        print(_ROW_FORMAT.format(**row), flush=True)

    def add_failure(self, workload: str, cause: str) -> None:
        self._failures.setdefault(workload, []).append(cause)
        self.has_failed = True
        self._write_file()
        _print_failure(workload, cause)

    def _write_file(self) -> None:
        results: Results = {
            "command": self._command,
            **self._machine,
            "rows": list(self._rows.values()),
            "failures": self._failures,
        }
        write_text(self._path, format_json(results, indent=1) + "\n")


def _get_case_key(row: Row) -> tuple[str, str, int]:
    return row["workload"], row["texts"], row["batch"]


def _add_rewriter(options: Options) -> Options | None:
    """Returns the options with the default rewriter, or None if its training fails."""
    directories: list[str] = []
    scheduler = Scheduler(directories.append, _print_failure, time.monotonic())
    scheduler.run_jobs({"setup": train_small_rewriter})
    return dataclasses.replace(options, rewriter=directories[0]) if directories else None


def main() -> int:
    """Returns 0 if every row is complete, 1 after any failure, and 2 if nothing could start."""
    arguments = _parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # kills the jobs too
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        options = _build_options(arguments, Path(directory))
        if "rewrite" in arguments.only and not (options.rewriter or options.is_synthetic):
            if (completed := _add_rewriter(options)) is None:
                return 2
            options = completed
        start_time, timeout = time.monotonic(), arguments.timeout or options.plan.timeout
        concurrency = len(arguments.only) if options.is_concurrent else options.plan.concurrency
        _configure_environment(options, concurrency)

        machines: list[Machine] = []
        setup = Scheduler(machines.append, _print_failure, start_time, timeout)
        setup.run_jobs({"setup": functools.partial(prepare_machine, options)})
        if not machines:
            return 2

        command = shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]])
        writer = ResultsWriter(arguments.output, command, machines[0])
        if arguments.update:
            writer.keep_other_workloads(arguments.only)
        gemm_rate = max(machines[0]["product_rates"].values())
        is_shared = options.is_concurrent and concurrency > 1
        exclusive_timeout = timeout * _EXCLUSIVE_FRACTION if is_shared else math.inf
        scheduler = Scheduler(
            writer.add_row, writer.add_failure, start_time, timeout, exclusive_timeout
        )
        # One process per workload, so that each peak memory is measured separately.
        scheduler.run_jobs(
            {x: functools.partial(run_workload, x, options, gemm_rate) for x in arguments.only},
            concurrency,
        )
    return 1 if writer.has_failed else 0

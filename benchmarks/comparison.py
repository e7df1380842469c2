"""Times one workload in JAX and in each variant of its peer, after checking that they agree."""

import dataclasses
import functools
import statistics
from collections.abc import Callable, Sequence

import jax
import numpy as np
import torch

from benchmarks.measure import get_peak_gigabytes, time_call
from benchmarks.peers.padding import DEVICE, Variant, is_engine_available
from benchmarks.plan import FULL_DEPTH, Case, Engine
from benchmarks.results_file import Row
from benchmarks.scheduler import Channel
from benchmarks.workloads.base import Trial, Workload

_TOLERANCES = {"float32": 2e-3, "bfloat16": 0.08}  # times the largest output, or 1 if that is less
_PRUNE_RATIO = 1.3  # a variant this many times slower than the fastest gets no further trial
_MAX_REMAINING_VARIANTS = 3
_GROWTH_GIGABYTES = 0.1
_MAX_REPEATED_SECONDS, _TARGET_SECONDS = 1.0, 0.2
_MIN_REPEAT_COUNT, _MAX_REPEAT_COUNT = 2, 8


@dataclasses.dataclass
class _CaseTimings:
    """Each list has the seconds of one trial after another."""

    trials: list[Trial]
    first_seconds: float  # of JAX's first calls, which compile
    peak_gigabytes: float
    jax_seconds: list[float] = dataclasses.field(default_factory=list)
    torch_seconds: dict[Variant, list[float]] = dataclasses.field(default_factory=dict)
    extra_seconds: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    published_seconds: list[float] = dataclasses.field(default_factory=list)
    fixed_padding_rate: float | None = None

    def rank_variants(self) -> list[Variant]:
        """Returns the variants that ran every trial, fastest first."""
        totals = {
            variant: sum(seconds)
            for variant, seconds in self.torch_seconds.items()
            if len(seconds) == len(self.trials)
        }
        return sorted(totals, key=totals.__getitem__)

    def compute_speedup(self, variant: Variant) -> float:
        seconds = self.torch_seconds[variant]
        return sum(seconds) / sum(self.jax_seconds[: len(seconds)])


class Comparison:
    def __init__(
        self, name: str, workload: Workload, gemm_rate: float, channel: Channel[Row]
    ) -> None:
        self._name, self._workload = name, workload
        self._gemm_rate, self._channel = gemm_rate, channel
        self._options, self._precision = workload.inputs.options, workload.inputs.runtime.precision
        self._engines = [x for x in workload.engines if is_engine_available(x, self._precision)]
        self._failed_engines: set[Engine] = set()
        self._timings: dict[Case, _CaseTimings] = {}
        self._torch_compile_seconds, self._max_difference = 0.0, 0.0

    def run(self) -> None:
        """Sends one row per case, and sends it again after each later stage of the plan."""
        for stage in self._options.plan.stages:
            for case in self._workload.list_cases():
                if case not in self._timings:
                    self._timings[case] = self._warm_up_jax(case)
                engines = [x for x in stage if x in self._engines and self._check_engine(case, x)]
                if engines:
                    self._channel.send_status(f"timing {case}")
                    with self._channel.run_exclusively():
                        self._time_case(case, engines)
                        torch.cuda.empty_cache()
                        self._send_rows(case)

    def _warm_up_jax(self, case: Case) -> _CaseTimings:
        self._channel.send_status(f"compiling JAX for {case}")
        trials = self._workload.build_trials(case)
        start = self._channel.read_clock()
        for trial in trials:
            trial.run_jax()
        first_seconds = self._channel.read_clock() - start
        for trial in trials:
            for run in trial.extra_runs.values():
                run()
        if len(trials) == 1:
            trials *= self._options.plan.round_count
        memory = jax.local_devices()[0].memory_stats()
        peak = memory["peak_bytes_in_use"] / 1e9 if memory else get_peak_gigabytes()
        return _CaseTimings(trials, first_seconds, peak)

    def _check_engine(self, case: Case, engine: Engine) -> bool:
        """Warms an engine up, and returns whether it works and agrees with JAX.

        Eager PyTorch is the reference, so its failure ends the workload.
        """
        if engine in self._failed_engines:
            return False
        self._channel.send_status(f"checking the engine {engine} for {case}")
        start = self._channel.read_clock()
        try:
            for trial in self._list_check_trials(case):
                for variant in _list_variants([engine]):
                    self._require_agreement(trial, variant)
                    torch.cuda.empty_cache()  # other workloads may share the GPU
        except Exception as error:
            if engine == "eager":
                raise
            self._channel.send_exception(error)
            self._failed_engines.add(engine)
            return False
        if engine == "compiled":
            self._torch_compile_seconds += self._channel.read_clock() - start
        return True

    def _list_check_trials(self, case: Case) -> list[Trial]:
        """A large batch is slow on a CPU, so it is checked only if no other case has been."""
        trials = self._timings[case].trials
        if self._workload.has_small_checks:  # in training, another shape compiles for too long
            return trials[:1] if self._workload.is_training else [self._small_trial]
        is_skipped = DEVICE == "cpu" and not self._options.is_concurrent and case.is_batched
        return [] if is_skipped and len(self._timings) > 1 else trials

    @functools.cached_property
    def _small_trial(self) -> Trial:
        return self._workload.build_trial(self._workload.inputs.get_pairs("short", 1)[0])

    def _require_agreement(self, trial: Trial, variant: Variant) -> None:
        actual, expected = self._workload.compute_outputs(trial, variant)
        tolerance = _TOLERANCES[self._precision] * max(float(np.abs(expected).max()), 1)
        np.testing.assert_allclose(
            actual, expected, rtol=0, atol=tolerance, equal_nan=False, err_msg=str(variant)
        )
        self._max_difference = max(self._max_difference, float(np.abs(actual - expected).max()))

    def _time_case(self, case: Case, engines: Sequence[Engine]) -> None:
        """Alternates the libraries on each trial, so that drift in the machine affects both."""
        timings = self._timings[case]
        # Earlier stages' variants are timed again, so that no ratio spans two exclusive sections.
        variants = [*timings.torch_seconds, *_list_variants(engines)]
        timings.jax_seconds, timings.extra_seconds, timings.published_seconds = [], {}, []
        seconds: dict[Variant, list[float]] = {variant: [] for variant in variants}
        for trial in timings.trials:
            timings.jax_seconds.append(_time_steady_state(trial.run_jax))
            for variant in variants:
                seconds[variant].append(_time_steady_state(trial.prepare_torch(variant)))
            for name, run in trial.extra_runs.items():
                timings.extra_seconds.setdefault(name, []).append(_time_steady_state(run))
            if trial.run_published:
                timings.published_seconds.append(_time_steady_state(trial.run_published))
            variants = _prune_variants({variant: sum(seconds[variant]) for variant in variants})
        timings.torch_seconds = seconds

        if self._workload.has_fixed_padding and case == self._options.plan.fixed_padding_case:
            padded = [x for x in seconds if x.engine != "nested"]  # nested tensors skip padding
            variant = min(padded, key=timings.compute_speedup)._replace(padding="fixed")
            trial = timings.trials[0]  # every text costs the same
            fixed_seconds = _time_steady_state(trial.prepare_torch(variant))
            timings.fixed_padding_rate = trial.text_count / fixed_seconds

    def _send_rows(self, case: Case) -> None:
        timings = self._timings[case]
        self._channel.send_result(self._build_row(self._name, case, timings))
        for suffix, seconds in timings.extra_seconds.items():
            extra = dataclasses.replace(timings, jax_seconds=seconds, extra_seconds={})
            self._channel.send_result(self._build_row(f"{self._name}-{suffix}", case, extra))

    def _build_row(self, name: str, case: Case, timings: _CaseTimings) -> Row:
        ranked = timings.rank_variants()
        fastest, bucketed = ranked[0], next(x for x in ranked if x.padding == "buckets")
        text_count = sum(trial.text_count for trial in timings.trials)
        flop_count = sum(trial.flop_count for trial in timings.trials)
        jax_seconds = sum(timings.jax_seconds)
        # The FLOP count is that of every layer.
        full_depth_seconds = sum(timings.extra_seconds.get(FULL_DEPTH, timings.jax_seconds))
        distinct_count = len({id(trial) for trial in timings.trials})
        published_seconds = sum(timings.published_seconds)
        trial_speedups = np.divide(timings.torch_seconds[fastest], timings.jax_seconds)
        slowest_first = sorted(timings.torch_seconds, key=timings.compute_speedup, reverse=True)
        by_engine: dict[str, float] = {x.engine: timings.compute_speedup(x) for x in slowest_first}
        return Row(
            workload=name,
            texts=case.texts,
            batch=timings.trials[0].text_count,
            ours_per_s=text_count / jax_seconds,
            peer=fastest.engine,
            peer_padding=fastest.padding,
            peer_per_s=text_count / sum(timings.torch_seconds[fastest]),
            ratio=timings.compute_speedup(fastest),
            ratio_range=[float(trial_speedups.min()), float(trial_speedups.max())],
            ratio_by_engine=by_engine,
            untimed_engines=[engine for engine in self._engines if engine not in by_engine],
            buckets_per_s=text_count / sum(timings.torch_seconds[bucketed]),
            fixed_padding_per_s=timings.fixed_padding_rate,
            published_per_s=text_count / published_seconds if published_seconds else None,
            product_rate=self._gemm_rate,
            share_of_product_rate=float(flop_count / full_depth_seconds / self._gemm_rate),
            compile_seconds=max(
                timings.first_seconds - sum(timings.jax_seconds[:distinct_count]), 0
            ),
            peer_compile_seconds=self._torch_compile_seconds,
            peak_gigabytes=timings.peak_gigabytes,
            largest_difference=self._max_difference,
        )


def _list_variants(engines: Sequence[Engine]) -> list[Variant]:
    return [x for name in engines for x in (Variant("longest", name), Variant("buckets", name))]


def _prune_variants(total_seconds: dict[Variant, float]) -> list[Variant]:
    """Keeps the variants that may still be the fastest, and the fastest with length buckets."""
    bucketed = [variant for variant in total_seconds if variant.padding == "buckets"]
    fastest_bucketed = min(bucketed, key=total_seconds.__getitem__)
    limit = _PRUNE_RATIO * min(total_seconds.values())
    fastest = sorted(total_seconds, key=total_seconds.__getitem__)[:_MAX_REMAINING_VARIANTS]
    kept = {fastest_bucketed, *(variant for variant in fastest if total_seconds[variant] < limit)}
    return [variant for variant in total_seconds if variant in kept]


def _time_steady_state(function: Callable[[], object]) -> float:
    """Discards a call in which PyTorch compiles or the process grows. Repeats short calls."""
    counters = torch._dynamo.utils.counters["stats"]
    graph_count, peak = counters["unique_graphs"], get_peak_gigabytes()
    seconds = [time_call(function)]
    if counters["unique_graphs"] != graph_count or get_peak_gigabytes() > peak + _GROWTH_GIGABYTES:
        return _time_steady_state(function)
    if seconds[0] < _MAX_REPEATED_SECONDS:
        count = int(np.clip(_TARGET_SECONDS / seconds[0], _MIN_REPEAT_COUNT, _MAX_REPEAT_COUNT))
        seconds += [time_call(function) for _ in range(count)]
    return statistics.median(seconds)

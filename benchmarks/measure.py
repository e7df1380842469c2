"""Timers, memory gauges and the JSON output of the benchmarks."""

import json
import resource
import sys
import time
from collections.abc import Callable


def time_call(function: Callable[[], object]) -> float:
    """Returns the wall-clock seconds of one call."""
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def get_peak_gigabytes(usage: resource.struct_rusage | None = None) -> float:
    """Returns the peak resident set size in `usage`, by default this process's."""
    usage = usage or resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def format_json(value: object, indent: int | None = None) -> str:
    """Rounds every float to four significant digits."""
    text = json.dumps(value, default=float)
    rounded = json.loads(text, parse_float=lambda digits: float(f"{float(digits):.4g}"))
    return json.dumps(rounded, indent=indent)


def print_metrics(**metrics: object) -> None:
    print(format_json(metrics), flush=True)

"""The memory of a detection job as it passes a million short rows, with a stand-in model."""

import argparse
import itertools
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import get_peak_gigabytes, print_metrics
from benchmarks.real_texts import build_human_texts
from benchmarks.stand_in import load_stand_in_detector, run_detection, write_table

_WORD_COUNTS = (12, 60)  # the shorter rows get no verdict
_REPORT_COUNT = 10


def _iter_texts(row_count: int) -> Iterator[str]:
    """Every text has a new word, so that the token cache fills."""
    words, rng = " ".join(build_human_texts(1000, 200)).split(), random.Random(0)
    for index, word_count in zip(range(row_count), itertools.cycle(_WORD_COUNTS)):
        start = rng.randrange(len(words) - word_count)
        yield " ".join([*words[start : start + word_count], f"item{index}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--format", choices=("jsonl", "csv", "parquet"), default="parquet")
    arguments = parser.parse_args()
    detector, done_count = load_stand_in_detector(), 0
    interval = max(arguments.rows // _REPORT_COUNT, 1)

    def report_progress(row_count: int) -> None:
        nonlocal done_count
        done_count += row_count
        if done_count % interval < row_count:
            print_metrics(rows=done_count, peak_gigabytes=get_peak_gigabytes())

    with tempfile.TemporaryDirectory() as directory:
        table, output = Path(directory, "rows.jsonl"), Path(directory, f"out.{arguments.format}")
        write_table(table, _iter_texts(arguments.rows))
        start = time.perf_counter()
        count = run_detection(detector, table, output, arguments.workers, True, report_progress)
        print_metrics(
            rows=count, seconds=time.perf_counter() - start, peak_gigabytes=get_peak_gigabytes()
        )


if __name__ == "__main__":
    main()

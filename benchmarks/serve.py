"""The server's latency and throughput beside the library's, or with --memory its memory use.

python -m benchmarks.serve [--model DIR] [--memory]
"""

import argparse
import concurrent.futures
import functools
import itertools
import json
import statistics
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
import requests

from benchmarks.measure import print_metrics, time_call
from benchmarks.real_texts import build_human_texts
from benchmarks.server_process import ServerProcess, start_server
from mgc_jax import Detector, configure_jax

_CLIENT_COUNT = 32
_WORD_COUNT = 300
_LATENCY_REPEAT_COUNT = 9
_MEMORY_REQUEST_COUNT, _MEMORY_SAMPLE_COUNT, _MEMORY_WORD_COUNT = 2000, 10, 55


class _Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the process that scores, which a busy machine distorts less


def _time_process(process: psutil.Process, function: Callable[[], object]) -> _Timing:
    start = sum(process.cpu_times()[:2])
    return _Timing(time_call(function), sum(process.cpu_times()[:2]) - start)


def _post_text(server: ServerProcess, text: str, as_file: bool = False) -> float | None:
    url = f"{server.url}v1/detect"
    if as_file:
        response = requests.post(url, files={"files": ("essay.txt", text)})
    else:
        response = requests.post(url, json={"texts": [text]})
    response.raise_for_status()
    score: float | None = response.json()["results"][0]["score"]
    return score


def _post_concurrently(
    server: ServerProcess, texts: Sequence[str], with_files: bool = False
) -> list[float | None]:
    """Each client sends one text, and its next when the response arrives."""
    as_files = itertools.cycle([False, with_files])
    with concurrent.futures.ThreadPoolExecutor(_CLIENT_COUNT) as pool:
        return list(pool.map(functools.partial(_post_text, server), texts, as_files))


def measure_latency(server: ServerProcess, detector: Detector) -> None:
    (text,) = build_human_texts(1, _WORD_COUNT)
    calls: list[tuple[psutil.Process, Callable[[], object]]] = [
        (psutil.Process(), functools.partial(detector.detect, text)),
        (server.process, functools.partial(_post_text, server, text)),
    ]
    _, *rounds = (
        [_time_process(*call) for call in calls] for _ in range(_LATENCY_REPEAT_COUNT + 1)
    )
    print_metrics(
        words=_WORD_COUNT,
        library_seconds=statistics.median(library.seconds for library, _ in rounds),
        server_seconds=statistics.median(served.seconds for _, served in rounds),
        latency_ratio=statistics.median(b.seconds / a.seconds for a, b in rounds),
        cpu_time_ratio=statistics.median(b.cpu_seconds / a.cpu_seconds for a, b in rounds),
    )


def measure_throughput(server: ServerProcess, detector: Detector, text_count: int) -> None:
    """The baseline is the pipeline of `mgc detect`, without that command's start-up time."""
    texts = build_human_texts(text_count, _WORD_COUNT)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "texts.jsonl"
        path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        # The first pass also compiles.
        expected, actual = detector.detect_files(path), _post_concurrently(server, texts)
        library = _time_process(psutil.Process(), lambda: detector.detect_files(path))
    served = _time_process(server.process, lambda: _post_concurrently(server, texts))
    differences = (abs((a.score or 0) - (b or 0)) for a, b in zip(expected, actual, strict=True))
    print_metrics(
        clients=_CLIENT_COUNT,
        library_texts_per_s=text_count / library.seconds,
        server_texts_per_s=text_count / served.seconds,
        throughput_ratio=library.seconds / served.seconds,
        cpu_throughput_ratio=library.cpu_seconds / served.cpu_seconds,
        max_score_difference=max(differences),
    )


def measure_memory(server: ServerProcess) -> None:
    """Every text is distinct, and half are sent as files."""
    texts, megabytes, scores = build_human_texts(_MEMORY_REQUEST_COUNT, _MEMORY_WORD_COUNT), [], []
    for batch in itertools.batched(texts, _MEMORY_REQUEST_COUNT // _MEMORY_SAMPLE_COUNT):
        scores += _post_concurrently(server, batch, with_files=True)
        megabytes.append(round(server.process.memory_info().rss / 1e6))
    scored_count = sum(score is not None for score in scores)
    print_metrics(requests=len(scores), scored=scored_count, resident_megabytes=megabytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="default: the shipped detector")
    parser.add_argument("--text-count", type=int, default=2 * _CLIENT_COUNT)
    parser.add_argument("--memory", action="store_true")
    arguments = parser.parse_args()
    with start_server(arguments.model) as server:
        if arguments.memory:
            return measure_memory(server)
        configure_jax()
        detector = Detector.load(arguments.model)
        measure_latency(server, detector)
        measure_throughput(server, detector, arguments.text_count)


if __name__ == "__main__":
    main()

"""Throughput of the host's work in words a second: by stage, then as whole jobs with workers."""

import copy
import functools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import print_metrics, time_call
from benchmarks.real_texts import build_human_texts
from benchmarks.shipped import load_shipped_pipeline
from benchmarks.stand_in import load_stand_in_detector, pack_windows, run_detection, write_table
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns
from mgc_jax.text.eligibility import get_abstention_reason
from mgc_jax.text.normalise import count_normalised_words, normalise
from mgc_jax.text.prose import select_prose

_DOCUMENT_COUNT, _WORD_COUNT = 500, 200
_REPEAT_COUNT = 3
_JOB_DOCUMENT_COUNT = 60_000  # the texts repeat, so nearly every word is in the token cache
_WORKER_COUNTS = (0, 1, 2)


def _time_fastest_call(function: Callable[[], object]) -> float:
    return min(time_call(function) for _ in range(_REPEAT_COUNT))


def measure_stages(directory: Path) -> dict[str, float]:
    """Returns the words a second of each stage, and of all."""
    _, method = load_shipped_pipeline()
    all_texts = build_human_texts(2 * _DOCUMENT_COUNT, _WORD_COUNT)
    raw_texts, earlier_texts = all_texts[:_DOCUMENT_COUNT], all_texts[_DOCUMENT_COUNT:]
    texts = [normalise(text) for text in raw_texts]
    sentences = [method.text_tokenizer.split_text(text) for text in texts]
    documents = method.preprocessor.tokenize_sentences(sentences)
    # As early in a job, each token cache has seen other texts, and not the timed ones.
    tokenizer_copies = [copy.deepcopy(method.text_tokenizer) for _ in range(_REPEAT_COUNT)]
    for tokenizer in tokenizer_copies:
        tokenizer.tokenize_texts([normalise(text) for text in earlier_texts])
    tokenizers = iter(tokenizer_copies)
    path = directory / "texts.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in raw_texts))
    stages: dict[str, Callable[[], object]] = {
        "reading": lambda: list(DocumentStream([path], Columns()).iter_entries(False)),
        "selecting": lambda: [select_prose(text) for text in raw_texts],
        "normalising": lambda: [normalise(text) for text in raw_texts],
        "screening": lambda: [
            get_abstention_reason(text, count_normalised_words(text)) for text in texts
        ],
        "splitting": lambda: [method.text_tokenizer.split_text(text) for text in texts],
        "tokenising": lambda: TokenizedDocuments.from_texts(
            next(tokenizers).tokenize_sentences(sentences)
        ),
        "packing": lambda: pack_windows(method, documents),
    }
    seconds = {name: _time_fastest_call(run) for name, run in stages.items()}
    seconds["all"] = sum(seconds.values())
    cached_seconds = _time_fastest_call(lambda: method.preprocessor.tokenize_sentences(sentences))
    seconds["all_with_cached_words"] = seconds["all"] - seconds["tokenising"] + cached_seconds
    return {name: _DOCUMENT_COUNT * _WORD_COUNT / x for name, x in seconds.items()}


def measure_jobs(directory: Path) -> dict[str, float]:
    """Returns the words a second from JSON Lines to JSON Lines, the workers' start-up included."""
    detector, texts = load_stand_in_detector(), build_human_texts(_JOB_DOCUMENT_COUNT, _WORD_COUNT)
    table, output = directory / "job.jsonl", directory / "results.jsonl"
    write_table(table, (texts[index % (len(texts) - 1)] for index in range(_JOB_DOCUMENT_COUNT)))
    rates = {}
    for count in _WORKER_COUNTS:
        seconds = time_call(functools.partial(run_detection, detector, table, output, count))
        rates[f"workers_{count}"] = _JOB_DOCUMENT_COUNT * _WORD_COUNT / seconds
    return rates


def main() -> None:
    command = [sys.executable, "-c", "from mgc_jax import Detector"]
    run_import = functools.partial(subprocess.check_call, command)
    print_metrics(import_seconds=_time_fastest_call(run_import))
    with tempfile.TemporaryDirectory() as directory:
        print_metrics(**measure_stages(Path(directory)))
        print_metrics(**measure_jobs(Path(directory)))


if __name__ == "__main__":
    main()

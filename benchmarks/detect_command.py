"""Start-up time, memory and scaling of the shipped detector, and its speedup over OpenAI's."""

import functools
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.measure import get_peak_gigabytes, print_metrics, time_call
from benchmarks.real_texts import build_human_texts

_PUBLISHED_DETECTOR = "openai-community/roberta-large-openai-detector"
_PUBLISHED_BATCH_TOKENS = 2048
_MGC = Path(sys.executable).with_name("mgc")


def measure_command(*arguments: object) -> dict[str, float]:
    """Runs `mgc` in a new process."""
    command, start = [str(_MGC), *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"seconds": seconds, "peak_gigabytes": get_peak_gigabytes(usage)}


def measure_new_processes(directory: Path) -> None:
    essay_path, table_path = directory / "essay.txt", directory / "texts.jsonl"
    essay_path.write_text(build_human_texts(1, 500)[0], "utf-8")
    for name, arguments in (("--help", ["--help"]), ("500 words", ["detect", str(essay_path)])):
        measure_command(*arguments)  # warms the caches
        runs = sorted((measure_command(*arguments) for _ in range(3)), key=lambda x: x["seconds"])
        print_metrics(command=name, **runs[1])
    for count, word_count in ((30, 100), (300, 100), (1, 3000), (1, 30_000)):
        lines = [json.dumps({"text": text}) + "\n" for text in build_human_texts(count, word_count)]
        table_path.write_text("".join(lines))
        metrics = measure_command("detect", table_path, "--output", "-")
        print_metrics(documents=count, words=word_count, **metrics)


def compare_with_published_detector() -> None:
    # A child inherits its parent's peak memory, so these imports follow `measure_new_processes`.
    import torch
    import transformers

    from mgc_jax import Detector
    from mgc_jax.nn.hub import Pretrained, limit_hub_timeout

    limit_hub_timeout()
    detector, revision = Detector.load(), Pretrained.resolve(_PUBLISHED_DETECTOR).revision
    tokenizer = transformers.AutoTokenizer.from_pretrained(_PUBLISHED_DETECTOR, revision=revision)
    model_class = transformers.AutoModelForSequenceClassification
    model = model_class.from_pretrained(_PUBLISHED_DETECTOR, revision=revision)

    @torch.inference_mode()
    def run_published(texts: Sequence[str]) -> None:
        """It reads only the first 512 tokens of a text."""
        sequences = sorted(tokenizer(list(texts), truncation=True).input_ids, key=len)
        for batch in itertools.batched(sequences, _PUBLISHED_BATCH_TOKENS // len(sequences[0])):
            model(**tokenizer.pad({"input_ids": list(batch)}, return_tensors="pt"))

    run_published(build_human_texts(1, 100))
    for count, word_count in ((32, 100), (8, 400)):
        texts = build_human_texts(count, word_count)
        assert all(result.score is not None for result in detector.detect(texts))
        calls = [functools.partial(run, texts) for run in (detector.detect, run_published)]
        seconds = [[time_call(call) for call in calls] for _ in range(2)]
        shipped_rate, published_rate = count / np.mean(seconds, axis=0)
        print_metrics(
            words=word_count,
            ours_per_s=shipped_rate,
            published_per_s=published_rate,
            ratio=shipped_rate / published_rate,
        )


def measure_scaling() -> None:
    """Compares one call with ten calls on a tenth of the same words each."""
    from mgc_jax import Detector

    detector = Detector.load()
    documents, passages = build_human_texts(150, 100), build_human_texts(10, 1500)
    for unit, whole, tenths in (
        ("documents", documents, [documents[start::10] for start in range(10)]),
        ("words", [" ".join(passages)], [[passage] for passage in passages]),
    ):
        calls = [functools.partial(detector.detect, texts) for texts in (whole, *tenths)]
        for call in calls:  # compiles every shape
            call()
        whole_seconds, *tenth_seconds = (time_call(call) for call in calls)
        mean = np.mean(tenth_seconds)
        print_metrics(ten_times_the=unit, seconds=[mean, whole_seconds], ratio=whole_seconds / mean)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        measure_new_processes(Path(directory))
    from mgc_jax import configure_jax

    configure_jax()
    compare_with_published_detector()
    measure_scaling()


if __name__ == "__main__":
    main()

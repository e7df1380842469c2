"""Trains the MhBART that `rewrite` times by default. Plain bart-base would only copy its input."""

import itertools
import json
from pathlib import Path

import mgc_jax
from benchmarks.scheduler import Channel
from mgc_jax.files import get_cache_directory, write_text

_PAIR_COUNT = 200
_SETTINGS = {
    "data.use_test": False,
    "model.difference_scores": False,
    "model.classifier_texts": 8,
    "train.epochs": 0.1,
    "train.min_steps": 40,
}


def train_small_rewriter(channel: Channel[str]) -> None:
    """Sends the directory of a short run on paraLFQA's training split, which is cached."""
    from mgc_jax.artifacts.model_directory import is_finished

    directory = get_cache_directory("benchmarks") / "mhbart"
    if not is_finished(directory):
        channel.send_status("training a small MhBART, once")
        mgc_jax.configure_jax()
        data_path = directory.with_name("pairs.jsonl")
        _write_pairs(data_path)
        mgc_jax.train_model("custom:mhbart", directory, _SETTINGS | {"data.path": data_path})
    channel.send_result(str(directory))


def _write_pairs(path: Path) -> None:
    from mgc_jax.data.parallel_files import load_paralfqa

    pairs = itertools.islice(itertools.batched(load_paralfqa().splits["train"](), 2), _PAIR_COUNT)
    rows = [{"human": human.text, "machine": machine.text} for human, machine in pairs]
    write_text(path, "".join(json.dumps(row) + "\n" for row in rows))

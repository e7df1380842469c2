"""Short MhBART runs with different losses, compared on part of paraLFQA's validation split."""

import argparse
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.bart_methods import initialise_method, train_on_pairs
from benchmarks.measure import print_metrics
from mgc_jax import configure_jax
from mgc_jax.artifacts.prepared_corpus import Corpus, open_corpus, open_tokens
from mgc_jax.evaluation.metrics import SplitMetrics
from mgc_jax.evaluation.rewrites import compute_rewrite_metrics
from mgc_jax.evaluation.scores import compute_auroc
from mgc_jax.jobs.prepare import prepare_corpus
from mgc_jax.recipes import load_config
from mgc_jax.runtime.runtime import Runtime

_CONFIG = "paralfqa:mhbart"
_SHORT_RUN = {"train.epochs": 0.1, "train.min_steps": 0, "train.batch_examples": 2}
_SCORED_COUNT, _REWRITTEN_COUNT = 240, 80  # validation texts, alternately human and machine


def evaluate_loss(settings: Mapping[str, object], corpus: Corpus) -> SplitMetrics:
    """Trains with `settings` in `config.model`, and returns the validation metrics."""
    overrides = {f"model.{name}": value for name, value in settings.items()}
    config = load_config(_CONFIG, {**_SHORT_RUN, **overrides}).config
    method = initialise_method(config.model, Runtime())
    train_tokens, validation_tokens = (
        open_tokens(corpus.directory / name, len(corpus.splits[name].texts))
        for name in ("train", "validation")
    )
    pairs = corpus.splits["train"].metadata.find_pairs()
    with tempfile.TemporaryDirectory() as directory:
        params = train_on_pairs(method, config.train, train_tokens, pairs, Path(directory))

    labels = corpus.splits["validation"].labels
    scored = validation_tokens.select_documents(range(_SCORED_COUNT))
    means = np.array([x.mean() for x in method.generator.predict_copy_log_odds(params, scored)])
    rewritten = validation_tokens.select_documents(range(_REWRITTEN_COUNT))
    rewrite_metrics = compute_rewrite_metrics(
        method.preprocessor.decode_texts(rewritten),
        method.generator.rewrite(params, rewritten),
        labels[:_REWRITTEN_COUNT],
        [(index + 1, index) for index in range(0, _REWRITTEN_COUNT, 2)],
    )
    return {"auroc": compute_auroc(labels[:_SCORED_COUNT], -means), **rewrite_metrics}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+", type=json.loads, help='as in {"separation": 0}')
    arguments = parser.parse_args()
    configure_jax()
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory) / "corpus"
        prepare_corpus(load_config(_CONFIG).config, directory)
        for settings in arguments.settings:
            print_metrics(**settings, **evaluate_loss(settings, open_corpus(directory)))


if __name__ == "__main__":
    main()

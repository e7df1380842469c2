"""Peak memory of MhBART's `paper` preset in the training loop, on pairs of 1,024 tokens.

It covers the steps, a checkpoint and validation.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.bart_methods import initialise_method, train_on_pairs
from benchmarks.measure import get_peak_gigabytes, print_metrics
from mgc_jax import configure_jax
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.recipes import load_config
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2)
    parser.add_argument("--batch", type=int, default=1)
    arguments = parser.parse_args()
    configure_jax()
    overrides = {"train.epochs": 1, "train.batch_examples": arguments.batch}
    config = load_config("paralfqa:mhbart,paper", overrides).config
    method = initialise_method(config.model, Runtime())
    text_count = 2 * arguments.steps * arguments.batch
    shape = text_count, config.model.window_tokens - SPECIAL_TOKEN_COUNT
    tokens = np.random.default_rng(0).integers(5, 50_000, shape)
    documents = TokenizedDocuments.from_sentences(list(tokens), [np.zeros(1)] * text_count)
    pairs = [(index, index + 1) for index in range(0, text_count, 2)]

    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        params = train_on_pairs(method, config.train, documents, pairs, Path(directory))
    method.generator.predict_copy_log_odds(params, documents.select_documents([0]))
    seconds = time.perf_counter() - start
    print_metrics(**vars(arguments), seconds=seconds, peak_gigabytes=get_peak_gigabytes())


if __name__ == "__main__":
    main()

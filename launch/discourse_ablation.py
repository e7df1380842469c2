"""Measures what the discourse codes and the decoder contribute to a finished DTransformer.

    python -m launch.discourse_ablation WORKDIR [--split test] [--without-codes DIR] [--output FILE]

Every interval is a 95% bootstrap interval that resamples a text with its rewrites, and uses the
same resamples for both sides of a difference. It does not cover the variance between seeds.
"""

import argparse
import collections
import dataclasses
import functools
import logging
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgc_jax import UserError, configure_jax
from mgc_jax.artifacts.predictions import has_predictions, read_predictions
from mgc_jax.config.schema import Config
from mgc_jax.data.cleaning import clean_split
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.data.sources import load_raw_corpus
from mgc_jax.evaluation.metrics import resample_sources
from mgc_jax.evaluation.scores import compute_auroc, compute_balanced_threshold, to_logits
from mgc_jax.files import write_json
from mgc_jax.jobs.train import run_training
from mgc_jax.methods.dtransformer.ablation import AblatedLogits, predict_ablations
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.registry import read_model_config
from mgc_jax.runtime.runtime import Runtime


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.4f} ({self.low:.4f} to {self.high:.4f})"


type Row = dict[str, Estimate]  # by column title


def estimate_statistics(
    compute_statistics: Callable[[np.ndarray], Mapping[str, float]], sources: np.ndarray
) -> Row:
    """Bootstraps a function of the text indices."""
    samples = [compute_statistics(indices) for indices in resample_sources(sources)]
    row = {}
    for name, value in compute_statistics(np.arange(len(sources))).items():
        low, high = np.nanpercentile([sample[name] for sample in samples], [2.5, 97.5]).tolist()
        row[name] = Estimate(value, low, high)
    return row


def compare_logits(
    labels: np.ndarray, baseline: np.ndarray, logits: np.ndarray, indices: np.ndarray
) -> dict[str, float]:
    """Each side has its own balanced threshold, so a constant shift costs no accuracy."""
    labels, baseline, logits = labels[indices], baseline[indices], logits[indices]
    statistics = {}
    for name, compute_metric in (("AUROC", compute_auroc), ("accuracy", _compute_accuracy)):
        statistics[name] = compute_metric(labels, logits)
        statistics[f"change in {name}"] = statistics[name] - compute_metric(labels, baseline)
    return statistics | {"mean absolute change in logit": float(np.abs(logits - baseline).mean())}


def compute_variance_shares(logits: AblatedLogits, indices: np.ndarray) -> dict[str, float]:
    """A term's share is its covariance with the logit over the logit's variance.

    The shares of terms that sum to the logit sum to 1. The codes' term is part of the decoder's.
    """
    terms = {"decoder": logits.decoder_alone, "codes": logits.unchanged - logits.removed_codes}
    shares = {}
    for name, term in terms.items():
        covariances = np.cov(logits.unchanged[indices], term[indices])
        shares[name] = float(covariances[0, 1] / covariances[0, 0])
    return shares


def score_ablations(
    workdir: Path, config: Config[Any], split: str, metadata: DocumentMetadata
) -> AblatedLogits:
    corpus = load_raw_corpus(config.data)
    documents = list(clean_split(corpus, split, config.data, collections.Counter()))
    _require_same_texts(DocumentMetadata.from_documents(documents), metadata, workdir)
    method = DTransformerMethod.load(workdir, config, Runtime(config.scoring_precision))
    tokenized = method.preprocessor.tokenize_texts([document.text for document in documents])
    return predict_ablations(method, tokenized)


def train_without_codes(config: Config[Any], workdir: Path) -> None:
    """Repeats the run with only `model.codes` changed, or finds that run finished."""
    try:
        model = dataclasses.replace(config.model, codes="none")
    except ValueError as error:
        raise UserError(f"--without-codes cannot repeat this run: {error}.") from None
    data = dataclasses.replace(config.data, prepared="")  # a prepared corpus is tied to its codes
    run_training(dataclasses.replace(config, model=model, data=data), workdir)


def run_ablations(workdir: Path, split: str, no_codes_workdir: Path | None) -> dict[str, Row]:
    """Returns a row for each variant of the model, then the row "variance share"."""
    config = read_model_config(workdir)
    if config.method != "dtransformer" or config.model.codes != "tagged":
        raise UserError(f"{workdir} is not a :dtransformer run with config.model.codes=tagged.")
    if not has_predictions(workdir, split):
        raise UserError(f"{workdir} did not score its {split} split. Pass another --split.")
    metadata = read_predictions(workdir, split).metadata
    logits = score_ablations(workdir, config, split, metadata)
    variants = {
        "unchanged": logits.unchanged,
        "codes shuffled": logits.shuffled_codes,
        "codes removed": logits.removed_codes,
        "decoder removed": logits.without_decoder,
        "decoder alone": logits.decoder_alone,
    }
    if no_codes_workdir:
        train_without_codes(config, no_codes_workdir)
        predictions = read_predictions(no_codes_workdir, split)
        _require_same_texts(predictions.metadata, metadata, workdir)
        variants["trained without codes"] = to_logits(predictions.scores)
    statistics = {
        name: functools.partial(compare_logits, metadata.label, logits.unchanged, variant_logits)
        for name, variant_logits in variants.items()
    }
    statistics["variance share"] = functools.partial(compute_variance_shares, logits)
    return {name: estimate_statistics(x, metadata.source) for name, x in statistics.items()}


def format_report(rows: Mapping[str, Row]) -> str:
    """Returns a Markdown table of the variants, and the variance shares."""
    columns = list(rows["unchanged"])
    table = [["", *columns], ["---"] * (len(columns) + 1)]
    table += [[name, *map(str, x.values())] for name, x in rows.items() if name != "variance share"]
    lines = [f"| {' | '.join(cells)} |" for cells in table]
    shares = [f"{name} {estimate}" for name, estimate in rows["variance share"].items()]
    return "\n".join([*lines, "", f"Share of the logit's variance: {'; '.join(shares)}."])


def _compute_accuracy(labels: np.ndarray, logits: np.ndarray) -> float:
    return float(((logits > compute_balanced_threshold(labels, logits)) == labels).mean())


def _require_same_texts(actual: DocumentMetadata, expected: DocumentMetadata, run: Path) -> None:
    """Compares word counts rather than ids, which can contain the path of a corpus that moved."""
    if not np.array_equal([actual.label, actual.words], [expected.label, expected.words]):
        raise UserError(f"The corpus has changed since the run in {run}. Restore it.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("workdir", type=Path, help="a finished :dtransformer run")
    parser.add_argument("--split", choices=["validation", "test"], default="validation")
    parser.add_argument(
        "--without-codes", type=Path, metavar="DIR", help="also train the run without codes here"
    )
    parser.add_argument("--output", type=Path, metavar="FILE", help="the figures as JSON")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mgc_jax").setLevel(logging.INFO)
    try:
        configure_jax()
        rows = run_ablations(arguments.workdir, arguments.split, arguments.without_codes)
    except UserError as error:
        sys.exit(str(error))
    print(format_report(rows))
    if arguments.output:
        figures = {name: {k: x._asdict() for k, x in row.items()} for name, row in rows.items()}
        write_json(arguments.output, {"split": arguments.split, "figures": figures})


if __name__ == "__main__":
    main()

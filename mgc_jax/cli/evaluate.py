"""Measure models, or other tools' scores, on labelled or paired files."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.cli import arguments as shared
from mgc_jax.cli.terminal import print_audit, print_metrics, print_table
from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.detector import Detector
    from mgc_jax.evaluation.raid import RaidMetrics
    from mgc_jax.jobs.evaluate import Evaluation
    from mgc_jax.jobs.model_scores import RawTextModel

_SLICE_COLUMNS = {
    "accuracy": "accuracy",
    "auroc": "AUROC",
    "true_positive_rate": "machine flagged",
    "false_positive_rate": "human flagged",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_input_arguments(parser)
    parser.add_argument("--label-column", metavar="NAME", help="in tables; default: label")
    parser.add_argument(
        "--human-label", metavar="VALUE", help="the label of human texts; any other means machine"
    )
    parser.add_argument(
        "--slice-column",
        action="append",
        default=[],
        metavar="NAME",
        help="also report the metrics for each value of this column; repeatable",
    )
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help=shared.MODEL_HELP + "; repeat it to compare several",
    )
    shared.add_method_file_argument(parser)
    for option, description in (
        ("--scores", "another tool's results: a table of id and score, where higher means machine"),
        ("--inverted-scores", "the same, where lower means machine, as with Binoculars"),
    ):
        parser.add_argument(
            option, action="append", default=[], type=Path, metavar="FILE", help=description
        )
    parser.add_argument(
        "--output", type=Path, metavar="DIR", help="a new directory for metrics, scores and plots"
    )
    shared.add_scoring_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.data.benchmark_tables import BenchmarkOptions, read_benchmark
    from mgc_jax.evaluation.external_scores import ScoreFile
    from mgc_jax.files import require_empty_directory
    from mgc_jax.jobs.evaluate import evaluate_models

    if arguments.output:
        require_empty_directory(arguments.output, "--output")
    score_files = [ScoreFile(path) for path in arguments.scores]
    score_files += [ScoreFile(path, is_inverted=True) for path in arguments.inverted_scores]
    names = [*arguments.model, *(str(file.path) for file in score_files)]
    if len(set(names)) < len(names):
        raise UserError("A --model or --scores is given twice. Name each once.")
    options = BenchmarkOptions(
        arguments.label_column, arguments.human_label, arguments.slice_column
    )
    benchmark = read_benchmark(arguments.paths, shared.get_columns(arguments), options)
    models = _load_models(arguments) if arguments.model or not score_files else []
    evaluation = evaluate_models(benchmark, models, score_files, arguments.fpr)
    _print_evaluation(evaluation)
    if arguments.output:
        evaluation.write_directory(arguments.output)


def _load_models(arguments: argparse.Namespace) -> list["Detector | RawTextModel"]:
    """Loads them all before any scoring, so that an invalid name fails early."""
    shared.initialise_runtime(arguments)
    from mgc_jax.jobs.model_scores import load_model

    return [load_model(name, arguments.precision) for name in arguments.model or [None]]


def _print_evaluation(evaluation: "Evaluation") -> None:
    models = evaluation.metrics
    print_metrics("Metrics, with 95% intervals", {name: x["test"] for name, x in models.items()})
    if verdicts := {name: x["verdicts"] for name, x in models.items() if x.get("verdicts")}:
        print_metrics("Verdicts, where an abstention is no flag", verdicts)
    for name, model in models.items():
        rows = []
        for slice_name, metrics in model["slices"].items():
            cells = [f"{metrics[key]:.3f}" if key in metrics else "" for key in _SLICE_COLUMNS]
            rows.append([slice_name, str(metrics["texts"]), *cells])
        print_table(f"Slices: {name}", ["", "texts", *_SLICE_COLUMNS.values()], rows)
    if raid := {
        name: _flatten_raid_metrics(x["raid"]) for name, x in models.items() if "raid" in x
    }:
        print_metrics("RAID: machine texts flagged, at 5% of each domain's human texts", raid)
    print_audit(evaluation.audit)


def _flatten_raid_metrics(metrics: "RaidMetrics") -> dict[str, float]:
    rows = {"all": metrics["accuracy"]}
    for column, rates in (
        ("domain", metrics["by_domain"]),
        ("attack", metrics["by_attack"]),
        ("model", metrics["by_model"]),
    ):
        rows |= {f"{column}: {value}": rate for value, rate in rates.items()}
    return rows

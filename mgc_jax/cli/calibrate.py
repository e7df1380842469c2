"""Make a copy of a model whose false-positive rate holds for your own human writers."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mgc_jax.cli import arguments as shared
from mgc_jax.cli.terminal import print_line

_MAX_NAMED_PATHS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_input_arguments(parser)
    description = "a new model directory"
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help=description)
    parser.add_argument("--model", metavar="DIR", help=shared.MODEL_HELP)
    shared.add_method_file_argument(parser)
    description = "who wrote the texts, for reports to name; default: the files' names"
    parser.add_argument("--population", metavar="TEXT", help=description)
    shared.add_scoring_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from mgc_jax.files import require_empty_directory
    from mgc_jax.readers.document_stream import DocumentStream

    require_empty_directory(arguments.output, "--output")
    stream = DocumentStream(arguments.paths, shared.get_columns(arguments))
    documents = list(stream.iter_human_documents())
    errors = [document.error for document in documents if document.error]
    for error in errors:
        print_line(f"Left out: {error}", to_stderr=True)
    readable = [document for document in documents if not document.error]

    shared.initialise_runtime(arguments)
    from mgc_jax.detector import Detector

    population = arguments.population or _describe_paths(arguments.paths)
    detector = Detector.load(arguments.model, arguments.precision)
    detector = detector.calibrate_on_documents(readable, population, arguments.fpr)
    detector.save(arguments.output)
    text_count = detector.calibration.text_count
    print(
        f"Calibrated on {text_count:,} texts. {len(readable) - text_count:,} more are duplicates "
        "or training texts, or would get no verdict."
    )
    print_line(f"Use it with --model {arguments.output}")
    return 1 if errors else 0


def _describe_paths(paths: Sequence[Path]) -> str:
    names = list(dict.fromkeys(path.resolve().name for path in paths))
    remaining_count = len(names) - _MAX_NAMED_PATHS
    suffix = f" and {remaining_count} more" if remaining_count > 0 else ""
    return ", ".join(names[:_MAX_NAMED_PATHS]) + suffix

"""Export a detector to ONNX, or a trained MhBART's BART for transformers."""

import argparse
import importlib.util
from pathlib import Path

from mgc_jax.cli.arguments import REWRITER_HELP, add_method_file_argument, initialise_runtime
from mgc_jax.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("transformers", "onnx"),
        default="transformers",
        help="transformers (the default) exports a rewriter, and onnx a detector",
    )
    description = f"{REWRITER_HELP}; for onnx, a :roberta one, by default the shipped detector"
    parser.add_argument("--model", metavar="DIR", help=description)
    parser.add_argument("--output", type=Path, required=True, metavar="DIR", help="a new directory")
    add_method_file_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.files import require_empty_directory

    require_empty_directory(arguments.output, "--output")
    if arguments.format == "onnx":
        _export_detector(arguments)
    else:
        _export_rewriter(arguments)


def _export_detector(arguments: argparse.Namespace) -> None:
    for name in ("onnx", "onnxruntime"):
        if importlib.util.find_spec(name) is None:
            raise UserError(
                f"--format onnx needs the package {name}. Install the `onnx` extra, "
                "on Python 3.12 to 3.14."
            )
    initialise_runtime(arguments)
    from mgc_jax.detector import Detector
    from mgc_jax.exporting.directory import export_onnx

    difference = export_onnx(Detector.load(arguments.model), arguments.output)
    print(f"Wrote {arguments.output}. Its token logits are within {difference:.1g} of JAX's.")


def _export_rewriter(arguments: argparse.Namespace) -> None:
    if arguments.model is None:
        raise UserError(
            f"--model is missing. Pass {REWRITER_HELP}, or --format onnx to export a detector."
        )
    initialise_runtime(arguments)
    from mgc_jax.rewriter import Rewriter

    Rewriter.load(arguments.model).export(arguments.output)

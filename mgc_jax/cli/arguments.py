"""The options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.readers.documents import Columns

MODEL_HELP = "a model directory, or a published detector's Hub name; default: the shipped one"
REWRITER_HELP = "an :mhbart model directory"


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    description = "files, directories, ZIP archives, or - for standard input"
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=description)
    parser.add_argument("--text-column", metavar="NAME", help="in tables; default: text")
    parser.add_argument("--id-column", metavar="NAME", help="in tables; default: id")


def add_scoring_arguments(parser: argparse.ArgumentParser) -> None:
    description = "the fraction of human texts that may be flagged; default: 0.01"
    parser.add_argument("--fpr", type=float, default=0.01, help=description)
    add_precision_argument(parser)


def add_precision_argument(parser: argparse.ArgumentParser) -> None:
    description = "bfloat16 can be faster on large jobs, and moves scores slightly"
    parser.add_argument(
        "--precision", choices=("float32", "bfloat16"), default="float32", help=description
    )


def add_full_depth_argument(parser: argparse.ArgumentParser) -> None:
    description = "run every layer on every window; slower"
    parser.add_argument("--full-depth", action="store_true", help=description)


def add_method_file_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--method-file",
        dest="method_files",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a Python file that registers the model's method, and is executed; repeatable",
    )


def get_columns(arguments: argparse.Namespace) -> "Columns":
    from mgc_jax.readers.documents import Columns

    return Columns(arguments.text_column, arguments.id_column)


def initialise_runtime(arguments: argparse.Namespace) -> None:
    """Configures JAX, and executes each --method-file. It precedes the loading of any model."""
    from mgc_jax.config.config_file import ConfigFile
    from mgc_jax.runtime.platform import configure_jax

    configure_jax()
    for path in getattr(arguments, "method_files", ()):
        if not path.is_file():
            raise UserError(f"--method-file {path} is not a file. Check the path.")
        ConfigFile(path, "").execute()

"""Parses the command line, and converts a `UserError` to one message and exit status 2."""

import argparse
import atexit
import contextlib
import gc
import logging
import sys
from collections.abc import Iterator, Sequence

from mgc_jax import __version__
from mgc_jax.cli import (
    calibrate,
    detect,
    evaluate,
    export,
    paraphrase,
    raid,
    rewrite,
    serve,
    stats,
    tag,
    train,
)
from mgc_jax.cli.streams import OutputClosedError, guard_standard_error, guard_standard_output
from mgc_jax.cli.terminal import escape_control_characters
from mgc_jax.errors import UserError

_COMMANDS = {
    "detect": detect,
    "serve": serve,
    "calibrate": calibrate,
    "train": train,
    "evaluate": evaluate,
    "raid": raid,
    "tag": tag,
    "rewrite": rewrite,
    "export": export,
    "paraphrase": paraphrase,
    "stats": stats,
}


def run_console(argv: Sequence[str] | None = None) -> int:
    """Runs `main` in a process of its own, with garbage collection tuned for start-up."""
    # Collecting among the large libraries' objects, on import and at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    return main(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, by default that of `sys.argv`, and returns its exit status."""
    arguments = _parse_arguments(argv)
    with guard_standard_error(), _log_to_standard_error():
        try:
            with guard_standard_output(_has_file_output(arguments)):
                return int(_COMMANDS[arguments.command].run(arguments) or 0)
        except OutputClosedError:
            return 0
        except (UserError, OSError) as error:
            print(f"mgc: {escape_control_characters(_format_error(error))}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 130


def _parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="mgc", description="Detects machine-written and machine-rewritten documents."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        description = module.__doc__
        module.add_arguments(
            commands.add_parser(name, help=description, description=description, allow_abbrev=False)
        )
    arguments, overrides = parser.parse_known_args(argv)
    arguments.overrides = overrides
    if overrides and arguments.command != "train":
        parser.error(f"unrecognized arguments: {' '.join(overrides)}")
    return arguments


def _has_file_output(arguments: argparse.Namespace) -> bool:
    paths = [getattr(arguments, name, None) for name in ("output", "report")]
    return arguments.command == "train" or any(path and str(path) != "-" for path in paths)


def _format_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"Cannot access {error.filename}: {error.strerror}."
    return str(error)


@contextlib.contextmanager
def _log_to_standard_error() -> Iterator[None]:
    logger, handler = logging.getLogger("mgc_jax"), logging.StreamHandler()
    level, propagate = logger.level, logger.propagate
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logger.propagate = False  # Orbax gives the root logger a handler of its own
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate

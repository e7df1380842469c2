"""Rewrite texts in a human style with a trained MhBART, and show what changed."""

import argparse
from pathlib import Path

from mgc_jax.cli import arguments as shared
from mgc_jax.cli.terminal import print_changes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_input_arguments(parser)
    add = parser.add_argument
    add("--model", type=Path, required=True, metavar="DIR", help=shared.REWRITER_HELP)
    shared.add_method_file_argument(parser)
    add("--beams", type=int, default=1, help="default: 1, greedy decoding")
    add("--output", type=Path, metavar="FILE", help="JSON Lines with id and text; it resumes")
    add("--overwrite", action="store_true", help="replace another job's output")


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.jobs.row_formats import require_json_lines_path
    from mgc_jax.readers.documents import read_documents

    if output := arguments.output:
        require_json_lines_path(output)
    ignored = [output] if output else []
    documents = list(read_documents(arguments.paths, shared.get_columns(arguments), ignored))

    shared.initialise_runtime(arguments)
    from mgc_jax.jobs.rewrite import RewritingJob
    from mgc_jax.text.normalise import normalise

    job = RewritingJob(arguments.model, documents, arguments.beams)
    if output:
        job.write_rewrites(output, arguments.overwrite)
        return
    for chunk in job.iter_rewrites():
        for document, text in chunk:
            print_changes(document.id, normalise(document.text), text)

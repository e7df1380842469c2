"""Score RAID's test table, and write the predictions.json that its leaderboard takes."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.cli import arguments as shared
from mgc_jax.cli.terminal import print_line
from mgc_jax.errors import UserError

if TYPE_CHECKING:
    from mgc_jax.text.records import Document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    description = "a table with the columns id and generation, such as RAID's test.csv"
    parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help=description)
    parser.add_argument(
        "--output", type=Path, required=True, metavar="FILE.json", help="a new file"
    )
    parser.add_argument("--model", metavar="DIR", help=shared.MODEL_HELP)
    shared.add_method_file_argument(parser)
    shared.add_precision_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    from mgc_jax.files import require_parent_directory, write_json

    require_parent_directory(arguments.output)
    if arguments.output.exists():
        raise UserError(f"{arguments.output} exists. Delete it, or pass another --output.")
    documents = _read_documents(arguments.paths)
    shared.initialise_runtime(arguments)
    from mgc_jax.detector import Detector
    from mgc_jax.jobs.model_scores import score_prose

    scores = score_prose(Detector.load(arguments.model, arguments.precision), documents).scores
    rows = zip(documents, scores.tolist(), strict=True)
    write_json(arguments.output, [{"id": document.id, "score": score} for document, score in rows])
    print_line(f"Wrote {len(documents):,} scores to {arguments.output}.")


def _read_documents(paths: Sequence[Path]) -> list["Document"]:
    """Reads every row before any is scored. RAID joins the scores to its labels by id."""
    from mgc_jax.data.benchmark_tables import RAID_TEXT_COLUMN
    from mgc_jax.readers.documents import Columns, read_documents

    documents: dict[str, Document] = {}
    for document in read_documents(paths, Columns(RAID_TEXT_COLUMN, "id")):
        if not document.is_table_row:
            raise UserError(f"{document.source} is not a table. Pass RAID's test.csv.")
        if (first := documents.setdefault(document.id, document)) is not document:
            raise UserError(
                f"{document.source_location} has the id {document.id!r}, as does "
                f"{first.source_location}. Keep one of them."
            )
    return list(documents.values())

"""The class list as a CSV file for a spreadsheet."""

from collections.abc import Iterable

from mgc_jax.jobs.row_formats import Cell, format_csv_lines
from mgc_jax.report import labels
from mgc_jax.report.page import DocumentView

_HEADER = (
    *("document", "result", "machine share", "words", "warnings", "not scored"),
    *("verdict", "score", "p_value", "reason"),
)


def format_class_list(documents: Iterable[DocumentView]) -> bytes:
    """Starts with a byte order mark, without which Excel garbles accented names."""
    lines = format_csv_lines([_HEADER, *map(_build_row, documents)])
    return lines.encode("utf-8-sig", errors="backslashreplace")


def _build_row(document: DocumentView) -> list[Cell]:
    result = document.result
    return [
        result.id,
        labels.OUTCOME_LABELS[document.outcome],
        labels.format_machine_share(result),
        result.words,
        " ".join(result.warnings),
        labels.describe_exclusions(result.excluded),
        result.verdict,
        result.score,
        result.p_value,
        result.reason,
    ]

"""Serialises detection results."""

import contextlib
import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from mgc_jax.jobs.kept_columns import RESULT_FIELDS, get_output_name, to_csv_cell, to_json_value
from mgc_jax.jobs.resumable_writer import ResumableWriter, open_resumable_writer
from mgc_jax.jobs.row_formats import Cell, format_csv_lines, format_json_lines
from mgc_jax.results import Analysis


class ResultFormat(Protocol):
    def format_lines(self, analyses: Sequence[Analysis]) -> str:
        """Returns what the writer appends for `analyses`."""

    def open_writer(
        self, path: Path, job_id: str, overwrite: bool
    ) -> contextlib.AbstractContextManager[ResumableWriter]: ...


@dataclasses.dataclass(frozen=True)
class JsonLinesFormat:
    with_sentences: bool = False

    def format_lines(self, analyses: Sequence[Analysis]) -> str:
        return format_json_lines(map(self._build_row, analyses))

    def open_writer(
        self, path: Path, job_id: str, overwrite: bool
    ) -> contextlib.AbstractContextManager[ResumableWriter]:
        return open_resumable_writer(path, job_id, overwrite=overwrite)

    def _build_row(self, analysis: Analysis) -> dict[str, object]:
        row = build_result_row(analysis, self.with_sentences)
        for name, value in (analysis.document.cells or {}).items():
            row[get_output_name(name)] = to_json_value(value)
        return row


@dataclasses.dataclass(frozen=True)
class CsvFormat:
    kept_columns: Sequence[str] = ()  # their names in the input

    @property
    def header(self) -> str:
        result_names = ",".join(RESULT_FIELDS)
        if not self.kept_columns:
            return f"{result_names}\r\n"
        return f"{result_names},{format_csv_lines([map(get_output_name, self.kept_columns)])}"

    def format_lines(self, analyses: Sequence[Analysis]) -> str:
        return format_csv_lines(map(self._build_row, analyses))

    def open_writer(
        self, path: Path, job_id: str, overwrite: bool
    ) -> contextlib.AbstractContextManager[ResumableWriter]:
        return open_resumable_writer(path, job_id, self.header, overwrite)

    def _build_row(self, analysis: Analysis) -> Iterable[Cell]:
        result, kept_cells = analysis.result, analysis.document.cells or {}
        cells = vars(result) | {
            # A spreadsheet would read "1-12" as a date.
            "spans": "; ".join(f"{span.start} to {span.end}" for span in result.spans),
            "excluded": "; ".join(f"{item.kind}: {item.word_count}" for item in result.excluded),
            "warnings": " ".join(result.warnings),
        }
        return [*cells.values(), *(to_csv_cell(kept_cells.get(x)) for x in self.kept_columns)]


def build_result_row(analysis: Analysis, with_sentences: bool) -> dict[str, object]:
    """Returns the result as `dataclasses.asdict` does, in a fraction of its time."""
    result = analysis.result
    row = vars(result) | {
        "spans": [vars(span) for span in result.spans],
        "excluded": [vars(exclusion) for exclusion in result.excluded],
    }
    if with_sentences:
        row["sentences"] = [vars(sentence) for sentence in analysis.sentences]
    return row

"""Serialises rows as JSON Lines or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from mgc_jax.errors import UserError
from mgc_jax.files import require_parent_directory

type Cell = str | int | float | None

_FORMULA = re.compile(r"(?!-[\d.]*\Z)\s*[=+\-@＝＋－＠]|[\t\r]")  # excludes negative numbers


def format_json_lines(rows: Iterable[Mapping[str, object]]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def escape_formula(cell: Cell) -> Cell:
    """Prefixes an apostrophe to a cell that a spreadsheet would evaluate."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def format_csv_lines(rows: Iterable[Iterable[Cell]]) -> str:
    text = io.StringIO()
    # All text is quoted, or a spreadsheet that splits at semicolons could find a formula inside it.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def require_json_lines_path(path: Path) -> None:
    if path.suffix.lower() != ".jsonl":
        raise UserError(f"The output is JSON Lines. Pass --output {path.stem}.jsonl.")
    require_parent_directory(path)

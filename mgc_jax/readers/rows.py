"""Table rows and column names, independent of the file format."""

import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, SupportsIndex

from mgc_jax.errors import UserError

type Row = dict[str, object]  # keyed by `normalise_column_name`
# A row's number, and its cells or an error whose message continues "row 3 ..."
type NumberedRows = Iterator[tuple[str, Row | UserError]]

PAIR_COLUMNS = ("human", "machine")
METADATA_COLUMNS = (
    "id", "label", "group", "pair_id", "domain", "generator", "genre", "task", "population",
    "true_rewrite",
)  # fmt: skip


class TableRequest(NamedTuple):
    """Normalised names of the columns to read."""

    expected_columns: Sequence[str]  # the header has at least one of them
    optional_columns: Sequence[str] = METADATA_COLUMNS
    keep_columns: bool = False  # every row is a `KeptRow`

    @property
    def all_columns(self) -> set[str]:
        return {*self.expected_columns, *self.optional_columns}


class KeptRow(dict[str, object]):
    """A row that also has all of its `cells`, under their original names."""

    def __init__(self, row: Row, cells: Mapping[str, object]) -> None:
        super().__init__(row)
        self.cells = cells


class Table(NamedTuple):
    rows: NumberedRows
    warnings: tuple[str, ...] = ()


def normalise_column_name(name: object) -> str:
    text = "" if name is None else str(name)
    return " ".join(text[:500].lstrip("\ufeff").split()).lower()


def make_unique_names(header: Iterable[object]) -> list[str]:
    """Names an unnamed third column `column_3`, and a second `url` column `url_2`."""
    names = [str(x) if is_filled(x) else f"column_{i}" for i, x in enumerate(header, 1)]
    taken_names, counts = set(names), collections.Counter[str]()
    for index, name in enumerate(names):
        counts[name] += 1
        if counts[name] > 1:
            while f"{name}_{counts[name]}" in taken_names:
                counts[name] += 1
            names[index] = f"{name}_{counts[name]}"
            taken_names.add(names[index])
    return names


def get_cell(row: Row, name: str) -> str:
    """Returns the cell as stripped text, which is empty if the cell is missing."""
    value = row.get(name)
    # Workbooks store every number as a float, and pandas does so in a column with missing values.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, float) and math.isnan(value):
        value = None
    return "" if value is None else str(value).strip()


def is_filled(value: object) -> bool:
    return value is not None and bool(str(value).strip())


def get_class_label(value: object, class_names: Sequence[str]) -> str | None:
    """Returns the label of the class index `value`, in a data set that names its classes.

    Of two classes, one that is named human or machine determines the other.
    """
    index = value.__index__() if isinstance(value, SupportsIndex) else -1
    if not 0 <= index < len(class_names):
        return None
    names = [name.strip().lower().removeprefix("label_") for name in class_names]
    if len(names) == 2 and names[index] not in PAIR_COLUMNS and names[1 - index] in PAIR_COLUMNS:
        return "machine" if names[1 - index] == "human" else "human"
    return names[index]

"""The stored format of the detector corpus: one xz-compressed JSON Lines file per split."""

import json
import lzma
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mgc_jax.errors import UserError

SPLIT_NAMES = ("train", "validation", "test", "calibration")
_XZ_PRESET = 1  # the default, 6, is several times slower


class Row(NamedTuple):
    text: str
    label: int
    source: str
    domain: str
    genre: str
    generator: str | None  # None for a human text
    task: str  # "human", "generate", "continue", "rewrite" or "humanise"
    group: str  # within a source, shared by a human text and its machine versions


def get_rows_path(directory: Path, name: str) -> Path:
    return directory / f"{name}.jsonl.xz"


def read_rows(path: Path) -> Iterator[Row]:
    row_count = 0
    try:
        with lzma.open(path) as lines:
            for line in lines:
                fields = json.loads(line)
                yield Row(*(fields[name] for name in Row._fields))
                row_count += 1
    except (OSError, EOFError, lzma.LZMAError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"Cannot read line {row_count + 1} of {path} ({type(error).__name__}: {error}). "
            f"Expected xz-compressed JSON Lines with the fields {', '.join(Row._fields)}. "
            "Restore the file or, if it is in the cache, delete its directory to rebuild it."
        ) from None


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    with lzma.open(path, "wb", preset=_XZ_PRESET) as output:
        output.writelines(json.dumps(row._asdict()).encode() + b"\n" for row in rows)

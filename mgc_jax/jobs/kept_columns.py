"""The names and values that `--keep-columns` adds to a result row."""

import base64
import dataclasses
import functools
import json
import math
import re

from mgc_jax.jobs.row_formats import Cell
from mgc_jax.results import Result
from mgc_jax.text.characters import escape_surrogates

RESULT_FIELDS = tuple(field.name for field in dataclasses.fields(Result))
_PREFIX = "input_"
# A name that already has the prefix gets another, so that no two inputs share an output name.
# SQL engines and this package's readers ignore case and surrounding spaces.
_RESERVED_NAME = re.compile(rf"(?i)(?:{_PREFIX})*\s*(?:{'|'.join(RESULT_FIELDS)}|sentences)\s*")


@functools.lru_cache(maxsize=4096)
def get_output_name(name: str) -> str:
    """Returns the name of an input column in the output: `input_score` for `score`."""
    name = escape_surrogates(name)
    return _PREFIX + name if _RESERVED_NAME.fullmatch(name) else name


def to_json_value(value: object) -> object:
    """Returns `value` with bytes as Base64, times and decimals as text, and NaN as None."""
    if value is None or isinstance(value, str | int):
        return value
    return json.loads(json.dumps(value, default=_format_scalar), parse_constant=lambda _: None)


def to_text(value: object) -> str | None:
    """Returns a string as it is, and any other value as JSON."""
    value = to_json_value(value)
    if value is None:
        return None
    return escape_surrogates(
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )


def to_csv_cell(value: object) -> Cell:
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return value
    return to_text(value)


def _format_scalar(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)

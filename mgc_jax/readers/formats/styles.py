"""What the formats' style systems share: the names of standard styles, and units of length."""

import functools
import re
from collections.abc import Iterable

from mgc_jax.text.blocks import BlockKind

_NAME_PATTERNS: dict[BlockKind, str] = {
    "heading": r"heading\d*|(sub)?title|caption|(toc|contents|bibliography)heading",
    "quotation": r"(intense|block)?quot(e|ation)s?|blocktext",
    "footnote": r"(foot|end)note(s|text)?",
    "references": r"(endnote)?bibliography\d?|references?|workscited|cslentry|cslbibbody",
    "code": r"(html)?preformatted(text)?|(source)?code|verbatim",
    "front_matter": r"(toc|contents)\d?|author|date",
}
_POINTS_PER_UNIT = {"pt": 1.0, "px": 0.75, "in": 72.0, "cm": 72 / 2.54, "mm": 72 / 25.4, "pc": 12.0}
_LENGTH = re.compile(r"([-+]?\d{0,9}\.?\d{1,20})([a-z%]*)")


def get_style_kind(names: Iterable[str]) -> BlockKind | None:
    """Returns the kind of the first standard style in `names`."""
    return next(filter(None, map(_match_style_name, names)), None)


@functools.lru_cache(maxsize=1024)
def _match_style_name(name: str) -> BlockKind | None:
    # ODF encodes a space as _20_. Word's and LibreOffice's HTML add a prefix or a suffix.
    key = re.sub(r"_20_|[\s_-]|^mso|^sd|western$|cxsp\w+$", "", name.lower())
    for kind, pattern in _NAME_PATTERNS.items():
        if re.fullmatch(pattern, key):
            return kind
    return None


def parse_length(value: str | None, default_unit: float = 1.0, em: float = 12.0) -> float | None:
    """Returns `value` in points. A bare number counts `default_unit` points, and 100% is `em`."""
    match = _LENGTH.fullmatch((value or "").strip())
    if match is None:
        return None
    units = _POINTS_PER_UNIT | {"": default_unit, "em": em, "%": em / 100, "rem": 12.0, "vw": 9.0}
    return float(match[1]) * units[match[2]] if match[2] in units else None


def get_block_indent(left_indent: float, first_line_indent: float) -> float:
    """Returns the indent that all lines of a paragraph have. A hanging indent counts as none."""
    return left_indent if first_line_indent >= 0 else 0.0

"""A document's structure: the blocks that readers find, and the prose selected from them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

ExclusionKind = Literal[
    "references", "quotation", "template", "front_matter", "footnote", "code", "hidden"
]
BlockKind = Literal[
    "paragraph", "heading", "table", "references", "quotation", "front_matter", "footnote",
    "code", "hidden",
]  # fmt: skip


class Block(NamedTuple):
    """The characters `text[start:end]` of a document, with the kind that its markup declares."""

    start: int
    end: int
    kind: BlockKind


class ExcludedRange(NamedTuple):
    """The characters `text[start:end]` of a document, which are not scored."""

    start: int
    end: int
    kind: ExclusionKind


def get_hidden_ranges(blocks: Iterable[Block]) -> list[ExcludedRange]:
    return [ExcludedRange(start, end, kind) for start, end, kind in blocks if kind == "hidden"]

"""Renders the generated tables of a page in docs/."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from mgc_jax.files import write_text

type TableRenderers = Mapping[str, Callable[[], str]]  # by the name in the opening marker
_MARKED_REGION = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def render_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def render_page(path: Path, renderers: TableRenderers) -> str:
    """Returns the page with a new table between each `<!-- NAME -->` and `<!-- end -->`."""
    return _MARKED_REGION.sub(
        lambda match: match[1] + renderers[match[2]]() + match[3], path.read_text("utf-8")
    )


def write_page(path: Path, renderers: TableRenderers) -> None:
    write_text(path, render_page(path, renderers))

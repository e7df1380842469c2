"""Terminal output. Users' text is printed literally, without markup or control codes."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mgc_jax.evaluation.audit import Audit

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REDIRECTED_WIDTH = 200


def escape_control_characters(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_line(text: str, to_stderr: bool = False) -> None:
    print(escape_control_characters(text), file=sys.stderr if to_stderr else sys.stdout)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(Text(escape_control_characters(name)), overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _REDIRECTED_WIDTH)
    if title:
        console.print(Text(escape_control_characters(title), "bold"))
    console.print(table)


def print_metrics(title: str, columns: Mapping[str, Mapping[str, object]]) -> None:
    """Prints one row per metric, with its confidence interval if it has one."""
    names = dict.fromkeys(name for metrics in columns.values() for name in metrics)
    rows = [
        [name, *(_format_metric(metrics, name) for metrics in columns.values())]
        for name in names
        if not name.endswith("_interval")
    ]
    print_table(title, ["", *columns], rows)


def _format_metric(metrics: Mapping[str, object], name: str) -> str:
    value, interval = metrics.get(name, ""), metrics.get(f"{name}_interval")
    text = f"{value:.3f}" if isinstance(value, float) else str(value)
    if isinstance(interval, Sequence):
        text += " ({:.3f} to {:.3f})".format(*interval)
    return text


def print_audit(audit: "Audit") -> None:
    if not audit:
        print("There are too few texts for the shortcut audit.")
        return
    columns = {}
    for variant, result in audit.items():
        cells = {
            name: "{accuracy:.3f} / {auroc:.3f}".format(**metrics)
            for name, metrics in result["shortcuts"].items()
        }
        cells["top format features"] = "; ".join(
            "{} in {human:.0%} of human and {machine:.0%} of machine texts".format(name, **rates)
            for name, rates in result["marks"].items()
        )
        columns[variant] = cells
    print_metrics("Shortcut audit: accuracy / AUROC without reading the words", columns)


def print_changes(title: str, old: str, new: str) -> None:
    """Prints a word diff with [-removed-] and {+added+} words, in colour on a terminal."""
    from rapidfuzz.distance import Levenshtein
    from rich.console import Console
    from rich.text import Text

    before, after = (escape_control_characters(text).split() for text in (old, new))
    parts = []
    for edit in Levenshtein.opcodes(before, after):
        removed = " ".join(before[edit.src_start : edit.src_end])
        added = " ".join(after[edit.dest_start : edit.dest_end])
        if edit.tag == "equal":
            parts.append(Text(added))
            continue
        if removed:
            parts.append(Text(f"[-{removed}-]", "red"))
        if added:
            parts.append(Text(f"{{+{added}+}}", "green"))
    heading = escape_control_characters(title) + (" (unchanged)" if before == after else "")
    Console().print(Text(heading, "bold"), Text(" ").join(parts), Text(), sep="\n")

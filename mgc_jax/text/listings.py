"""Source code and tables of figures."""

import itertools
import re
from collections.abc import Sequence

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.forms import count_words, has_sentence_end, is_prose, is_sentence
from mgc_jax.text.layout import Segment

_STATEMENT = re.compile(
    r"""(?x)
    (?:def|class|function|func|fn)\s+\w+\s*[(:{<]
    | import\s+[\w.]+(?:\s+as\s+\w+)?;?$ | from\s+[\w.]+\s+import\s | \#include\s*[<"]
    | (?:(?:const|let|var|int|float|double)\s+)?[\w.\[\]]+(?:,\ \w+)*\s*[-+*/:]?=\s*\S
    | [\w.]+\(.*\);?$ | [{}()\[\];,\s]+$ | .*[{]$ | .*\w[(\[=].*;$ | >>>\s | \$\ \w
    | (?:SELECT|FROM|WHERE|GROUP\ BY|ORDER\ BY|INSERT\ INTO|CREATE\ TABLE)\s.*[a-z*]
    """
)
# These are also English, so they count only next to a statement.
_AMBIGUOUS_STATEMENT = re.compile(
    r"(?:if|elif|else|for|while|try|except|with)\b.*:$|(?:return|break|continue|pass|end)\b|#|//"
)
_FIGURE = re.compile(r"[-+−(<>~$£€±]*\d[\d.,:/–-]*[%)*kKM]*")
_COLUMN_SEPARATOR = re.compile(r"\s?\|\s?|\t| {3,}")
_TABLE_RULE = re.compile(r"[-=+|: ]{5,}")
_MAX_LINE_LENGTH = 200


def find_listings(lines: Sequence[Segment]) -> list[ExcludedRange]:
    """Returns the lines of code and of tables. Sentences in a code block or table stay."""
    listing_lines: list[Segment] = []
    for kind, group in itertools.groupby(lines, lambda line: line.kind):
        run = list(group)
        if kind == "code" and not is_prose(" ".join(line.text for line in run)):
            listing_lines += [line for line in run if not _is_paragraph(line.text)]
        elif kind in ("code", "paragraph") and len(run) > 1:
            listing_lines += _find_statements(run) + _find_table_rows(run)
    return [ExcludedRange(line.start, line.end, "code") for line in listing_lines]


def _is_paragraph(text: str) -> bool:
    return count_words(text) > 25 and is_prose(text)


def _is_statement(line: Segment) -> bool:
    if len(line.text) > _MAX_LINE_LENGTH or not _STATEMENT.match(line.text):
        return False
    return line.text.endswith("{") or count_words(line.text) <= 6 or not is_prose(line.text)


def _may_be_statement(line: Segment) -> bool:
    if _AMBIGUOUS_STATEMENT.match(line.text) and count_words(line.text) <= 10:
        return (line.indent > 0 or line.text[-1] == ":" or line.text[0] in "#/") and (
            not has_sentence_end(line.text) or line.text[0] in "#/"
        )
    return _is_statement(line)


def _find_statements(lines: Sequence[Segment]) -> list[Segment]:
    statements = []
    for is_candidate, group in itertools.groupby(lines, _may_be_statement):
        run = list(group)
        if is_candidate and sum(map(_is_statement, run)) >= 2:
            statements += run
    return statements


def _is_table_row(line: Segment) -> bool:
    if len(line.text) > 2 * _MAX_LINE_LENGTH:
        return False
    if _TABLE_RULE.fullmatch(line.text):
        return "|" in line.text or "+" in line.text
    cells = _COLUMN_SEPARATOR.split(line.text.strip("| "))
    if len(cells) > 1 or line.text.startswith("|"):
        is_delimited = "|" in line.text or "\t" in line.text
        has_text = any(is_sentence(cell) or count_words(cell) > 8 for cell in cells)
        return not has_text and (len(cells) > 2 or is_delimited or line.text[-1].isdigit())
    if has_sentence_end(line.text) or len(line.text) > 120:
        return False
    tokens = line.text.split() if " " in line.text else re.split("[,;]", line.text)
    figure_count = sum(1 for token in tokens if _FIGURE.fullmatch(token))
    return figure_count >= 2 and figure_count >= 0.5 * len(tokens)


def _has_table_content(rows: Sequence[Segment]) -> bool:
    """Requires a figure or a visible separator, since tabs between words must not hide prose."""
    tokens = [token for row in rows for token in re.split(r"[\s,;]+", row.text)]
    figure_count = sum(1 for token in tokens if _FIGURE.fullmatch(token))
    return figure_count >= max(len(rows) - 1, 0.15 * len(tokens)) or all(
        "|" in x.text for x in rows
    )


def _find_table_rows(lines: Sequence[Segment]) -> list[Segment]:
    rows = []
    for is_row, group in itertools.groupby(lines, _is_table_row):
        run = list(group)
        has_rule = run[0].text.startswith("|")
        if is_row and (has_rule or (len(run) > 1 and _has_table_content(run))):
            rows += run
    return rows

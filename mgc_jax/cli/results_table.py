"""The table and the summary that `mgc detect` prints, in the wording of the reports."""

import collections
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TextIO

from mgc_jax.cli.terminal import escape_control_characters
from mgc_jax.detector import Detector
from mgc_jax.report import labels
from mgc_jax.report.error_rates import ErrorRates
from mgc_jax.report.explanations import CAUTION, explain_result
from mgc_jax.results import Result

_REDIRECTED_WIDTH = 80
_TEMPLATE_EXCERPT_WIDTH = 200


class ResultsTable:
    def __init__(self, detector: Detector, fpr: float) -> None:
        self._rates = ErrorRates.load(detector.directory, detector.calibration, fpr)
        self._outcome_counts = collections.Counter[str]()
        self._next_steps: tuple[str, ...] = ()

    def print_results(self, results: Sequence[Result]) -> None:
        """Prints a table of one chunk's results, followed by their notes."""
        from rich import box
        from rich.console import Console
        from rich.table import Column, Table
        from rich.text import Text

        table = Table(Column("document", overflow="fold"), box=box.SIMPLE_HEAD, show_edge=False)
        table.pad_edge, table.collapse_padding = False, True
        table.add_column("result", no_wrap=True)
        for name in ("share", "words", "score", "p-value"):
            table.add_column(name, justify="right", no_wrap=True)
        notes = []
        for result in results:
            outcome = labels.classify_result(result, self._rates.calibration, self._rates.fpr)
            self._outcome_counts[outcome] += 1
            if outcome in ("machine", "partly_machine"):
                self._next_steps = explain_result(result, outcome).next_steps
            table.add_row(
                Text(escape_control_characters(result.id)),
                labels.OUTCOME_LABELS[outcome],
                labels.format_machine_share(result),
                "" if outcome == "error" else f"{result.words:,}",
                labels.format_probability(result.score),
                labels.format_probability(result.p_value),
            )
            if sentences := _list_notes(result, outcome):
                notes.append(f"{result.id}: {' '.join(sentences)}")
        Console(width=_get_width(sys.stdout)).print(table)
        print()
        if notes:
            _print_paragraphs(sys.stdout, [*notes, ""], indent="  ")

    def print_summary(
        self,
        verdict_counts: Mapping[str, int],
        templates: Mapping[Path, Sequence[str]],
        to_stderr: bool = False,
    ) -> None:
        """Counts the outcomes that the tables showed, or without a table the verdicts."""
        paragraphs = [
            f"Left out as a template, because most documents in {path} share it "
            f"({labels.format_word_count(len(passage.split()))}): "
            f'"{textwrap.shorten(passage, _TEMPLATE_EXCERPT_WIDTH)}"'
            for path, passages in templates.items()
            for passage in passages
        ]
        counts = labels.describe_counts(self._outcome_counts or verdict_counts)
        paragraphs += [
            f"{counts or 'No documents'}.",
            "",
            f"{CAUTION} {self._rates.describe_false_flags()}",
            self._rates.describe_misses(),
        ]
        if self._next_steps:
            paragraphs.append(f"After a flag: {' '.join(self._next_steps)}")
        _print_paragraphs(sys.stderr if to_stderr else sys.stdout, paragraphs)


def _list_notes(result: Result, outcome: labels.Outcome) -> list[str]:
    explanation, sentences = explain_result(result, outcome), []
    if outcome == "error":
        sentences.append(explanation.meaning)
    elif outcome in ("partly_machine", "inconclusive", "abstain"):
        sentences.append(explanation.headline)
    sentences += result.warnings
    if result.excluded:
        sentences.append(f"Not scored: {labels.describe_exclusions(result.excluded)}.")
    return sentences


def _get_width(stream: TextIO) -> int:
    return shutil.get_terminal_size().columns if stream.isatty() else _REDIRECTED_WIDTH


def _print_paragraphs(stream: TextIO, paragraphs: Sequence[str], indent: str = "") -> None:
    wrapper = textwrap.TextWrapper(
        _get_width(stream), subsequent_indent=indent, break_on_hyphens=False
    )
    for paragraph in paragraphs:
        print(wrapper.fill(escape_control_characters(paragraph)), file=stream)

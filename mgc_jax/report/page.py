"""The one renderer of results as HTML: self-contained reports, and the web app's components."""

import base64
import collections
import dataclasses
import datetime
import functools
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from mgc_jax.evaluation.calibration import HELD_OUT_FPR
from mgc_jax.report import labels
from mgc_jax.report.error_rates import ErrorRates
from mgc_jax.report.explanations import CAUTION, Explanation, explain_result
from mgc_jax.report.segments import Segment, get_character_name, split_segments
from mgc_jax.results import Analysis, Result
from mgc_jax.text.characters import escape_surrogates, find_obfuscations

TEMPLATE_DIRECTORY = Path(__file__).parent / "templates"
STATIC_DIRECTORY = Path(__file__).parent / "static"
MAX_DOCUMENTS, MAX_WORDS = 2000, 1_000_000  # a larger report is slow in a browser
_STRONG_SCORE, _WEAK_SCORE = 0.9, 0.6  # the thresholds of the two sentence shades
_MAX_SLUG_LENGTH = 50  # characters, so that a file name is under 255 bytes


class JobSummary(NamedTuple):
    job_id: str
    version: str
    model_name: str
    model_digest: str
    calibration_digest: str
    rates: ErrorRates
    templates: Sequence[str] = ()  # passages that most of the documents share


@dataclasses.dataclass(frozen=True)
class DocumentView:
    """A document as the templates read it. A list row needs none of the cached properties."""

    number: int  # from 1, in input order
    analysis: Analysis
    rates: ErrorRates
    codes: Sequence[str] = ()  # the discourse code of each sentence, if they are available

    @property
    def result(self) -> Result:
        return self.analysis.result

    @functools.cached_property
    def outcome(self) -> labels.Outcome:
        return labels.classify_result(self.result, self.rates.calibration, self.rates.fpr)

    @property
    def explanation(self) -> Explanation:
        return explain_result(self.result, self.outcome)

    @property
    def has_hidden_text(self) -> bool:
        return any(item.kind == "hidden" for item in self.result.excluded)

    @property
    def file_name(self) -> str:
        """The name of its report. The number makes it unique, whatever the id is."""
        slug = re.sub(r"[\W_]+", "-", self.result.id)[-_MAX_SLUG_LENGTH:].strip("-")
        return f"{self.number:04}-{slug or 'document'}.html"

    @property
    def sha256(self) -> str:
        data = self.analysis.document.text.encode(errors="backslashreplace")
        return hashlib.sha256(data).hexdigest()

    def build_segments(self) -> list[Segment]:
        return split_segments(self.analysis, self.codes, self._obfuscations)

    def count_obfuscations(self) -> list[tuple[tuple[str, str], int]]:
        """Returns the count of each kind and character name, from the most frequent."""
        text, items = self.analysis.document.text, self._obfuscations.items()
        keys = ((kind, get_character_name(text[index])) for index, kind in items)
        return collections.Counter(keys).most_common()

    @functools.cached_property
    def _obfuscations(self) -> dict[int, str]:
        return find_obfuscations(self.analysis.document.text)


def create_environment(*template_directories: Path) -> jinja2.Environment:
    """Returns an autoescaping environment, whose templates can import `components.html`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*template_directories, TEMPLATE_DIRECTORY]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_finalise_value,
    )
    environment.filters["thousands"] = "{:,}".format
    environment.globals.update(
        labels=labels,
        caution=CAUTION,
        held_out_fpr=HELD_OUT_FPR,
        strong_score=_STRONG_SCORE,
        weak_score=_WEAK_SCORE,
        get_date=datetime.date.today,
    )
    return environment


def render_class_report(summary: JobSummary, documents: Sequence[DocumentView]) -> str:
    """Returns the list of documents, followed by every document."""
    return _render("class_report.html", summary=summary, documents=documents, is_index=False)


def render_index(summary: JobSummary, documents: Sequence[DocumentView]) -> str:
    """Returns the list alone, with links to each document's `file_name`."""
    return _render("class_report.html", summary=summary, documents=documents, is_index=True)


def render_document_report(summary: JobSummary, document: DocumentView) -> str:
    """Returns a page with nothing of any other document, not even the text that they share."""
    summary = summary._replace(templates=())
    return _render("document_report.html", summary=summary, document=document)


@functools.cache
def get_content_security_policy() -> str:
    """Allows a report's own inline style and script, and nothing else."""
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(_read_static_file(name).encode()).digest()).decode()
        for name in ("report.css", "list.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _render(template_name: str, **context: object) -> str:
    template = _get_report_environment().get_template(template_name)
    policy = get_content_security_policy()
    return template.render(context, policy=policy, read_static_file=_read_static_file)


@functools.cache
def _get_report_environment() -> jinja2.Environment:
    return create_environment()


@functools.cache
def _read_static_file(name: str) -> str:
    return (STATIC_DIRECTORY / name).read_text("utf-8")


def _finalise_value(value: object) -> object:
    """A JSON input can hold a lone surrogate, which UTF-8 cannot encode."""
    return escape_surrogates(value) if type(value) is str else value

"""Collects the evidence of a detection job, and writes its report: one page, or a directory."""

import dataclasses
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mgc_jax import __version__
from mgc_jax.artifacts.model_directory import TAGGER_DIRECTORY
from mgc_jax.detector import Detector
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.errors import UserError
from mgc_jax.files import require_parent_directory, wrap_write_errors, write_text
from mgc_jax.jobs.detect import DetectionJob
from mgc_jax.jobs.tag import tag_texts
from mgc_jax.readers.job_outputs import REPORT_SUFFIXES, read_report_job_id
from mgc_jax.report import page
from mgc_jax.report.error_rates import ErrorRates
from mgc_jax.results import Analysis
from mgc_jax.text.layout import mask_ranges
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import Document

_INDEX_FILE = "index.html"
_PAGE_NAME = re.compile(r"index\.html|\d{4}-.+\.html")  # see `DocumentView.file_name`
_logger = logging.getLogger(__name__)


def summarise_job(
    job_id: str, detector: Detector, fpr: float, templates: Sequence[str]
) -> page.JobSummary:
    calibration = detector.calibration
    rates = ErrorRates.load(detector.directory, calibration, fpr)
    # A report goes to other people, and a full path can hold a user name.
    path = Path(detector.name)
    name = path.name if path.is_absolute() else detector.name
    return page.JobSummary(
        job_id, __version__, name, detector.digest, calibration.digest, rates, templates
    )


class DetectionReport:
    def __init__(self, job: DetectionJob, path: Path, overwrite: bool) -> None:
        """Rejects a report that cannot be written, before any document is scored."""
        self._is_directory = path.is_dir() or not path.suffix
        if not self._is_directory and path.suffix.lower() not in REPORT_SUFFIXES:
            raise UserError(
                f"The report is a web page, or a directory of them. Pass --report "
                f"{path.stem}.html, or --report {path.stem}/."
            )
        require_parent_directory(path)
        if self._is_directory and path.is_file():
            raise UserError(f"{path} is a file. Pass a directory or FILE.html as --report.")
        for file in _list_pages(path) if self._is_directory else [path]:
            if file.exists() and not overwrite and read_report_job_id(file) != job.id:
                raise UserError(
                    f"{file} already exists. Pass another --report, or pass --overwrite."
                )
        self._job, self._path = job, path
        self._documents: list[Document] = []
        self._analyses: list[Analysis] = []
        word_count = 0
        for document in job.iter_documents():
            self._documents.append(document)
            word_count += len(document.text.split())
            if len(self._documents) > page.MAX_DOCUMENTS or word_count > page.MAX_WORDS:
                raise UserError(
                    f"A report holds at most {page.MAX_DOCUMENTS:,} documents and "
                    f"{page.MAX_WORDS:,} words. Use --output for them all, and --report for those "
                    "that you will read."
                )

    def iter_analyses(self, skip_count: int = 0) -> Iterator[list[Analysis]]:
        """Analyses every document for the page, and yields those after the first `skip_count`."""
        options = dataclasses.replace(self._job.options, with_sentences=True)
        for chunk in self._job.analyse_documents(self._documents, options):
            unwritten = chunk[max(skip_count - len(self._analyses), 0) :]
            self._analyses += chunk
            if unwritten:
                yield unwritten

    def write_page(self) -> None:
        job = self._job
        templates = [passage for passages in job.stream.templates.values() for passage in passages]
        summary = summarise_job(job.id, job.detector, job.options.fpr, templates)
        try:
            codes = self._tag_sentences()
        except UserError as error:  # such as a base model that cannot be downloaded
            _logger.warning("The report has no discourse codes. %s", error)
            codes = [()] * len(self._analyses)
        documents = [
            page.DocumentView(index + 1, analysis, summary.rates, codes[index])
            for index, analysis in enumerate(self._analyses)
        ]
        if self._is_directory:
            self._write_directory(summary, documents)
        else:
            write_text(self._path, page.render_class_report(summary, documents))

    def _write_directory(
        self, summary: page.JobSummary, documents: Sequence[page.DocumentView]
    ) -> None:
        """Removes an earlier job's pages, so that none is handed out as this job's."""
        with wrap_write_errors(self._path):
            self._path.mkdir(exist_ok=True)
            for file in _list_pages(self._path):
                if read_report_job_id(file):
                    file.unlink()
        for document in documents:
            content = page.render_document_report(summary, document)
            write_text(self._path / document.file_name, content)
        write_text(self._path / _INDEX_FILE, page.render_index(summary, documents))

    def _tag_sentences(self) -> list[Sequence[str]]:
        """Returns the discourse code of each scored sentence of each document."""
        detector = self._job.detector
        directory = detector.directory and detector.directory / TAGGER_DIRECTORY
        if directory and not directory.is_dir():
            directory = None
        texts = [
            normalise(mask_ranges(analysis.document.text, analysis.excluded_ranges, " "))
            for analysis in self._analyses
            if analysis.sentences
        ]
        tagged = iter(tag_texts(CachedTagger(detector.pipeline.runtime, directory), texts))
        return [next(tagged).codes if analysis.sentences else () for analysis in self._analyses]


def _list_pages(directory: Path) -> list[Path]:
    """Returns the files whose names a report's pages could have."""
    return sorted(file for file in directory.glob("*.html") if _PAGE_NAME.fullmatch(file.name))

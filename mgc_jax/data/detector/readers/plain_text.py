"""Human prose in plain text files: one paragraph per line, hard-wrapped, or in a ZIP archive."""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath

from mgc_jax.data.detector.passages import (
    SENTENCE_END,
    is_prose,
    make_passage_samples,
    split_lines,
)
from mgc_jax.data.detector.samples import Sample, Snapshot

# The reports are wrapped at 67 characters, so a shorter line ends a heading or a paragraph.
_MIN_FULL_LINE_LENGTH, _MIN_FULL_SENTENCE_LINE_LENGTH = 50, 62
# Footnote numbers, bullets, telephone numbers, addresses and lost spaces.
_REPORT_ARTEFACT = re.compile(r"[a-z][.,]?\d|•|\(\d{3}\) ?\d|@|[a-z]\.[A-Z]")
_AUDIENCE_REACTION = re.compile(r" ?[(\[](Applause|Laughter)[^)\]]*[)\]]", re.IGNORECASE)


def read_paragraph_lines(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads one paragraph per line. The versions of a document share a group."""
    for path, text in snapshot.iter_texts():
        match = re.search(snapshot.source.group_pattern, PurePosixPath(path).stem)
        assert match, f"group_pattern of {snapshot.source.name} does not match {path}"
        yield from make_passage_samples(snapshot, path, split_lines(text), group=match[0])


def read_wrapped_reports(snapshot: Snapshot) -> Iterator[Sample]:
    for path, text in snapshot.iter_texts():
        yield from make_passage_samples(snapshot, path, _unwrap(text), is_valid=_is_report_prose)


def read_zipped_speeches(snapshot: Snapshot) -> Iterator[Sample]:
    for content in snapshot.files.values():
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                if re.search(r"/\d{4}-.*txt", name):
                    text = _AUDIENCE_REACTION.sub("", archive.read(name).decode(errors="replace"))
                    yield from make_passage_samples(snapshot, name, split_lines(text))


def _unwrap(text: str) -> Iterator[str]:
    lines = []
    for line in map(str.strip, text.splitlines()):
        if line:
            lines.append(line)
        ends_sentence = SENTENCE_END.search(line)
        min_length = _MIN_FULL_SENTENCE_LINE_LENGTH if ends_sentence else _MIN_FULL_LINE_LENGTH
        if lines and len(line) < min_length:
            yield " ".join(lines)
            lines = []


def _is_report_prose(paragraph: str) -> bool:
    return is_prose(paragraph) and not _REPORT_ARTEFACT.search(paragraph)

"""What the Python API returns."""

import dataclasses
from typing import Literal

from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.prose import Exclusion
from mgc_jax.text.records import Document

type Verdict = Literal["machine", "human", "abstain", "error"]


@dataclasses.dataclass(frozen=True)
class Span:
    """A machine passage, `text[start:end]` in the text as it was given or extracted."""

    start: int
    end: int
    score: float


@dataclasses.dataclass(frozen=True)
class SentenceScore:
    """A sentence, `text[start:end]` in the text as it was given, with an uncalibrated score."""

    start: int
    end: int
    score: float


@dataclasses.dataclass(frozen=True)
class Result:
    """The verdict on one document.

    Attributes:
        id: The document's id, or for `Detector.detect` its index in the input.
        score: From 0 (human) to 1 (machine); None if it was not scored.
        verdict: "human" means too little evidence to flag.
        reason: The evidence, or the cause of an abstention or error.
        p_value: About the fraction of the calibration's human texts that score as high.
        words: The number of scored words, after normalising.
        machine_fraction: The fraction of those words inside `spans`; None if the document was
            not scored, or the model cannot locate machine text.
        spans: The machine passages of a flagged document.
        excluded: What was left out of the score, by kind.
        source: The file, and the archive member if any.
        warnings: What a reader skipped or doubts, and what the selection points out.
    """

    id: str
    score: float | None
    verdict: Verdict
    reason: str
    p_value: float | None
    words: int
    machine_fraction: float | None = None
    spans: tuple[Span, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    source: str = ""
    warnings: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Analysis:
    """A result with the evidence that a report shows."""

    document: Document
    result: Result
    excluded_ranges: tuple[ExcludedRange, ...] = ()
    sentences: tuple[SentenceScore, ...] = ()  # only if requested


@dataclasses.dataclass(frozen=True)
class DetectionOptions:
    """The options of `Detector.detect`."""

    fpr: float = 0.01
    exclude_texts: tuple[str, ...] = ()
    whole_document: bool = False
    with_sentences: bool = False

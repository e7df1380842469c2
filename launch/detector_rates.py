"""Measures how often a detector flags each set of the detector corpus, at the default rate.

It reads the test split, and scores about 10 million tokens.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from launch.detector_cases import EVASIONS, Case, build_cases, build_long_cases
from launch.pages import render_table
from mgc_jax import configure_jax
from mgc_jax.data.calibration_texts import add_excerpts, select_human_prose
from mgc_jax.data.detector.corpus import load_detector_corpus
from mgc_jax.detector import Detector
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.metrics import compute_wilson_interval
from mgc_jax.evaluation.scores import to_probabilities
from mgc_jax.results import Result
from mgc_jax.text.records import HUMAN, MACHINE, Document, RawCorpus
from mgc_jax.text.sentences import find_sentence_spans, split_at_punctuation

_FPR = 0.01
_MIN_MACHINE_RUN_WORDS = 100
_TEST_WRITERS = {
    "l2r": "l2r's four unseen domains",
    "outfox": "OUTFOX's students",
    "argrewrite": "ArgRewrite's students",
    "open_advice": "Open Advice's essays",
    "paralfqa": "paraLFQA's forum answers",
}
_TEST_GENERATORS: dict[str, Callable[[Document], bool]] = {
    "OUTFOX: ChatGPT's essays": lambda x: _get_source(x) == "outfox" and not _is_dipper(x),
    "OUTFOX: the same after DIPPER": lambda x: _get_source(x) == "outfox" and _is_dipper(x),
    "l2r: chat models' rewrites": lambda x: _get_source(x) == "l2r",
    "paraLFQA: DIPPER's paraphrases": lambda x: _get_source(x) == "paralfqa",
    "an unseen humanising tool": lambda x: _get_source(x) == "hart",
}


class Rate(NamedTuple):
    section: str
    name: str
    split: str
    numerator: int
    denominator: int


class _Scored(NamedTuple):
    case: Case
    result: Result

    @property
    def is_flagged(self) -> bool:
        return self.result.verdict == "machine"


def measure_rates(detector: Detector, corpus: RawCorpus) -> list[Rate]:
    validation = _score_cases(detector, build_cases(list(corpus.splits["validation"]())))
    test = _score_cases(detector, build_cases(list(corpus.splits["test"]())))
    return [
        *_measure_false_positives(validation, test),
        *_measure_left_out_populations(detector, list(corpus.splits["calibration"]())),
        *_measure_detection(validation, test),
        *_measure_splices(validation),
    ]


def render_rates(rates: Iterable[Rate]) -> str:
    rows, section = [], ""
    for rate in rates:
        if rate.section != section:
            section = rate.section
            rows.append([f"**{section}**", "", "", ""])
        if rate.denominator:
            low, high = compute_wilson_interval(rate.numerator, rate.denominator)
            value = f"{rate.numerator / rate.denominator:.1%} ({100 * low:.1f}-{100 * high:.1f})"
            rows.append(
                [rate.name, rate.split, value, f"{rate.numerator:,} of {rate.denominator:,}"]
            )
    return render_table(["", "split", "rate (95% interval)", "count"], rows)


def _measure_false_positives(validation: list[_Scored], test: list[_Scored]) -> list[Rate]:
    humans = [x for x in _select(test, "original") if x.case.document.label == HUMAN]
    rows = [
        (name, "test", [x for x in humans if x.case.document.population == population])
        for population, name in _TEST_WRITERS.items()
    ]
    admissions = [x for x in validation if x.case.document.population == "admission_essays"]
    rows += [
        ("documents of 3,000 words, joined from those", "test", _select(test, "long")),
        ("texts with 5% of their words corrected", "test", _select(test, "corrected")),
        ("college admission essays", "validation", _select(admissions, "original")),
        ("their passages of 60 and 150 words", "validation", _select(admissions, "passage")),
        ("documents of 3,000 words, joined from them", "validation", _select(admissions, "long")),
        ("texts with 5% of their words corrected", "validation", _select(validation, "corrected")),
    ]
    return [_count_flags("human texts flagged", *row) for row in rows]


def _measure_left_out_populations(detector: Detector, humans: list[Document]) -> list[Rate]:
    """Judges each calibration population with a calibration on all the others."""
    documents = add_excerpts(select_human_prose(humans).values())
    scores = to_probabilities(detector.pipeline.predict_logits(x.text for x in documents))
    word_counts = np.array([len(x.text.split()) for x in documents])
    populations = np.array([x.population for x in documents])
    section, rates, long_cases = "human texts flagged", [], []
    for population in sorted(set(populations)):
        rest, version = populations != population, detector.calibration.selection_version
        calibration = Calibration.fit(
            "", scores[rest], word_counts[rest], version, populations[rest]
        )
        is_flagged = calibration.compute_p_values(scores[~rest], word_counts[~rest]) <= _FPR
        counts = int(is_flagged.sum()), len(is_flagged)
        rates.append(
            Rate(section, f"{population}, with excerpts", "calibration, left out", *counts)
        )
        cases = build_long_cases([x for x in humans if x.population == population])
        long_cases += _score_cases(detector.with_calibration(calibration), cases)
    name = "documents of 3,000 words, joined from those"
    return [*rates, _count_flags(section, name, "calibration, left out", long_cases)]


def _measure_detection(validation: list[_Scored], test: list[_Scored]) -> list[Rate]:
    section, rates = "machine texts flagged", []
    machines = [x for x in _select(test, "original") if x.case.document.label == MACHINE]
    for name, is_member in _TEST_GENERATORS.items():
        rates.append(
            _count_flags(section, name, "test", [x for x in machines if is_member(x.case.document)])
        )
    generated = [x for x in _select(validation, "original") if x.case.document.task == "generate"]
    rates.append(
        _count_flags(
            section, "written from scratch, by the training models", "validation", generated
        )
    )

    flagged_ids = {x.case.document.id for x in machines if x.is_flagged}
    for kind in EVASIONS:
        evaded = [x for x in _select(test, kind) if x.case.document.id in flagged_ids]
        rates.append(_count_flags("flagged machine texts that stay flagged", kind, "test", evaded))
    return rates


def _measure_splices(validation: list[_Scored]) -> list[Rate]:
    """A sentence is labelled machine if it lies in a span, so an unflagged document has none."""
    is_correct, long_runs = [], []
    for item in _select(validation, "spliced"):
        text, (run_start, run_end) = item.case.document.text, item.case.machine_range or (0, 0)
        for start, end in find_sentence_spans(text, split_at_punctuation(text)):
            middle = (start + end) // 2
            is_in_span = any(span.start <= middle < span.end for span in item.result.spans)
            is_correct.append(is_in_span == (run_start <= middle < run_end))
        if len(text[run_start:run_end].split()) >= _MIN_MACHINE_RUN_WORDS:
            long_runs.append(item)
    section = "spliced documents"
    return [
        _count_flags(section, "flagged, with 100 machine words in a row", "validation", long_runs),
        Rate(
            section,
            "sentences labelled correctly by `spans`",
            "validation",
            sum(is_correct),
            len(is_correct),
        ),
    ]


def _score_cases(detector: Detector, cases: Iterable[Case]) -> list[_Scored]:
    cases = list(cases)
    results = detector.detect((case.document.text for case in cases), _FPR)
    return list(map(_Scored, cases, results))


def _select(items: Sequence[_Scored], kind: str) -> list[_Scored]:
    return [item for item in items if item.case.kind == kind]


def _count_flags(section: str, name: str, split: str, items: Sequence[_Scored]) -> Rate:
    return Rate(section, name, split, sum(item.is_flagged for item in items), len(items))


def _get_source(document: Document) -> str:
    return document.domain.partition("/")[0]


def _is_dipper(document: Document) -> bool:
    return "dipper" in document.generator.lower()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", metavar="DIR", help="a finished run of configs/detector.py")
    model = parser.parse_args().model
    configure_jax()
    print(render_rates(measure_rates(Detector.load(model), load_detector_corpus())))


if __name__ == "__main__":
    main()

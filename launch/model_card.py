"""Calibrates and measures the shipped detector, and writes the tables of docs/model-card.md.

Run it from the repository's root. Scoring takes about an hour on two cores.
"""

import argparse
import dataclasses
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from launch import score_tables
from launch.pages import render_table, write_page
from launch.shipped_sets import SET_NAMES, TEST_DOMAINS, load_calibration_documents, load_set
from mgc_jax import Detector, configure_jax
from mgc_jax.artifacts.measured_rates import MeasuredRate, MeasuredRates, write_measured_rates
from mgc_jax.artifacts.model_directory import Metrics, read_calibration, write_calibration
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.detector import SHIPPED_DETECTOR
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.metrics import compute_verdict_metrics
from mgc_jax.evaluation.scores import compute_auroc, to_probabilities
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import SELECTION_VERSION, select_prose
from mgc_jax.text.records import HUMAN, MACHINE

PAGE = Path("docs/model-card.md")
_TABLE = "shipped"
_FPR = 0.01
_LABELS = {"machine": MACHINE, "human": HUMAN}


class Row(NamedTuple):
    """One set's human texts, against the texts of the generators that match a pattern."""

    title: str
    set_name: str
    generator_pattern: str = ""
    domain: str = ""


_ESSAY_ROWS = (
    Row("OUTFOX `test`: ChatGPT's essays", "outfox-test", "^chatgpt$"),
    Row("the same after DIPPER", "outfox-test", "dipper"),
)
_ROWS = (
    Row("four unseen domains: Llama 3 70B, an unseen rewriter", "detector-test", "Llama"),
    *(Row(f"of those, {domain}", "detector-test", "Llama", domain) for domain in TEST_DOMAINS),
    Row("four unseen domains: GPT-3.5 and GPT-4o", "detector-test", "GPT"),
    Row("paraLFQA's test split: DIPPER", "paralfqa-test"),
    Row("OUTFOX `valid`: students' essays", "outfox-valid"),
    *_ESSAY_ROWS,
)
# What the reports quote. Each title is a plural noun phrase.
_QUOTED_ROWS: tuple[tuple[Literal["human", "machine"], Row], ...] = (
    ("human", Row("school students' essays", "outfox-test")),
    ("human", Row("answers on a public forum", "paralfqa-test")),
    ("human", Row("polished, formal essays", "detector-test", domain="EducationMaterial")),
    ("machine", Row("essays that ChatGPT wrote", "outfox-test", "^chatgpt$")),
    ("machine", Row("ChatGPT essays reworded by a paraphrasing tool", "outfox-test", "dipper")),
    ("machine", Row("forum answers reworded by a paraphrasing tool", "paralfqa-test")),
    ("machine", Row("texts that Llama 3 reworded", "detector-test", "Llama")),
)


def calibrate_shipped(detector: Detector) -> None:
    """Each bin also applies to longer texts: the long calibration texts are of few genres."""
    population = detector.calibration.population
    fitted = detector.calibrate_on_documents(load_calibration_documents(), population).calibration
    strata = tuple(dataclasses.replace(x, applies_below=None) for x in fitted.strata)
    write_calibration(SHIPPED_DETECTOR, dataclasses.replace(fitted, strata=strata))


def score_set(detector: Detector, name: str) -> None:
    documents = [
        x._replace(id=f"{name}/{x.id}", text=normalise(select_prose(x.text).text))
        for x in load_set(name)
    ]
    logits = detector.pipeline.predict_logits(x.text for x in documents)
    is_eligible = np.array([not detector.pipeline.get_abstention_reason(x.text) for x in documents])
    metadata = DocumentMetadata.from_documents(documents)
    score_tables.add_scores(_TABLE, name, metadata, {"logit": logits, "judged": is_eligible})


def render_shipped() -> str:
    return _render_rows(_ROWS, read_calibration(SHIPPED_DETECTOR))


def render_recalibrated() -> str:
    """Uses the calibration that `mgc calibrate` makes of OUTFOX's `valid` essays."""
    metadata, scores, is_eligible = _read_set("outfox-valid")
    word_counts = metadata.words[is_eligible]
    calibration = Calibration.fit("", scores[is_eligible], word_counts, SELECTION_VERSION)
    return _render_rows(_ESSAY_ROWS, calibration)


def measure_quoted_rates() -> MeasuredRates:
    calibration, rates = read_calibration(SHIPPED_DETECTOR), []
    for name, row in _QUOTED_ROWS:
        labels, _, metrics = _evaluate_row(row, calibration)
        count = int((labels == _LABELS[name]).sum())
        flagged_count = round(metrics[f"{name}_flagged"] * count)
        rates.append(MeasuredRate(name, row.title, flagged_count, count))
    return MeasuredRates(_FPR, calibration.digest, tuple(rates))


TABLES = {"shipped": render_shipped, "recalibrated": render_recalibrated}


def _read_set(name: str) -> tuple[DocumentMetadata, np.ndarray, np.ndarray]:
    metadata, logits = score_tables.read_scores(_TABLE, "logit", name)
    is_eligible = score_tables.read_scores(_TABLE, "judged", name).scores > 0
    return metadata, to_probabilities(logits), is_eligible


def _render_rows(rows: Iterable[Row], calibration: Calibration) -> str:
    header = ["", "AUROC", "machine texts flagged", "human texts flagged"]
    return render_table(header, [_compute_cells(row, calibration) for row in rows])


def _evaluate_row(row: Row, calibration: Calibration) -> tuple[np.ndarray, np.ndarray, Metrics]:
    """Returns the labels, scores and verdict metrics of the row's texts."""
    metadata, scores, is_eligible = _read_set(row.set_name)
    is_matched = np.array([bool(re.search(row.generator_pattern, x)) for x in metadata.generator])
    mask = (metadata.words >= MIN_WORDS) & (is_matched | (metadata.label == HUMAN))
    mask &= [domain.endswith(row.domain) for domain in metadata.domain]
    labels, scores = metadata.label[mask], scores[mask]
    metrics = compute_verdict_metrics(
        labels, scores, metadata.words[mask], is_eligible[mask], calibration, _FPR
    )
    return labels, scores, metrics


def _compute_cells(row: Row, calibration: Calibration) -> list[str]:
    labels, scores, metrics = _evaluate_row(row, calibration)
    cells = [row.title, f"{compute_auroc(labels, scores):.3f}" if labels.any() else "-"]
    for name, label in _LABELS.items():
        if count := int((labels == label).sum()):
            low, high = 100 * np.array(metrics[f"{name}_flagged_interval"])
            cells.append(f"{metrics[f'{name}_flagged']:.1%} ({low:.1f}-{high:.1f}) of {count:,}")
        else:
            cells.append("-")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-run", action="store_true", help="use the committed scores alone")
    if not parser.parse_args().no_run:
        configure_jax()
        calibrate_shipped(Detector.load())
        detector = Detector.load()
        for name in SET_NAMES:
            score_set(detector, name)
    write_measured_rates(SHIPPED_DETECTOR, measure_quoted_rates())
    write_page(PAGE, TABLES)


if __name__ == "__main__":
    main()

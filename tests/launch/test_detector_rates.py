import random

import numpy as np

from launch.detector_cases import EVASIONS, build_cases
from launch.detector_rates import measure_rates, render_rates
from mgc_jax import Detector
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.evaluation.scores import DEFAULT_THRESHOLDS
from mgc_jax.pipeline import Pipeline
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import HUMAN, MACHINE, Document, RawCorpus
from tests.fakes import make_essay

MARKER = "Indubitably"


class MarkerMethod:
    """Flags the marker word only when it is capitalised and spelt correctly."""

    def predict_logits(self, texts):
        return np.array([5.0 if MARKER in text else random.Random(text).random() for text in texts])


def make_documents(source, count, first_seed=0, with_machines=True):
    documents = []
    for seed in range(first_seed, first_seed + count):
        fields = {"pair_id": f"{source}{seed}", "domain": f"{source}/essay"}
        text = make_essay("human", seed)
        documents.append(Document(f"{source}{seed}", text, HUMAN, population=source, **fields))
        if with_machines:
            rewrite = f"{MARKER} so. {make_essay('machine', seed)}"
            documents.append(
                Document(f"{source}{seed}m", rewrite, MACHINE, task="rewrite", **fields)
            )
    return documents


def test_spliced_range_covers_exactly_the_machine_sentences():
    documents = make_documents("l2r", 5)
    by_id = {document.id: document.text for document in documents}
    cases = [case for case in build_cases(documents) if case.kind == "spliced"]
    assert len(cases) == 5
    for case in cases:
        text, (start, end) = case.document.text, case.machine_range
        human = by_id[case.document.id.removesuffix("m")]
        assert text[start:end] in by_id[case.document.id]
        assert human.startswith(text[:start]) and human.endswith(text[end:])
        assert 0 < end - start < len(text)


def test_rates_count_what_the_detector_flags():
    calibration = Calibration.fit("", np.linspace(0.8, 0.9, 200), np.full(200, 100), 1)
    pipeline = Pipeline(MarkerMethod(), calibration, Runtime())
    populations = make_documents("a", 100, 100, False) + make_documents("b", 100, 200, False)
    splits = {
        "validation": make_documents("l2r", 4).__iter__,
        "test": make_documents("l2r", 6, 10).__iter__,
        "calibration": populations.__iter__,
    }
    detector = Detector(pipeline, DEFAULT_THRESHOLDS, "marker", None)
    rates = measure_rates(detector, RawCorpus(splits, False, False))
    counts = {rate.name: (rate.numerator, rate.denominator) for rate in rates}
    assert counts["l2r's four unseen domains"] == (0, 6)
    assert counts["l2r: chat models' rewrites"] == (6, 6)
    assert counts["lower case"] == (0, 6)
    assert counts["dropped articles"] == counts[EVASIONS[-1]] == (6, 6)
    assert "| lower case | test | 0.0% (0.0-39.0) | 0 of 6 |" in render_rates(rates)

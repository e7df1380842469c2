"""Detection with the shipped model, from a file to verdicts, in a running process.

The baseline is the same pipeline with the full-depth network in a peer, so both do the same host
work.
"""

import copy
import dataclasses
import functools
import itertools
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.peers.encoders import TokenClassifier
from benchmarks.peers.padding import PaddedGroups, Variant
from benchmarks.peers.published import PublishedDetector
from benchmarks.plan import FULL_DEPTH, NO_EXIT, Case
from benchmarks.real_texts import sample_detector_test_texts
from benchmarks.shipped import load_shipped_pipeline
from benchmarks.workloads.base import Trial, Workload, count_flops, merge_adapters, run_inference
from benchmarks.workloads.roberta import build_sequences, initialise_method
from mgc_jax.array_types import Params
from mgc_jax.batching.text_windows import TextWindows
from mgc_jax.evaluation.calibration import Calibration
from mgc_jax.methods.roberta.config import EarlyExitConfig
from mgc_jax.methods.roberta.early_exit import TokenScorer
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.pipeline import Pipeline
from mgc_jax.readers.documents import read_documents
from mgc_jax.results import DetectionOptions
from mgc_jax.runtime import platform
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.prose import SELECTION_VERSION

_SYNTHETIC_CALIBRATION_SIZE = 1000
# The time with early exit depends on the texts, so it needs more of them than other workloads do.
_PAIRS_PER_TRIAL, _TRIAL_COUNT = 14, 3


@dataclasses.dataclass(frozen=True)
class _PeerScorer:
    """Replaces a `TokenScorer`."""

    peer: TokenClassifier
    variant: Variant

    def iter_token_logits(
        self, params: Params, windows: TextWindows
    ) -> Iterator[tuple[int, np.ndarray]]:
        groups = PaddedGroups(self.variant, build_sequences(windows))
        width = int(windows.lengths.max())
        logits = run_inference(lambda: self.peer.predict_token_logits(self.variant, groups, width))
        for index, length in enumerate(windows.lengths):
            yield index, logits[index, 1 : length - 1]


class Detection(Workload):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        if inputs.options.is_synthetic:
            config = inputs.load_config("detector").model
            config = dataclasses.replace(config, early_exit=EarlyExitConfig(is_enabled=True))
            self._method = initialise_method(config, self.runtime)
            self._pipeline = Pipeline(self._method, _build_synthetic_calibration(), self.runtime)
        else:
            self._pipeline, self._method = load_shipped_pipeline(
                self.runtime.precision, inputs.options.detector
            )
            self.has_small_checks = True
        if self._method.config.pooling == "first":
            raise ValueError("The detector has pooling=first, but its peer gives token logits.")
        if self._method.config.pooling == "mean":  # the same network; the host pools its output
            method = self._method
            config = dataclasses.replace(method.config, pooling="scan")
            self._method = RobertaMethod(config, method.preprocessor, method.params, self.runtime)
            self._pipeline = dataclasses.replace(self._pipeline, method=self._method)

    def list_cases(self) -> Sequence[Case]:
        """The other cases' real texts may be in the detector's training data."""
        return super().list_cases() if self.inputs.options.is_synthetic else [Case("untuned", True)]

    def build_trials(self, case: Case) -> list[Trial]:
        if self.inputs.options.is_synthetic:
            return super().build_trials(case)
        pair_count = _PAIRS_PER_TRIAL // self.inputs.options.plan.batch_size_divisor
        size = 2 * pair_count * (1 if platform.is_cpu() else self.accelerator_batch_factor)
        texts = sample_detector_test_texts(_TRIAL_COUNT * size, self._is_scored)
        return [self.build_trial(batch) for batch in itertools.batched(texts, size)]

    def build_trial(self, texts: Sequence[str]) -> Trial:
        directory = self.inputs.options.temporary_directory
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl", dir=directory, delete=False) as file:
            file.writelines(json.dumps({"text": text}) + "\n" for text in texts)

        def bind_file(pipeline: Pipeline) -> Callable[[], list[float]]:
            return functools.partial(_detect_file, pipeline, Path(file.name))

        def prepare_torch(variant: Variant) -> Callable[[], list[float]]:
            return bind_file(self._replace_scorer(_PeerScorer(self._peer, variant)))

        flop_count = 0.0
        if scored := [text for text in texts if self._is_scored(text)]:
            windows = self._method.build_windows(self._method.preprocessor.tokenize_texts(scored))
            encoder = self._method.params.architecture.transformer
            flop_count = count_flops(encoder, build_sequences(windows))
        trial = Trial(len(texts), flop_count, bind_file(self._pipeline), prepare_torch)
        extra_runs = {name: bind_file(pipeline) for name, pipeline in self._extra_pipelines.items()}
        if self.inputs.options.is_synthetic:
            return trial._replace(extra_runs=extra_runs)
        run_published = functools.partial(self._published.predict_logits, texts)
        return trial._replace(extra_runs=extra_runs, run_published=run_published)

    def compute_outputs(self, trial: Trial, variant: Variant) -> tuple[np.ndarray, np.ndarray]:
        """An early exit changes the scores, so the peer is compared with the full depth."""
        run_jax = trial.extra_runs.get(FULL_DEPTH, trial.run_jax)
        return super().compute_outputs(trial._replace(run_jax=run_jax), variant)

    @functools.cached_property
    def _peer(self) -> TokenClassifier:
        params = self._method.params
        peer = TokenClassifier(params.architecture, merge_adapters(params))
        return peer.to_inference(self.runtime.precision)

    @functools.cached_property
    def _published(self) -> PublishedDetector:
        return PublishedDetector(self.runtime.precision)

    @functools.cached_property
    def _extra_pipelines(self) -> dict[str, Pipeline]:
        """`--full-depth`, and the worst case: every exit head is consulted, and none is sure."""
        config, model = self._method.config, self._method.model
        # Random exit heads are never sure, and `--gpu` has no time for more compilations.
        if not config.early_exit.is_enabled or self.inputs.options.requires_gpu:
            return {}
        encoder = self._method.params.architecture
        rule = dataclasses.replace(config.early_exit, human_margin=1e9, machine_margin=1e9)
        unreachable = dataclasses.replace(config, early_exit=rule)
        full_depth = dataclasses.replace(self.runtime, full_depth=True)
        scorers = {
            FULL_DEPTH: TokenScorer(model, encoder, config, full_depth),
            NO_EXIT: TokenScorer(model, encoder, unreachable, self.runtime),
        }
        return {name: self._replace_scorer(scorer) for name, scorer in scorers.items()}

    def _replace_scorer(self, scorer: TokenScorer | _PeerScorer) -> Pipeline:
        """Returns a pipeline that shares this one's parameters on the device."""
        method = copy.copy(self._method)
        method._inference_params = self._method._inference_params
        method._token_scorer = cast(TokenScorer, scorer)
        return dataclasses.replace(self._pipeline, method=method)

    def _is_scored(self, text: str) -> bool:
        return not self._pipeline.get_abstention_reason(text)


def _detect_file(pipeline: Pipeline, path: Path) -> list[float]:
    chunks = pipeline.iter_analyses(read_documents([path]), DetectionOptions())
    return [analysis.result.score or 0.0 for chunk in chunks for analysis in chunk]


def _build_synthetic_calibration() -> Calibration:
    scores = np.linspace(0, 1, _SYNTHETIC_CALIBRATION_SIZE)
    word_counts = np.full(len(scores), MIN_WORDS)
    return Calibration.fit("a uniform distribution", scores, word_counts, SELECTION_VERSION)

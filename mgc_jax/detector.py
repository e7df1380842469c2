"""The public API: load a model, score texts, calibrate, decide."""

import dataclasses
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Self

import numpy as np

import mgc_jax.ensemble  # noqa: F401  registers :fused
from mgc_jax.artifacts import model_directory
from mgc_jax.config.schema import Config, Precision
from mgc_jax.data.calibration_texts import select_human_prose
from mgc_jax.data.cleaning import trim_to_whole_sentences
from mgc_jax.errors import UserError
from mgc_jax.evaluation.calibration import Calibration, get_required_text_count
from mgc_jax.evaluation.scores import DEFAULT_THRESHOLDS, Thresholds, to_probabilities
from mgc_jax.files import create_directory_atomically
from mgc_jax.methods.published import (
    PUBLISHED_METHOD,
    PublishedConfig,
    PublishedMethod,
    is_published_reference,
)
from mgc_jax.methods.registry import load_method
from mgc_jax.pipeline import Pipeline
from mgc_jax.readers.document_stream import DocumentStream
from mgc_jax.readers.documents import Columns
from mgc_jax.results import DetectionOptions, Result, SentenceScore
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.eligibility import MIN_WORDS
from mgc_jax.text.inputs import as_items, iter_texts, require_text
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.records import HUMAN, Document, compute_content_hash, compute_fingerprint

SHIPPED_DETECTOR = model_directory.SHIPPED_DIRECTORY / "detector"
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Detector:
    """A model with its calibration. Create one with `Detector.load`.

    It can be shared between threads. It pickles as its location and calibration, so the process
    that unpickles it loads the same model directory.
    """

    pipeline: Pipeline
    thresholds: Thresholds  # for accuracy; verdicts use the calibration instead
    name: str
    directory: Path | None  # None for a published detector

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        precision: Precision = "float32",
        full_depth: bool = False,
    ) -> Self:
        """Loads a detector.

        Args:
            path: A model directory, or a published detector's Hub name or directory. The
                default is the shipped detector, whose base model is downloaded on first use.
            precision: "float32", or "bfloat16", which can be faster and moves scores slightly.
            full_depth: Runs every layer on every window, even if the model has an early exit.

        Raises:
            UserError: If `path` is not a finished model, or its files cannot be read.
        """
        runtime = Runtime(precision, full_depth)
        if isinstance(path, PurePath):
            path = path.as_posix()  # on Windows, a Hub name would have a backslash
        name = "shipped" if path is None else os.fspath(path)
        if path is not None and is_published_reference(name):
            pipeline = Pipeline(PublishedMethod(name, runtime), Calibration.create_empty(), runtime)
            return cls(pipeline, DEFAULT_THRESHOLDS, name, None)
        directory = SHIPPED_DETECTOR if path is None else Path(path)
        method = load_method(directory, runtime)
        calibration = model_directory.read_calibration(directory)
        if calibration.selection_version > SELECTION_VERSION:
            raise UserError(f"{directory} needs a newer prose selection. Upgrade mgc_jax.")
        thresholds = model_directory.read_thresholds(directory)
        return cls(Pipeline(method, calibration, runtime), thresholds, name, directory.resolve())

    @property
    def calibration(self) -> Calibration:
        return self.pipeline.calibration

    @property
    def precision(self) -> Precision:
        return self.pipeline.runtime.precision

    @property
    def full_depth(self) -> bool:
        return self.pipeline.runtime.full_depth

    @functools.cached_property
    def digest(self) -> str:
        """Identifies the model, whatever its calibration."""
        if self.directory is None:
            return compute_fingerprint(self._published_method.reference).hex()
        return model_directory.compute_model_digest(self.directory)

    def score(self, texts: str | Iterable[str]) -> np.ndarray:
        """Scores the prose of each text, however short it is.

        Args:
            texts: One text, or any iterable of texts.

        Returns:
            One score per text, from 0 (human) to 1 (machine).

        Raises:
            UserError: If `texts` is a table or a mapping, or an item is not a string.
        """
        selected = (self._select_text(text) for text in iter_texts(texts))
        return to_probabilities(self.pipeline.predict_logits(map(normalise, selected)))

    def detect(
        self,
        texts: str | Iterable[str],
        fpr: float = 0.01,
        exclude_texts: str | Iterable[str] = (),
        whole_document: bool = False,
    ) -> list[Result]:
        """Gives each text a verdict.

        Args:
            texts: One text, or any iterable of texts. An item that is not a string, or is
                empty, gets the verdict "error".
            fpr: The fraction of human texts like the calibration's that may be flagged.
            exclude_texts: Assignment prompts or templates to leave out wherever they appear.
            whole_document: Also scores references, quotations and the like.

        Returns:
            One result per text, in order.

        Raises:
            UserError: If `texts` is a table or a mapping, or the calibration has too few texts
                for `fpr`.
        """
        documents = itertools.starmap(_make_document, enumerate(as_items(texts)))
        options = DetectionOptions(fpr, tuple(iter_texts(exclude_texts)), whole_document)
        chunks = self.pipeline.iter_analyses(documents, options)
        return [analysis.result for chunk in chunks for analysis in chunk]

    def detect_files(
        self,
        paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
        fpr: float = 0.01,
        exclude_texts: str | Iterable[str] = (),
        whole_document: bool = False,
        text_column: str | None = None,
        id_column: str | None = None,
    ) -> list[Result]:
        """Gives each document in some files a verdict, exactly as `mgc detect` does.

        Args:
            paths: One file, directory or ZIP archive, or any iterable of them. A passage that
                most documents of one directory or archive share is left out as a template.
            fpr: The fraction of human texts like the calibration's that may be flagged.
            exclude_texts: Assignment prompts or templates, as texts, to leave out.
            whole_document: Also scores references, quotations, shared templates and the like.
            text_column: The column of a table that has the texts. The default is "text".
            id_column: The column of a table that has the ids. The default is "id".

        Returns:
            One result per document or table row, in order. One that cannot be read gets the
            verdict "error".

        Raises:
            UserError: If a path does not exist or holds no files, or the calibration has too few
                texts for `fpr`.
        """
        items = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        for index, item in enumerate(items):
            if not isinstance(item, str | os.PathLike):
                raise UserError(f"paths[{index}] is of type {type(item).__name__}. Pass a path.")
        stream = DocumentStream([Path(item) for item in items], Columns(text_column, id_column))
        options = DetectionOptions(fpr, tuple(iter_texts(exclude_texts)), whole_document)
        documents = stream.iter_documents(self.pipeline.should_find_templates(options))
        chunks = self.pipeline.iter_analyses(documents, options)
        return [analysis.result for chunk in chunks for analysis in chunk]

    def sentence_scores(self, text: str) -> list[SentenceScore]:
        """Scores each sentence of a text's prose. These scores have no calibrated error rate.

        Args:
            text: One text.

        Returns:
            The sentences in order, with their offsets in `text`.

        Raises:
            UserError: If `text` is not a string.
        """
        return self.pipeline.score_sentences(self._select_text(require_text(text)))

    def calibrated(
        self, human_texts: Iterable[str], population: str, fpr: float = 0.01
    ) -> "Detector":
        """Calibrates a copy of this detector, so that its rate holds for your own writers.

        Args:
            human_texts: Texts known to be human. Duplicates, texts that would get no verdict and
                texts that the model was trained on are left out.
            population: Who wrote them, in words that follow "texts from".
            fpr: The lowest false-positive rate that the calibration must support.

        Returns:
            A detector with the same model and the new calibration.

        Raises:
            UserError: If too few texts remain for `fpr`, or an item is not a string.
        """
        documents = [Document("", text) for text in iter_texts(human_texts)]
        return self.calibrate_on_documents(documents, population, fpr)

    def calibrate_on_documents(
        self, documents: Iterable[Document], population: str, fpr: float = 0.01
    ) -> "Detector":
        """Does what `calibrated` does, for documents with the blocks that their readers found."""
        required_count = get_required_text_count(fpr)
        humans = [document._replace(label=HUMAN) for document in documents]
        selected = select_human_prose(humans)
        texts = [
            document.text
            for index, document in selected.items()
            if not self.is_training_text(document.text, normalise(humans[index].text))
        ]
        trained_count = len(selected) - len(texts)
        note = f"{trained_count:,} texts are left out, because the model was trained on them."
        if len(texts) < required_count:
            raise UserError(
                f"A false-positive rate of {fpr:g} needs {required_count:,} distinct texts of "
                f"English prose, of {MIN_WORDS} words or more. {len(texts)} of these {len(humans)} "
                f"qualify: add {required_count - len(texts):,} more, or ask for a higher rate."
                + (f" {note}" if trained_count else "")
            )
        if trained_count:
            _log.warning(note)
        scores = to_probabilities(self.pipeline.predict_logits(texts))
        word_counts = np.array([len(text.split()) for text in texts])
        calibration = Calibration.fit(population, scores, word_counts, SELECTION_VERSION, fpr=fpr)
        return self.with_calibration(calibration)

    def is_training_text(self, *variants: str) -> bool:
        """Returns whether the model was trained on any of these normalised forms of a text."""
        variants += tuple(map(trim_to_whole_sentences, variants))  # as with `data.cut_off`
        return any(compute_content_hash(text) in self._training_hashes for text in variants)

    def with_calibration(self, calibration: Calibration) -> Self:
        pipeline = dataclasses.replace(self.pipeline, calibration=calibration)
        return dataclasses.replace(self, pipeline=pipeline)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a model directory. It contains the calibration's scores, and none of its texts.

        Args:
            path: A directory that does not exist yet, or is empty.

        Raises:
            UserError: If `path` is not empty, or cannot be written.
        """
        with create_directory_atomically(Path(path), "the output") as directory:
            if self.directory:
                model_directory.copy_model(self.directory, directory)
            else:
                method = self._published_method
                method.save(directory)
                config = Config(PUBLISHED_METHOD, PublishedConfig(method.reference))
                model_directory.write_config(directory, config)
                model_directory.write_thresholds(directory, self.thresholds)
                model_directory.write_metrics(directory, {})
            model_directory.write_calibration(directory, self.calibration)

    def __repr__(self) -> str:
        return f"Detector(name={self.name!r}, precision={self.precision!r})"

    def __reduce__(self) -> tuple[Callable[..., "Detector"], tuple[object, ...]]:
        location = str(self.directory or self._published_method.reference)
        path = None if self.directory == SHIPPED_DETECTOR.resolve() else location
        state = self.name, self.digest, self.calibration
        return _restore_detector, ((path, self.precision, self.full_depth), *state)

    @property
    def _published_method(self) -> PublishedMethod:
        assert isinstance(self.pipeline.method, PublishedMethod)
        return self.pipeline.method

    @functools.cached_property
    def _training_hashes(self) -> frozenset[int]:
        hashes = model_directory.read_training_hashes(self.directory) if self.directory else None
        if hashes is None:
            _log.warning("%s records no training texts. Do not calibrate on any.", self.name)
            return frozenset()
        return frozenset(hashes.tolist())

    def _select_text(self, text: str) -> str:
        return self.pipeline.select_prose(Document("", text), DetectionOptions()).text


def _make_document(index: int, text: object) -> Document:
    return Document(str(index), text if isinstance(text, str) else "")


def _restore_detector(
    load_arguments: tuple[str | None, Precision, bool],
    name: str,
    digest: str,
    calibration: Calibration,
) -> Detector:
    detector = Detector.load(*load_arguments)
    if detector.digest != digest:
        raise UserError(f"The model {name} has changed since this detector was pickled.")
    return dataclasses.replace(detector.with_calibration(calibration), name=name)

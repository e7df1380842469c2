"""Reads, cleans and stores a corpus, and for `--prepare` also tokenises it."""

import collections
import hashlib
from pathlib import Path
from typing import Any

from mgc_jax.artifacts import prepared_corpus
from mgc_jax.artifacts.prepared_corpus import CalibrationPlan, CorpusManifest, WrittenSplit
from mgc_jax.config.schema import Config
from mgc_jax.data.calibration_texts import add_excerpts, select_human_prose
from mgc_jax.data.cleaning import clean_split
from mgc_jax.data.sources import load_raw_corpus, summarise_source
from mgc_jax.data.splits import count_shared_texts
from mgc_jax.discourse.config import TAGGER_METHOD
from mgc_jax.errors import UserError
from mgc_jax.evaluation.audit import audit_shortcuts
from mgc_jax.files import create_directory_atomically, require_empty_directory
from mgc_jax.methods.neural import NeuralMethod
from mgc_jax.methods.registry import get_method
from mgc_jax.readers.documents import require_both_classes
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.normalise import NORMALISER_VERSION
from mgc_jax.text.prose import SELECTION_VERSION
from mgc_jax.text.records import SPLITS, Document, RawCorpus, compute_fingerprint


def prepare_corpus(config: Config[Any], directory: Path, with_tokens: bool = True) -> None:
    """Writes the corpus of `config` to a new directory, atomically."""
    if config.method == TAGGER_METHOD:
        raise UserError("The tagger reads its .rels files directly. Run it without --prepare.")
    require_empty_directory(directory, "--prepare")
    raw_corpus = load_raw_corpus(config.data)
    with create_directory_atomically(directory, "--prepare") as staging_directory:
        _write_texts(staging_directory, raw_corpus, config)
        method_class = get_method(config.method).method_class
        if with_tokens and issubclass(method_class, NeuralMethod):
            corpus = prepared_corpus.open_corpus(staging_directory)
            method_class.write_tokens(config.model, corpus, Runtime(config.scoring_precision))


def get_preparation_settings(config: Config[Any]) -> dict[str, object]:
    """Returns the settings that a run must share with its prepared corpus, by dotted name."""
    settings: dict[str, object] = {"method": config.method}
    for name in ("corpus", "split_seed", "paper_filters", "raw_text"):
        settings[f"data.{name}"] = getattr(config.data, name)
    method_class = get_method(config.method).method_class
    if issubclass(method_class, NeuralMethod):
        for name, value in method_class.get_preprocessing_settings(config.model).items():
            settings[f"model.{name}"] = value
    return settings


def _write_texts(directory: Path, corpus: RawCorpus, config: Config[Any]) -> None:
    source = summarise_source(corpus)  # reads every file, so that bad input fails early
    dropped, written = collections.Counter[str](), {}
    for name in SPLITS:
        documents = clean_split(corpus, name, config.data, dropped)
        written[name] = prepared_corpus.write_split(directory, name, documents)
        labels = written[name].metadata.label
        require_both_classes(labels, f"The {name} split ({len(labels)} texts after cleaning)")
    shared_texts = count_shared_texts({name: set(x.fingerprints) for name, x in written.items()})

    indices, calibration_documents = (
        ({}, []) if config.data.raw_text else _plan_calibration(corpus, written["test"])
    )
    if calibration_documents:
        written["calibration"] = prepared_corpus.write_split(
            directory, "calibration", calibration_documents
        )
    name = Path(config.data.path).name or config.data.corpus
    population = corpus.population or f"the test split of {name}"
    manifest = CorpusManifest(
        splits=list(written),
        digest=hashlib.sha256(b"".join(split.digest for split in written.values())).hexdigest(),
        source=source,
        made_with=get_preparation_settings(config),
        normaliser_version=NORMALISER_VERSION,
        true_rewrites=corpus.true_rewrites,
        calibration=CalibrationPlan(indices, population, SELECTION_VERSION),
        audits={x: dict(audit_shortcuts(list(corpus.splits[x]()))) for x in ("validation", "test")},
        dropped_from_training=dict(dropped),
        shared_texts=shared_texts,
    )
    prepared_corpus.write_corpus_manifest(directory, manifest)


def _plan_calibration(
    corpus: RawCorpus, test_split: WrittenSplit
) -> tuple[dict[str, list[int]], list[Document]]:
    """Returns the calibration texts' indices by split, and the documents of the calibration split.

    A corpus without its own calibration split uses its human test texts. Those that the prose
    selection leaves unchanged need no second scoring, so only the others are stored again.
    """
    indices: dict[str, list[int]] = {}
    if "calibration" in corpus.splits:
        documents = add_excerpts(select_human_prose(corpus.splits["calibration"]()).values())
    else:
        indices["test"], documents = [], []
        for index, document in select_human_prose(corpus.splits["test"]()).items():
            if compute_fingerprint(document.text) == test_split.fingerprints[index]:
                indices["test"].append(index)
            else:
                documents.append(document)
    if documents:
        indices["calibration"] = list(range(len(documents)))
    return indices, documents

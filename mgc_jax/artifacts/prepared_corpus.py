"""The layout of a prepared corpus: cleaned texts, metadata and tokens, all memory-mapped."""

import dataclasses
import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from mgc_jax.artifacts import manifests
from mgc_jax.artifacts.migrations import migrate_document_columns
from mgc_jax.artifacts.model_directory import (
    PREPROCESSING_FILE,
    TOKENIZER_FILE,
    PreprocessingManifest,
)
from mgc_jax.batching.tokenized import DTYPES, TokenizedDocuments
from mgc_jax.data.metadata import DocumentMetadata
from mgc_jax.data.sources import SourceSummary
from mgc_jax.errors import UserError
from mgc_jax.text.records import Document, compute_fingerprint
from mgc_jax.text.tokenizer import Tokenizer

_MANIFEST_FILE = "corpus.json"
_METADATA_FILE = "documents.json"
_TEXT_FILE, _TEXT_OFFSETS_FILE = "texts.bin", "text_offsets.bin"
_DESCRIPTION = "a prepared corpus"


@dataclasses.dataclass(frozen=True)
class CalibrationPlan:
    indices: dict[str, list[int]]  # the calibration texts in each split
    population: str
    selection_version: int


@dataclasses.dataclass(frozen=True)
class CorpusManifest:
    splits: list[str]
    digest: str  # of the cleaned texts and their metadata
    source: SourceSummary | None  # of the raw corpus; None in format version 1
    made_with: dict[str, Any]  # the settings that a run must share, by dotted name
    normaliser_version: int
    true_rewrites: bool  # each machine text rewrites the human text of its pair
    calibration: CalibrationPlan
    audits: dict[str, dict[str, Any]]  # the shortcut audit of each held-out split
    dropped_from_training: dict[str, int]
    shared_texts: dict[str, int]


class Split(NamedTuple):
    name: str
    texts: Sequence[str]  # cleaned and normalised, unless `config.data.raw_text` is set
    metadata: DocumentMetadata

    @property
    def labels(self) -> np.ndarray:
        """1 for machine and 0 for human."""
        return self.metadata.label


class Corpus(NamedTuple):
    """What a method is fitted on. `splits` has "train", "validation" and "test", at least."""

    splits: dict[str, Split]
    manifest: CorpusManifest
    directory: Path

    def list_held_out_splits(self, use_test: bool) -> list[str]:
        """Returns the splits that a run scores. Calibration texts may come from the test split."""
        excluded = {"train"} if use_test else {"train", "test"}
        if not use_test and "test" in self.manifest.calibration.indices:
            excluded.add("calibration")
        return [name for name in self.splits if name not in excluded]


class _LazyTexts(Sequence[str]):
    def __init__(self, count: int, read_text: Callable[[int], str]) -> None:
        self._indices, self._read_text = range(count), read_text

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [self._read_text(i) for i in self._indices[index]]
        return self._read_text(self._indices[index])


class WrittenSplit(NamedTuple):
    metadata: DocumentMetadata
    fingerprints: list[bytes]
    digest: bytes


def write_split(directory: Path, name: str, documents: Iterable[Document]) -> WrittenSplit:
    """Streams normalised documents to disk."""
    (directory / name).mkdir()
    offsets, fingerprints = [0], []
    with (directory / name / _TEXT_FILE).open("wb") as file:

        def write_texts() -> Iterator[Document]:
            for document in documents:
                offsets.append(offsets[-1] + file.write(document.text.encode()))
                fingerprints.append(compute_fingerprint(document.text))
                yield document

        metadata = DocumentMetadata.from_documents(write_texts())
    np.array(offsets, "<i8").tofile(directory / name / _TEXT_OFFSETS_FILE)
    columns = json.dumps(metadata.to_columns()).encode()
    (directory / name / _METADATA_FILE).write_bytes(columns)
    digest = hashlib.sha256(b"".join(fingerprints) + columns).digest()
    return WrittenSplit(metadata, fingerprints, digest)


def write_corpus_manifest(directory: Path, manifest: CorpusManifest) -> None:
    manifests.write_manifest(directory / _MANIFEST_FILE, manifest)


def read_corpus_manifest(directory: Path) -> CorpusManifest:
    manifest = manifests.read_manifest(directory / _MANIFEST_FILE, CorpusManifest, _DESCRIPTION)
    manifests.require_normaliser(manifest.normaliser_version, directory)
    return manifest


def open_corpus(directory: Path) -> Corpus:
    manifest = read_corpus_manifest(directory)
    version = manifests.read_format_version(directory / _MANIFEST_FILE)
    open_split = _open_version_1_split if version == 1 else _open_split
    try:
        splits = {name: open_split(directory / name) for name in manifest.splits}
    except (OSError, ValueError, KeyError) as error:
        raise UserError(f"{directory} is incomplete ({error}). Prepare or copy it again.") from None
    return Corpus(splits, manifest, directory)


def has_tokens(directory: Path) -> bool:
    return (directory / TOKENIZER_FILE).exists()


def write_tokens(split_directory: Path, chunks: Iterable[TokenizedDocuments]) -> None:
    for chunk in chunks:
        for name in DTYPES:
            with (split_directory / f"{name}.bin").open("ab") as file:
                getattr(chunk, name).tofile(file)


def open_tokens(split_directory: Path, document_count: int) -> TokenizedDocuments:
    try:
        arrays = {n: _map_array(split_directory / f"{n}.bin", dtype) for n, dtype in DTYPES.items()}
    except (OSError, ValueError) as error:
        raise UserError(f"{split_directory} is incomplete ({error}). Prepare it again.") from None
    tokens = TokenizedDocuments(**arrays)
    if (
        len(tokens) != document_count
        or tokens.sentence_offsets[-1] != len(tokens.lengths)
        or len(tokens.codes) != len(tokens.lengths)
        or tokens.token_offsets[-1] != len(tokens.tokens)
    ):
        raise UserError(f"{split_directory} is incomplete: its arrays differ in length.")
    return tokens


def _map_array(path: Path, dtype: str) -> np.ndarray:
    return np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)


def _open_split(directory: Path) -> Split:
    metadata = DocumentMetadata.from_columns(json.loads((directory / _METADATA_FILE).read_bytes()))
    data = _map_array(directory / _TEXT_FILE, "u1")
    offsets = _map_array(directory / _TEXT_OFFSETS_FILE, "<i8")
    if len(offsets) != len(metadata) + 1 or offsets[-1] != len(data):
        raise ValueError(f"the arrays in {directory.name} differ in length")

    def read_text(index: int) -> str:
        return data[offsets[index] : offsets[index + 1]].tobytes().decode()

    return Split(directory.name, _LazyTexts(len(metadata), read_text), metadata)


def _open_version_1_split(directory: Path) -> Split:
    """Version 1 stored only tokens, which were UTF-8 bytes for a method without a tokenizer."""
    columns = migrate_document_columns(json.loads((directory / _METADATA_FILE).read_bytes()))
    metadata = DocumentMetadata.from_columns(columns)
    tokens = open_tokens(directory, len(metadata))
    preprocessing = manifests.read_manifest(
        directory.parent / PREPROCESSING_FILE, PreprocessingManifest, _DESCRIPTION
    )
    tokenizer = preprocessing.splitter and Tokenizer.load(directory.parent / TOKENIZER_FILE)

    def read_text(index: int) -> str:
        if not tokenizer:
            return tokens.get_document_tokens(index).astype(np.uint8).tobytes().decode()
        if preprocessing.keep_whitespace:
            return tokenizer.decode(tokens.get_document_tokens(index))
        return " ".join(map(tokenizer.decode, tokens.get_document_sentences(index)))

    return Split(directory.name, _LazyTexts(len(metadata), read_text), metadata)

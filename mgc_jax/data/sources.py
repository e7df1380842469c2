"""The corpora that `config.data.corpus` can name."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mgc_jax.config.schema import DataConfig
from mgc_jax.data.detector.corpus import load_detector_corpus
from mgc_jax.data.downloads import fetch_file
from mgc_jax.data.parallel_files import load_paralfqa, open_parallel_splits
from mgc_jax.data.rewrite_corpora import load_chat_rewrites, read_biscope
from mgc_jax.data.splits import split_by_content, split_randomly
from mgc_jax.errors import UserError
from mgc_jax.readers.documents import Columns, read_labelled_documents
from mgc_jax.readers.tfds import is_tfds, read_tfds
from mgc_jax.text.records import SPLITS, Document, RawCorpus, compute_fingerprint

_PARAWP_ARCHIVE = "https://drive.google.com/file/d/1iQTjF2e2GcfBn6y6eNkSiD62Ce-p8xgN/view"
_SPLIT_FRACTIONS = 0.8, 0.1, 0.1
_SMOKE_PATH = Path(__file__).with_name("smoke.jsonl")


@dataclasses.dataclass(frozen=True)
class SourceSummary:
    """Identifies the content of a raw corpus, independently of its file names."""

    digest: str
    document_count: int


def load_raw_corpus(data: DataConfig) -> RawCorpus:
    match data.corpus:
        case "paralfqa":
            return load_paralfqa()
        case "plagbench":
            splits = open_parallel_splits("paper/data/plegbench_data/{side}.{split}", fetch_file)
            return RawCorpus(splits, true_rewrites=True, from_chat_model=True)
        case "m4":
            return _load_m4(data.split_seed)
        case "creative":
            return _load_creative(data.split_seed)
        case "rewrites":
            return load_chat_rewrites()
        case "detector":
            return load_detector_corpus(Path(data.path) if data.path else None)
        case "parawp":
            find_file = functools.partial(_find_parawp_file, data.path)
            splits = open_parallel_splits("{split}.{side}", find_file, "<newline>")
            return RawCorpus(splits, true_rewrites=True, from_chat_model=True)
        case "smoke":
            return _load_user_files(_SMOKE_PATH, data)
        case _:
            if not data.path:
                raise UserError("Name your labelled or paired file with --config.data.path=FILE.")
            return _load_user_files(Path(data.path), data)


def summarise_source(corpus: RawCorpus) -> SourceSummary:
    """Hashes every field that affects training. Ids and group names can contain paths."""
    digest, document_count = hashlib.sha256(), 0
    key_numbers: dict[str | None, int] = {None: 0}
    for name, read_split in corpus.splits.items():
        for d in read_split():
            links = [key_numbers.setdefault(key, len(key_numbers)) for key in (d.group, d.pair_id)]
            fields = name, d.label, links, d.domain, d.generator, d.genre, d.task, d.population
            digest.update(ascii(fields).encode() + compute_fingerprint(d.text))
            document_count += 1
    return SourceSummary(digest.hexdigest(), document_count)


def _load_user_files(path: Path, data: DataConfig) -> RawCorpus:
    columns = Columns(data.text_column or None, data.id_column or None)
    if is_tfds(path):
        given = read_tfds(path, columns)
    else:
        given = {"": read_labelled_documents([path], columns)}
    documents = [document for split in given.values() for document in split]
    if given.keys() >= set(SPLITS):
        splits = [given[name] for name in SPLITS]
    elif given.keys() >= {"train", "test"}:
        splits = [*split_by_content(given["train"], (0.9, 0.1), data.split_seed), given["test"]]
    else:
        splits = split_by_content(documents, _SPLIT_FRACTIONS, data.split_seed)
    is_paired = any(d.group or d.pair_id for d in documents)
    return RawCorpus(
        _wrap_splits(splits),
        true_rewrites=data.true_rewrites and is_paired and all(d.true_rewrite for d in documents),
        from_chat_model=True,
        cut_off=data.cut_off,
    )


def _load_m4(seed: int) -> RawCorpus:
    """Upstream's training files have no known checksum, so `valid` is split 80/20 instead."""
    upstream = open_parallel_splits("paper/M4_data/{split}.{side}", fetch_file, "\\n")
    train, validation = split_randomly(list(upstream["validation"]()), (0.8, 0.2), seed)
    splits = _wrap_splits([train, validation, list(upstream["test"]())])
    return RawCorpus(splits, true_rewrites=False, from_chat_model=True)


def _load_creative(seed: int) -> RawCorpus:
    """Pairs each human story with one machine story, from the four models in rotation."""
    documents = []
    for index, (human, *machines) in enumerate(read_biscope("Creative")):
        documents += [human, machines[index % len(machines)]]
    splits = _wrap_splits(split_randomly(documents, _SPLIT_FRACTIONS, seed))
    return RawCorpus(splits, true_rewrites=False, from_chat_model=True)


def _wrap_splits(splits: Sequence[list[Document]]) -> dict[str, Callable[[], Iterator[Document]]]:
    return {name: split.__iter__ for name, split in zip(SPLITS, splits, strict=True)}


def _find_parawp_file(directory: str, name: str) -> Path:
    path = Path(directory) / name
    if not directory or not path.is_file():
        raise UserError(
            f"paraWP's {path} is missing. Unpack {_PARAWP_ARCHIVE} and pass the directory that "
            "contains train.HPC as --config.data.path=DIR."
        )
    return path

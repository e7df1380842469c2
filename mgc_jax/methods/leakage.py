"""Keeps a reused model's training texts out of a run's held-out splits."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from mgc_jax.artifacts import model_directory, predictions
from mgc_jax.artifacts.prepared_corpus import Corpus
from mgc_jax.config.schema import Config, DataConfig
from mgc_jax.errors import UserError
from mgc_jax.methods.registry import get_method, read_model_config
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import compute_content_hash

_log = logging.getLogger(__name__)


def collect_training_hashes(config: Config[Any], corpus: Corpus) -> np.ndarray:
    """Returns the content hashes of the texts that this run and its parent models train on.

    Raises:
        UserError: If a parent model was trained on a held-out text of `corpus`.
    """
    hashes = _hash_texts(corpus.splits["train"].texts, config.data)
    parents = get_method(config.method).get_parent_models(config.model)
    if not parents:
        return hashes
    # Texts that the corpus's own splits share are reported when it is opened.
    held_out_hashes = {
        name: np.setdiff1d(_hash_texts(split.texts, config.data), hashes)
        for name, split in corpus.splits.items()
        if name != "train"
    }
    for setting, path in parents.items():
        origin, directory = f"config.model.{setting}={path}", Path(path)
        parent_data = read_model_config(directory).data
        parent_hashes = model_directory.read_training_hashes(directory)
        if parent_hashes is None:
            _check_without_hashes(origin, directory, parent_data, config.data, corpus)
            continue
        for name, split_hashes in held_out_hashes.items():
            if count := int(np.isin(split_hashes, parent_hashes).sum()):
                raise UserError(
                    f"{origin} was trained on {count:,} texts of this run's {name} split, so the "
                    "scores would be too good. Use its data and its config.data.split_seed "
                    f"({parent_data.split_seed}), or remove those texts."
                )
        hashes = np.union1d(hashes, parent_hashes)
    return hashes


def _hash_texts(texts: Iterable[str], data: DataConfig) -> np.ndarray:
    if data.raw_text:
        texts = map(normalise, texts)
    return np.fromiter((compute_content_hash(text) for text in texts if text), np.int64)


def _check_without_hashes(
    origin: str, directory: Path, parent_data: DataConfig, data: DataConfig, corpus: Corpus
) -> None:
    """Format version 1 stored no hashes, but it did store the ids of its own held-out texts."""
    is_same_source = parent_data.corpus == data.corpus and (
        Path(parent_data.path).resolve() == Path(data.path).resolve()
    )
    if not is_same_source:
        _log.warning("%s records no training texts, so overlap cannot be checked.", origin)
        return
    is_same_split = parent_data.split_seed == data.split_seed
    if is_same_split and predictions.has_predictions(directory, "validation"):
        parent_ids = predictions.read_predictions(directory, "validation").metadata.id
        ids = corpus.splits["validation"].metadata.id
        is_same_split = {Path(x).name for x in ids} == {Path(x).name for x in parent_ids}
    if not is_same_split:
        raise UserError(
            f"{origin} was trained on another split of this corpus, so it has seen held-out "
            "texts. Train it again with this run's data settings."
        )

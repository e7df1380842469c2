"""The columns that training and evaluation need about labelled documents, without their text."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from mgc_jax.data.splits import find_linked_components, get_link_keys
from mgc_jax.text.records import HUMAN, MACHINE, Document

type Cell = str | int | float
# The columns of a predictions file.
PREDICTION_COLUMNS = ("id", "label", "source", "words", "domain", "generator")
_INTEGER_COLUMNS = ("label", "source", "words", "pair")
_COPIED_FIELDS = ("id", "label", "domain", "generator", "genre", "task", "population")


@dataclasses.dataclass(frozen=True)
class DocumentMetadata:
    """One value per document in each column."""

    id: np.ndarray
    label: np.ndarray
    source: np.ndarray  # equal for a text, its copies, its rewrites and the rest of its group
    words: np.ndarray
    domain: np.ndarray
    generator: np.ndarray
    pair: np.ndarray  # equal for one human text and its own machine counterparts
    genre: np.ndarray
    task: np.ndarray
    population: np.ndarray

    @classmethod
    def from_documents(cls, normalised: Iterable[Document]) -> Self:
        columns = collections.defaultdict[str, list[Cell]](list)
        link_keys, pair_keys = [], []
        for document in normalised:
            for name in _COPIED_FIELDS:
                columns[name].append(getattr(document, name))
            columns["words"].append(len(document.text.split()))
            link_keys.append(get_link_keys(document))
            pair_keys.append(document.pair_id or document.group)
        columns["source"] += find_linked_components(link_keys)
        columns["pair"] += assign_pairs(pair_keys, columns["label"])
        return cls.from_columns(columns)

    @classmethod
    def from_columns(cls, columns: Mapping[str, Sequence[Cell]]) -> Self:
        """Missing text columns are empty, and without `pair` no document is paired."""
        count = len(columns["id"])
        arrays = {}
        for field in dataclasses.fields(cls):
            if field.name in _INTEGER_COLUMNS:
                arrays[field.name] = np.array(columns.get(field.name, range(count)), int)
            else:
                arrays[field.name] = np.array(columns.get(field.name, [""] * count), object)
        return cls(**arrays)

    def __len__(self) -> int:
        return len(self.id)

    def to_columns(self) -> dict[str, list[Cell]]:
        fields = dataclasses.fields(self)
        return {field.name: getattr(self, field.name).tolist() for field in fields}

    def find_pairs(self) -> list[tuple[int, int]]:
        """Returns (machine index, human index) for each machine text that has a counterpart."""
        humans = {self.pair[i]: i for i in np.flatnonzero(self.label == HUMAN).tolist()}
        machines = np.flatnonzero(self.label == MACHINE).tolist()
        return [(i, humans[self.pair[i]]) for i in machines if self.pair[i] in humans]


def assign_pairs(keys: Sequence[object], labels: Sequence[object]) -> list[int]:
    """Numbers the pair keys in order of appearance.

    A key that several human texts share, such as an author, does not say which of them a machine
    text belongs to, so its documents stay unpaired, as do those whose key is None.
    """
    human_counts = collections.Counter(
        key for key, label in zip(keys, labels, strict=True) if label == HUMAN
    )
    numbers: dict[tuple[str, object], int] = {}
    pairs = []
    for index, key in enumerate(keys):
        is_paired = key is not None and human_counts[key] <= 1
        identity = ("pair", key) if is_paired else ("document", index)
        pairs.append(numbers.setdefault(identity, len(numbers)))
    return pairs

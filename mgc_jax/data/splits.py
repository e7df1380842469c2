"""Train, validation and test splits that keep related texts together."""

import collections
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import Document, compute_fingerprint

type Component = list[Document]  # documents linked by a group or by equal text


def split_by_content(
    documents: Sequence[Document], fractions: Sequence[float], seed: int
) -> list[list[Document]]:
    """Orders the components by a seeded hash of their text, so that an edit moves few of them."""

    def compute_key(component: Component) -> bytes:
        return min(compute_fingerprint(f"{seed} {document.text}") for document in component)

    def order_by_hash(components: Sequence[Component]) -> np.ndarray:
        keys = [compute_key(component) for component in components]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))

    return _split_stratified(documents, fractions, order_by_hash)


def split_randomly(
    documents: Sequence[Document], fractions: Sequence[float], seed: int
) -> list[list[Document]]:
    """Splits a public corpus. Its checksum rules out edits, and published scores use this split."""
    rng = np.random.default_rng(seed)
    return _split_stratified(documents, fractions, lambda items: rng.permutation(len(items)))


def _split_stratified(
    documents: Sequence[Document],
    fractions: Sequence[float],
    get_order: Callable[[Sequence[Component]], np.ndarray],
) -> list[list[Document]]:
    """Splits the components of each label combination separately."""
    strata = collections.defaultdict(list)
    for component in _group_components(documents):
        strata[tuple(sorted({document.label or 0 for document in component}))].append(component)

    splits: list[list[Document]] = [[] for _ in fractions]
    for _, components in sorted(strata.items()):
        boundaries = np.round(np.cumsum(fractions)[:-1] * len(components)).astype(int)
        parts = np.split(get_order(components), boundaries)
        for split, part in zip(splits, parts, strict=True):
            split.extend(document for index in sorted(part) for document in components[index])
    return splits


def _group_components(documents: Sequence[Document]) -> list[Component]:
    keys = [get_link_keys(d._replace(text=normalise(d.text))) for d in documents]
    components = collections.defaultdict(list)
    for number, document in zip(find_linked_components(keys), documents, strict=True):
        components[number].append(document)
    return list(components.values())


def get_link_keys(document: Document) -> list[str | bytes]:
    """Returns the keys that tie a normalised document to others: group, pair id and text."""
    keys: list[str | bytes] = [key for key in (document.group, document.pair_id) if key]
    if document.text:
        keys.append(compute_fingerprint(document.text))
    return keys


def find_linked_components(keys: Sequence[Sequence[str | bytes]]) -> list[int]:
    """Returns equal numbers for documents that share a key, directly or transitively."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_index: dict[str | bytes, int] = {}
    edges = [
        (index, first_index.setdefault(key, index))
        for index, document_keys in enumerate(keys)
        for key in document_keys
    ]
    endpoints = tuple(np.array(edges, int).reshape(-1, 2).T)
    graph = coo_array((np.ones(len(edges)), endpoints), shape=(len(keys), len(keys)))
    return list(connected_components(graph, directed=False)[1].tolist())


def count_shared_texts(fingerprints: Mapping[str, set[bytes]]) -> dict[str, int]:
    """Returns the number of distinct texts that each two splits have in common."""
    return {
        f"{first}/{second}": len(fingerprints[first] & fingerprints[second])
        for first, second in itertools.combinations(fingerprints, 2)
    }

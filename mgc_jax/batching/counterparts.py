"""Finds, for each text, texts of the other class from the closest available context."""

import collections
import itertools
import logging
from collections.abc import Sequence

import numpy as np

from mgc_jax.data.metadata import DocumentMetadata

_NEIGHBOUR_COUNT = 16
_TOPIC_CHARACTERS = 800  # the start of a text is enough to tell its topic
_QUERY_BATCH_SIZE = 1024
_log = logging.getLogger(__name__)


def find_counterparts(
    texts: Sequence[str], metadata: DocumentMetadata, indices: np.ndarray
) -> dict[int, list[int]]:
    """Maps each of `indices` to some of them with the other label.

    They are the texts of its own pair if it has any, or else its nearest neighbours by TF-IDF
    within its genre. Training on such pairs keeps topic and genre from predicting the label.
    """
    by_pair = collections.defaultdict[tuple[int, int], list[int]](list)
    for index in indices.tolist():
        by_pair[metadata.pair[index], metadata.label[index]].append(index)
    counterparts = {
        index: by_pair.get((metadata.pair[index], 1 - metadata.label[index]), [])
        for index in indices.tolist()
    }
    is_unpaired = np.array([not others for others in counterparts.values()])
    if not is_unpaired.any():
        return counterparts

    from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

    vectorizer = HashingVectorizer(stop_words="english", alternate_sign=False, dtype=np.float32)
    counts = vectorizer.transform(texts[index][:_TOPIC_CHARACTERS] for index in indices)
    vectors = TfidfTransformer().fit_transform(counts)
    labels, genres = metadata.label[indices], metadata.genre[indices]
    for genre, label in sorted(set(zip(genres[is_unpaired], labels[is_unpaired], strict=True))):
        is_candidate = (genres == genre) & (labels != label)
        if not is_candidate.any():
            _log.warning("The genre %r has only one class, so it can give the label away.", genre)
            is_candidate = labels != label
        candidates, candidate_vectors = indices[is_candidate], vectors[is_candidate].T.tocsr()
        count = min(_NEIGHBOUR_COUNT, len(candidates))
        queries = np.flatnonzero(is_unpaired & (genres == genre) & (labels == label))
        for rows in map(list, itertools.batched(queries, _QUERY_BATCH_SIZE)):
            similarities = (vectors[rows] @ candidate_vectors).toarray()
            nearest = np.sort(np.argpartition(-similarities, count - 1, axis=1)[:, :count])
            counterparts.update(
                zip(indices[rows].tolist(), candidates[nearest].tolist(), strict=True)
            )
    return counterparts

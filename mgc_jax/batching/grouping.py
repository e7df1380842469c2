"""Groups examples into batches. The result depends on the seed, never on the devices."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

_FILL_FRACTION = 0.97  # the slack lets the packer fit a batch into its rows nearly every time
_LOOKAHEAD = 48
_MIN_TEXT_LENGTH = 100  # characters that any text counts as, so that empty texts fill a chunk too


def shuffle_by_group(groups: np.ndarray, seed: int, epoch: int) -> np.ndarray:
    """Returns a permutation that keeps each group adjacent, so that its topic cancels out."""
    ranks = np.random.default_rng([seed, epoch]).permutation(groups.max() + 1)
    return np.argsort(ranks[groups], kind="stable")


def batch_by_count(order: np.ndarray, batch_size: int) -> list[np.ndarray]:
    return [np.array(batch) for batch in itertools.batched(order.tolist(), batch_size)]


def batch_by_tokens(order: np.ndarray, lengths: np.ndarray, max_tokens: int) -> list[np.ndarray]:
    """Returns batches that nearly fill `max_tokens`. A longer example forms its own batch."""
    length_of = lengths.tolist()
    queue = collections.deque(order.tolist())
    batches = []
    while queue:
        batch, skipped = [queue.popleft()], list[int]()
        capacity = max_tokens * _FILL_FRACTION - length_of[batch[0]]
        while queue and len(skipped) < _LOOKAHEAD:
            example = queue.popleft()
            if length_of[example] <= capacity:
                batch.append(example)
                capacity -= length_of[example]
            else:
                skipped.append(example)
        queue.extendleft(reversed(skipped))
        batches.append(np.array(batch))
    return batches


def chunk_by_characters[T](
    items: Iterable[T], get_length: Callable[[T], int], character_count: int
) -> Iterator[list[T]]:
    """Yields consecutive chunks of a stream, each of about `character_count` characters."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += max(get_length(item), _MIN_TEXT_LENGTH)
        if total >= character_count:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk

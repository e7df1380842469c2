"""Progress bars on standard error."""

import itertools
import sys
from collections.abc import Iterator, Sequence

import tqdm

_CHUNK_SIZE = 256


def create_progress_bar(
    description: str,
    unit: str,
    total: int | None,
    initial: int = 0,
    show: bool = True,
    delay: float = 0,
) -> tqdm.tqdm:
    """Returns a progress bar that refreshes rarely when standard error is not a terminal."""
    return tqdm.tqdm(
        desc=description,
        unit=unit,
        total=total,
        initial=initial,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=60,
        disable=not show,
        delay=delay,
    )


def iter_chunks_with_progress[T](
    description: str, items: Sequence[T], show: bool = True, chunk_size: int = _CHUNK_SIZE
) -> Iterator[Sequence[T]]:
    """Yields `items` in chunks of `chunk_size`, advancing a progress bar after each."""
    with create_progress_bar(description, "text", len(items), show=show) as bar:
        for chunk in itertools.batched(items, chunk_size):
            yield chunk
            bar.update(len(chunk))

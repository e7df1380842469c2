"""The input and the output of a reader."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from mgc_jax.data.detector.sources import Repository, Source

HUMAN_TASK = "human"


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """The selected files of one of a source's repositories, by path."""

    source: Source
    repository: Repository
    files: Mapping[str, bytes]

    def iter_texts(self) -> Iterator[tuple[str, str]]:
        """Yields each path and its text, with `\\n` line endings."""
        for path, content in self.files.items():
            text = content.decode("utf-8-sig", errors="replace")
            yield path, text.replace("\r\n", "\n").replace("\r", "\n")


class Sample(NamedTuple):
    """A text before sampling and cleaning. `rows.Row` describes the fields."""

    text: str
    group: str
    task: str = HUMAN_TASK
    generator: str | None = None
    domain: str = ""  # defaults to the source's
    split: str = ""  # set only where upstream assigns one


type Reader = Callable[[Snapshot], Iterable[Sample]]


def hash_text(text: str) -> str:
    """Returns 12 hexadecimal digits that do not depend on white space."""
    content = " ".join(text.split()).encode(errors="replace")
    return hashlib.sha1(content, usedforsecurity=False).hexdigest()[:12]


def hash_to_fraction(key: str) -> float:
    """Maps `key` uniformly to [0, 1), so that a selection does not depend on the other rows."""
    digest = hashlib.sha1(key.encode(errors="replace"), usedforsecurity=False).digest()
    return int.from_bytes(digest[:4]) / 2**32

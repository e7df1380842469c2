"""Documents, and corpora as lazily read splits of documents."""

import dataclasses
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from mgc_jax.text.blocks import Block

HUMAN, MACHINE = 0, 1
UNRECOGNISED_LABEL = -1  # a label cell that names neither class
SPLITS = ("train", "validation", "test")
_WORD = re.compile(r"[^\W_]+")


class Document(NamedTuple):
    id: str
    text: str
    label: int | None = None
    group: str | None = None  # documents of one group stay in one split
    pair_id: str | None = None  # shared by one human text and its machine counterparts
    domain: str = ""
    generator: str = ""
    genre: str = ""
    task: str = ""  # how a machine text was produced, such as "rewrite" or "generate"
    population: str = ""  # the group of writers behind a human calibration text
    true_rewrite: bool = True  # false if the texts of its pair only share a topic
    source: str = ""  # the file, and the archive member if any
    source_location: str = ""  # the file and row, for messages
    is_table_row: bool = False
    blocks: tuple[Block, ...] = ()  # empty for plain text
    templates: tuple[
        str, ...
    ] = ()  # passages that most documents of its directory or archive share
    warnings: tuple[str, ...] = ()  # what the reader skipped or doubts
    error: str = ""  # why it could not be read
    cells: Mapping[str, object] | None = None  # its table row, if the columns are kept


@dataclasses.dataclass(frozen=True)
class RawCorpus:
    """Uncleaned documents. Each call rereads a split, so a corpus need not fit in memory."""

    splits: Mapping[str, Callable[[], Iterable[Document]]]
    true_rewrites: bool  # each machine text rewrites the human text of its pair
    from_chat_model: bool  # machine texts may contain preambles and refusals
    cut_off: bool = False  # texts were truncated at a length limit, mid-sentence
    population: str = ""  # describes the writers of the calibration texts


def make_pair(name: str, human: str, machine: str, group: str | None = None) -> list[Document]:
    """Returns the documents `{name}-human` and `{name}-machine`, with `name` as their pair id."""
    return [
        Document(f"{name}-human", human, HUMAN, group or name, pair_id=name),
        Document(f"{name}-machine", machine, MACHINE, group or name, pair_id=name),
    ]


def compute_fingerprint(text: str) -> bytes:
    """Returns a 128-bit hash of the exact text."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def compute_content_hash(normalised_text: str) -> int:
    """Returns a signed 64-bit hash of the words, ignoring case and punctuation."""
    words = " ".join(_WORD.findall(normalised_text.lower()))
    return int.from_bytes(compute_fingerprint(words)[:8], "little", signed=True)

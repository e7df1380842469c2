"""Columns of texts: Arrow streams, CSV files and pickled lists."""

import csv
import io
import pickle
from collections.abc import Iterator
from typing import NoReturn

import pyarrow.ipc

from mgc_jax.data.detector.samples import Sample, Snapshot, hash_text
from mgc_jax.errors import UserError

# The upstream split and the generator of each file.
_OUTFOX_FILES = {
    "data/common/valid/valid_humans.pkl": ("valid", None),
    "data/common/test/test_humans.pkl": ("test", None),
    "data/chatgpt/test/test_lms.pkl": ("test", "chatgpt"),
    "data/dipper/chatgpt/test_attacks.pkl": ("test", "chatgpt+dipper"),
}


class _DataOnlyUnpickler(pickle.Unpickler):
    """Loads built-in containers and strings. A pickle needs a global in order to run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it refers to the global {module}.{name}")


def read_adversarial_paraphrases(snapshot: Snapshot) -> Iterator[Sample]:
    """Row i of every Arrow file paraphrases the same machine text."""
    for content in snapshot.files.values():
        texts = pyarrow.ipc.open_stream(content).read_all()["text"].to_pylist()
        for index, text in enumerate(texts):
            yield Sample(text, str(index), "humanise", "llama-3-8b-instruct")


def read_hotel_reviews(snapshot: Snapshot) -> Iterator[Sample]:
    for path, text in snapshot.iter_texts():
        for record in csv.DictReader(io.StringIO(text)):
            review = "\n".join(filter(None, (record["Upside_Review"], record["Downside_Review"])))
            hotel = hash_text(record["Hotel Name"])
            if "/real_reviews/" in path:
                yield Sample(review, hotel)
            else:
                yield Sample(review, hotel, "generate", "gpt-4")


def read_outfox(snapshot: Snapshot) -> Iterator[Sample]:
    for path, content in snapshot.files.items():
        upstream_split, generator = _OUTFOX_FILES[path]
        domain = f"outfox-{upstream_split}-essay"
        for index, text in enumerate(_unpickle_texts(path, content)):
            group = f"{upstream_split}-{generator or 'student'}-{index}"
            if generator is None:
                yield Sample(text, group, domain=domain)
            else:
                yield Sample(text, group, "generate", generator, domain)


def _unpickle_texts(path: str, content: bytes) -> list[str]:
    try:
        return list(_DataOnlyUnpickler(io.BytesIO(content)).load())
    except pickle.UnpicklingError as error:
        raise UserError(f"{path} is not a pickled list of strings: {error}.") from None

"""The preprocessing pass that gives each sentence its discourse code, with a cache on disk."""

import contextlib
import functools
import hashlib
import itertools
import shutil
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mgc_jax.artifacts import model_directory
from mgc_jax.artifacts.model_directory import CONFIG_FILE, NETWORK_FILE, PARAMS_FILE, TOKENIZER_FILE
from mgc_jax.batching.segments import split_segments
from mgc_jax.config.validation import parse_config
from mgc_jax.discourse.config import TAGGER_METHOD, TaggerConfig
from mgc_jax.discourse.senses import FIRST_SENTENCE_CODE, build_code_table
from mgc_jax.discourse.tagger import Tagger
from mgc_jax.errors import UserError
from mgc_jax.files import get_cache_directory
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.records import compute_fingerprint
from mgc_jax.text.sentences import PUNKT_SPLITTER

SHIPPED_TAGGER = model_directory.SHIPPED_DIRECTORY / "tagger"
_FILES = (CONFIG_FILE, NETWORK_FILE, PARAMS_FILE, TOKENIZER_FILE)


class CachedTagger:
    """A tagger's directory. Its network is loaded only when a document is not in the cache."""

    def __init__(
        self, runtime: Runtime, directory: Path | None = None, inventory: str | None = None
    ) -> None:
        """By default, the shipped tagger with its own inventory."""
        self._runtime, self._directory = runtime, directory or SHIPPED_TAGGER
        values = model_directory.read_config_values(self._directory, "a tagger's workdir")
        if values.get("method") != TAGGER_METHOD or not (self._directory / NETWORK_FILE).exists():
            raise UserError(f"{self._directory} has no tagger. Train one with configs/tagger.py.")
        self._config = parse_config(values, TaggerConfig).model
        self.inventory = inventory or self._config.inventory
        if (self._config.inventory, self.inventory) == ("pdtb2", "pdtb3"):
            raise UserError(f"{self._directory} is a PDTB 2 tagger. Set the inventory to pdtb2.")
        self._code_table = build_code_table(self._config.inventory, self.inventory)
        self._paths = [self._directory / x for x in _FILES if (self._directory / x).exists()]

    def copy_to(self, directory: Path) -> None:
        directory.mkdir(exist_ok=True)
        for path in self._paths:
            shutil.copyfile(path, directory / path.name)

    def tag_documents(self, documents: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Returns each document's codes: code i relates sentence i - 1 to sentence i."""
        prefix = [self._digest, self._runtime.precision, PUNKT_SPLITTER]
        keys = [compute_fingerprint("\n".join([*prefix, *sentences])) for sentences in documents]
        path = get_cache_directory("codes") / "codes.sqlite"
        try:
            with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache:
                senses = self._get_senses(cache, dict(zip(keys, documents, strict=True)))
        except sqlite3.Error as error:
            raise UserError(f"Cannot use the cache {path} ({error}). Delete it.") from None
        return [
            np.insert(self._code_table[list(senses[key])], 0, FIRST_SENTENCE_CODE) for key in keys
        ]

    @functools.cached_property
    def _digest(self) -> str:
        return hashlib.sha256(b"".join(path.read_bytes() for path in self._paths)).hexdigest()

    @functools.cached_property
    def _tagger(self) -> Tagger:
        return Tagger.load(self._directory, self._config, self._runtime)

    def _get_senses(
        self, cache: sqlite3.Connection, documents: Mapping[bytes, Sequence[str]]
    ) -> dict[bytes, bytes]:
        """Returns one byte per pair of adjacent sentences, and caches those that are new."""
        cache.execute("CREATE TABLE IF NOT EXISTS senses (key BLOB PRIMARY KEY, senses BLOB)")
        query = "SELECT key, senses FROM senses WHERE key = ?"
        cached = dict(row for key in documents for row in cache.execute(query, (key,)))
        missing = {key: sentences for key, sentences in documents.items() if key not in cached}
        if not missing:
            return cached
        pairs = [pair for sentences in missing.values() for pair in itertools.pairwise(sentences)]
        pair_counts = np.array([len(sentences) - 1 for sentences in missing.values()])
        parts = split_segments(self._tagger.predict_senses(pairs).astype(np.uint8), pair_counts)
        computed = {key: part.tobytes() for key, part in zip(missing, parts, strict=True)}
        with cache:
            cache.executemany("INSERT OR REPLACE INTO senses VALUES (?, ?)", computed.items())
        return cached | computed

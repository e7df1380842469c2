"""Peak memory of preparing a synthetic corpus of paraWP's size and packing one epoch of it.

The pipeline is the real one, except that a fake tagger assigns the discourse senses.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.measure import get_peak_gigabytes, print_metrics
from mgc_jax.artifacts.prepared_corpus import open_corpus
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.config.schema import Config
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.discourse.senses import INVENTORIES
from mgc_jax.jobs.prepare import prepare_corpus
from mgc_jax.methods.dtransformer.config import DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.neural import TokenizedCorpus
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.nn.hub import Pretrained
from mgc_jax.recipes import load_config
from mgc_jax.runtime.runtime import Runtime

_SENTENCES_PER_DOCUMENT, _MIN_SENTENCE_WORDS, _MAX_SENTENCE_WORDS = 25, 10, 30
_DISTINCT_SENTENCE_COUNT, _FREQUENT_TOKEN_COUNT = 100_000, 5000


class FakeTagger:
    def predict_senses(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        return np.arange(len(pairs)) % len(INVENTORIES["pdtb3"])


def list_frequent_words(encoder: str) -> list[str]:
    tokenizer = Pretrained.resolve(encoder).load_tokenizer()
    tokens = [tokenizer.decode([token_id]) for token_id in range(_FREQUENT_TOKEN_COUNT)]
    return [x[1:] for x in tokens if x.startswith(" ") and x[1:].isalpha() and x.islower()]


def write_corpus(directory: Path, document_count: int, words: Sequence[str]) -> None:
    """Writes documents of about 500 words in paraWP's layout."""
    rng, vocabulary = np.random.default_rng(0), np.array(words, object)
    lengths = rng.integers(_MIN_SENTENCE_WORDS, _MAX_SENTENCE_WORDS + 1, _DISTINCT_SENTENCE_COUNT)
    texts = [" ".join(rng.choice(vocabulary, length)).capitalize() + "." for length in lengths]
    sentences = np.array(texts, object)
    for split, fraction in (("train", 0.9), ("valid", 0.05), ("test", 0.05)):
        for side in ("HPC", "MGC"):
            with (directory / f"{split}.{side}").open("w", encoding="utf-8") as file:
                for _ in range(round(document_count * fraction / 2)):
                    print(" ".join(rng.choice(sentences, _SENTENCES_PER_DOCUMENT)), file=file)


def pack_epoch(config: Config[DTransformerConfig], directory: Path) -> tuple[int, int]:
    """Returns the number of tokens in one epoch's batches, and of positions including padding."""
    runtime = Runtime()
    preprocessor = Preprocessor.load(directory, runtime)
    method = DTransformerMethod.initialise(config.model, preprocessor, 0, runtime)
    data = TokenizedCorpus(open_corpus(directory), preprocessor, directory)
    batches = method.create_task(config, data, Workdir.from_path(directory)).batches
    token_count = position_count = 0
    for step in range(batches.epoch_ends[0]):
        sentences = batches.build_batch(step, 1)[0].inputs.sentences
        assert isinstance(sentences, PackedBatch)
        token_count += int(np.count_nonzero(sentences.segment_ids_RT))
        position_count += sentences.segment_ids_RT.size
    return token_count, position_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=330_000)
    document_count = parser.parse_args().documents
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        mock.patch.object(CachedTagger, "_tagger", FakeTagger()),
    ):
        os.environ["MGC_CACHE_DIR"] = temporary_directory  # keeps fake codes out of the real cache
        config = load_config("parawp", {"data.path": temporary_directory}).config
        words = list_frequent_words(config.model.encoder)
        write_corpus(Path(temporary_directory), document_count, words)

        directory, start = Path(temporary_directory) / "corpus", time.perf_counter()
        prepare_corpus(config, directory)
        prepared_at, preparing_peak = time.perf_counter(), get_peak_gigabytes()
        token_count, position_count = pack_epoch(config, directory)
        print_metrics(
            documents=document_count,
            training_tokens=token_count,
            rows_filled=token_count / position_count,
            preparing_seconds=prepared_at - start,
            packing_seconds=time.perf_counter() - prepared_at,
            directory_gigabytes=sum(path.stat().st_size for path in directory.rglob("*")) / 1e9,
            peak_gigabytes_preparing=preparing_peak,
            peak_gigabytes=get_peak_gigabytes(),
        )


if __name__ == "__main__":
    main()

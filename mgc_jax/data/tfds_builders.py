"""The paper's four corpora as TensorFlow Datasets builders, which need no TensorFlow.

Paralfqa(data_dir="data").download_and_prepare()
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from mgc_jax.config.schema import CorpusName, DataConfig
from mgc_jax.data.sources import load_raw_corpus
from mgc_jax.text.records import RawCorpus


class _PairedCorpusBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    CORPUS: CorpusName

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"file_format": "array_record", **options})

    def download_and_prepare(self, *, manual_dir: str | None = None, **options: Any) -> None:
        config = tfds.download.DownloadConfig(try_download_gcs=False, manual_dir=manual_dir)
        super().download_and_prepare(**{"download_config": config, **options})

    def _info(self) -> Any:
        texts = {name: tfds.features.Text() for name in ("id", "human", "machine")}
        features = tfds.features.FeaturesDict({**texts, "true_rewrite": np.bool_})
        return tfds.core.DatasetInfo(builder=self, description=self.__doc__, features=features)

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        path = str(dl_manager.manual_dir) if self.MANUAL_DOWNLOAD_INSTRUCTIONS else ""
        corpus = load_raw_corpus(DataConfig(self.CORPUS, path))
        return {split: self._generate_examples(corpus, split) for split in corpus.splits}

    def _generate_examples(self, corpus: RawCorpus, split: str) -> Iterator[tuple[str, Any]]:
        humans = {}
        for document in corpus.splits[split]():
            if not document.label:
                humans[document.pair_id] = document.text
                continue
            texts = {"human": humans.pop(document.pair_id), "machine": document.text}
            yield document.id, {"id": document.group, **texts, "true_rewrite": corpus.true_rewrites}


class Paralfqa(_PairedCorpusBuilder):
    """Long-form answers and their DIPPER paraphrases."""

    CORPUS = "paralfqa"


class Plagbench(_PairedCorpusBuilder):
    """PlagBench's paraphrases."""

    CORPUS = "plagbench"


class M4Wikihow(_PairedCorpusBuilder):
    """WikiHow articles, and machine articles on the same topics."""

    CORPUS = "m4"


class Parawp(_PairedCorpusBuilder):
    """Stories and their GPT-3.5 retellings."""

    CORPUS = "parawp"
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Unpack the authors' archive, and pass it as manual_dir."

"""OpenAI's RoBERTa detector, as transformers runs it."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from benchmarks.peers.padding import DEVICE, PaddedGroups, Variant
from mgc_jax.config.schema import Precision
from mgc_jax.nn.hub import Pretrained

PUBLISHED_DETECTOR = "openai-community/roberta-large-openai-detector"


class PublishedDetector:
    def __init__(self, precision: Precision = "float32") -> None:
        name, revision = PUBLISHED_DETECTOR, Pretrained.resolve(PUBLISHED_DETECTOR).revision
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
        self._model = transformers.AutoModelForSequenceClassification.from_pretrained(
            name, revision=revision, dtype=precision
        ).to(DEVICE)

    @torch.inference_mode()
    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        """Runs on length buckets, and reads only the first 512 tokens of a text."""
        sequences = [np.array(x) for x in self._tokenizer(list(texts), truncation=True).input_ids]
        groups = PaddedGroups(Variant("buckets", "eager"), sequences)
        pad_id = self._tokenizer.pad_token_id
        logits = groups.map(lambda x: self._model(x.where(x >= 0, pad_id), x >= 0).logits)
        return logits.float().cpu().numpy()

"""The discourse tagger, from pairs of sentences to logits, without the cache."""

import functools
import itertools
from collections.abc import Sequence

import torch

from benchmarks.inputs import Inputs
from benchmarks.peers import encoders
from benchmarks.peers.padding import PaddedGroups, Variant
from benchmarks.workloads.base import Trial, Workload, count_flops, merge_adapters, run_inference
from mgc_jax.discourse.batching import SentencePairs
from mgc_jax.discourse.tagger import Tagger
from mgc_jax.text.sentences import split_sentences


class Tagging(Workload):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        self._tagger = Tagger.initialise(inputs.load_config("tagger").model, 0, self.runtime)

    @functools.cached_property
    def _peer(self) -> encoders.Tagger:
        params = self._tagger.params
        peer = encoders.Tagger(params.architecture, merge_adapters(params))
        return peer.to_inference(self.runtime.precision)

    def build_trial(self, texts: Sequence[str]) -> Trial:
        tagger = self._tagger
        pairs = [pair for text in texts for pair in itertools.pairwise(split_sentences(text))]
        pairs = pairs or [(texts[0], texts[0])]

        def tokenize_pairs() -> SentencePairs:
            return SentencePairs(pairs, tagger.tokenizer, tagger.config.pair_tokens)

        def predict_logits(variant: Variant) -> torch.Tensor:
            inputs = tokenize_pairs()
            mask_positions = list(inputs.mask_positions[:, None])
            return self._peer(variant, PaddedGroups(variant, inputs.sequences, mask_positions))

        encoder = tagger.params.architecture.transformer
        return Trial(
            len(texts),
            count_flops(encoder, tokenize_pairs().sequences, has_one_output=True),
            functools.partial(tagger.predict_logits, pairs),
            lambda variant: functools.partial(run_inference, lambda: predict_logits(variant)),
        )

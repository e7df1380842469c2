"""Training batches from the pair sampler, with hard negatives mined before each epoch."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packing import PackingPlan
from mgc_jax.batching.pair_sampler import PairSampler, Window
from mgc_jax.batching.text_windows import PackedWindows
from mgc_jax.config.schema import Config
from mgc_jax.methods.roberta.batching import collate_windows
from mgc_jax.methods.roberta.config import RobertaConfig
from mgc_jax.methods.roberta.loss import TrainingBatch
from mgc_jax.runtime.distributed import all_gather
from mgc_jax.text.tokenizer import SPECIAL_TOKEN_COUNT, Tokenizer

_FILL_FRACTION = 0.92  # the slack lets the packer fit a step into its rows nearly every time
_TOKENS_PER_WORD = 1.25  # slightly low, so that a step samples enough windows at once
_HARD_FRACTION = 0.05  # of the human texts that mining scores


class SampledBatches:
    def __init__(
        self,
        sampler: PairSampler,
        config: Config[RobertaConfig],
        tokenizer: Tokenizer,
        buckets: ShapeBuckets,
        predict_logits: Callable[[Params, Sequence[str]], np.ndarray],
        scratch_directory: Path,
    ) -> None:
        self._sampler, self._config, self._tokenizer = sampler, config, tokenizer
        self._buckets, self._predict_logits = buckets, predict_logits
        self._scratch_directory = scratch_directory
        epoch_steps = max(config.model.sampler.epoch_tokens // config.train.batch_tokens, 1)
        step_count = max(round(config.train.epochs * epoch_steps), config.train.min_steps, 1)
        self.epoch_ends: Sequence[int] = [*range(epoch_steps, step_count, epoch_steps), step_count]

    def start_epoch(self, epoch: int, get_params: Callable[[], Params]) -> None:
        """Mines hard negatives. They are stored, because a resumed run has later parameters."""
        if not epoch or not self._config.model.sampler.hard_negative_rate:
            return
        path = self._scratch_directory / f"hard-negatives-{epoch}.npy"
        is_stored = all_gather(path.exists()).all()
        indices = np.load(path) if is_stored else self._mine_hard_negatives(epoch, get_params())
        if not is_stored and jax.process_index() == 0:
            partial_path = path.with_suffix(".partial.npy")
            np.save(partial_path, indices)
            partial_path.replace(path)
        self._sampler.hard_negatives = indices.tolist()

    def build_batch(self, step: int, shard_count: int) -> tuple[TrainingBatch, int]:
        budget = self._config.train.batch_tokens * _FILL_FRACTION
        sequences: list[np.ndarray] = []
        labels: list[np.ndarray] = []
        for pair in itertools.batched(self._sample_tokenized_windows(step, budget), 2):
            budget -= sum(len(tokens) for tokens, _ in pair)
            if budget < 0 and sequences:
                break
            sequences += [tokens for tokens, _ in pair]
            labels += [token_labels for _, token_labels in pair]

        def pack(plan: PackingPlan) -> PackedWindows:
            return PackedWindows(plan.build_batch(sequences), plan.scatter_to_slots(plan.start))

        lengths, pairs = np.fromiter(map(len, sequences), int), np.arange(len(sequences)) // 2
        max_width = self._config.model.window_tokens
        batch = collate_windows(
            pack, lengths, np.concatenate(labels), pairs, max_width, shard_count, self._buckets
        )
        return batch, int(lengths.sum())

    def _sample_tokenized_windows(
        self, step: int, token_count: float
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields the token ids and token labels of each window, pair after pair."""
        rng = random.Random(f"{self._config.seed} {step}")
        windows = self._sampler.sample_windows(rng, token_count / _TOKENS_PER_WORD)
        texts = [sentence for window in windows for sentence in window.sentences]
        token_ids = iter(self._tokenizer.encode(texts))
        for window in windows:
            yield self._join_sentences(window, [next(token_ids) for _ in window.sentences])

    def _join_sentences(
        self, window: Window, sentences: list[list[int]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Truncates to the window. A special token has the label of its neighbour."""
        max_length = self._config.model.window_tokens - SPECIAL_TOKEN_COUNT
        tokens = list(itertools.islice(itertools.chain.from_iterable(sentences), max_length))
        labels = np.repeat(window.labels, [len(ids) for ids in sentences])[:max_length]
        if not len(labels):
            return np.array(self._tokenizer.special_token_ids), np.full(2, window.labels[0])
        input_ids = np.array([self._tokenizer.bos_id, *tokens, self._tokenizer.eos_id])
        return input_ids, np.concatenate([labels[:1], labels, labels[-1:]])

    def _mine_hard_negatives(self, epoch: int, params: Params) -> np.ndarray:
        """Scores one window of as many human texts as take half an epoch's tokens."""
        model = self._config.model
        rng = random.Random(f"{self._config.seed} mining {epoch}")
        count = max(model.sampler.epoch_tokens // (2 * model.window_tokens), 1)
        indices, texts = self._sampler.sample_human_windows(rng, count)
        order = np.argsort(-self._predict_logits(params, texts), kind="stable")
        return np.array(indices)[order[: math.ceil(_HARD_FRACTION * len(indices))]]

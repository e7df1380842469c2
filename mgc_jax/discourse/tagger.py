"""The PDTB tagger: BERT reads two consecutive sentences and classifies their relation."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mgc_jax.array_types import Array, Params
from mgc_jax.artifacts.model_directory import TOKENIZER_FILE
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.packing import assign_shards, pack_sequences
from mgc_jax.config.schema import Config
from mgc_jax.discourse.batching import PackedPairs, SentencePairs
from mgc_jax.discourse.config import TaggerConfig
from mgc_jax.discourse.relations import NON_COMMERCIAL_GENRES, Relation
from mgc_jax.discourse.senses import INVENTORIES
from mgc_jax.errors import UserError
from mgc_jax.nn.bert import BERT_MODEL_TYPES, BertConfig
from mgc_jax.nn.classifier import SequenceClassifier
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.layers import Dropout
from mgc_jax.nn.model_params import ModelParams, merge_and_replicate
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.tokenizer import Tokenizer
from mgc_jax.training.loop import train
from mgc_jax.training.task import ShuffledBatches, Task


class TrainingBatch(NamedTuple):
    inputs: PackedPairs
    targets_SC: Array  # each pair's distribution over the senses; they sum to 1 over a step


class Tagger:
    def __init__(
        self,
        config: TaggerConfig,
        tokenizer: Tokenizer,
        params: ModelParams[BertConfig],
        runtime: Runtime,
    ) -> None:
        self.config, self.tokenizer, self.params, self.runtime = config, tokenizer, params, runtime
        self.model = model = _build_model(params.architecture, config, lora_rank=0)

        def forward(params: Params, batch: PackedPairs) -> jax.Array:
            return model.merge_params(params)(batch.tokens, batch.mask_indices_S)

        self._forward = runtime.jit_data_parallel(forward)

    @classmethod
    def initialise(cls, config: TaggerConfig, seed: int, runtime: Runtime) -> Self:
        base = Pretrained.resolve(config.encoder)
        encoder = BertConfig.from_hub(base.read_config(*BERT_MODEL_TYPES), config.encoder_layers)
        encoder.transformer.require_length(config.pair_tokens, "pair_tokens")
        model = _build_model(encoder, config, config.lora_rank)
        params = ModelParams.from_pretrained(encoder, model, seed, base, encoder.get_hub_names())
        return cls(config, base.load_tokenizer(), params, runtime)

    @classmethod
    def fit(
        cls,
        config: Config[TaggerConfig],
        splits: Mapping[str, Sequence[Relation]],
        workdir: Workdir,
        runtime: Runtime,
    ) -> Self:
        tagger = cls.initialise(config.model, config.seed, runtime)
        task = tagger._create_task(config, splits)
        trainable = train(task, config.train, config.seed, workdir, runtime)
        tagger.params = tagger.params.with_trainable(trainable)
        return tagger

    @classmethod
    def load(cls, directory: Path, config: TaggerConfig, runtime: Runtime) -> Self:
        params = ModelParams.load(directory, BertConfig, BertConfig.get_hub_names)
        tokenizer = Pretrained.resolve(params.base or str(directory)).load_tokenizer()
        return cls(config, tokenizer, params, runtime)

    def save(self, directory: Path) -> None:
        self.params.save(directory)
        if not self.params.base:
            self.tokenizer.save(directory / TOKENIZER_FILE)

    def predict_senses(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Returns the index in the inventory of each pair of normalised sentences."""
        return self.predict_logits(pairs).argmax(axis=1) if pairs else np.zeros(0, int)

    def predict_logits(
        self, pairs: Sequence[tuple[str, str]], params: Params | None = None
    ) -> np.ndarray:
        inputs = SentencePairs(pairs, self.tokenizer, self.config.pair_tokens)
        predictor = Predictor(self._forward, params or self._inference_params, self.runtime)
        return predictor.predict_sequences(inputs.lengths, inputs.width, inputs.pack)

    @functools.cached_property
    def _inference_params(self) -> Params:
        return self.params.get_inference_params(self.model, self.runtime)

    def _create_task(
        self, config: Config[TaggerConfig], splits: Mapping[str, Sequence[Relation]]
    ) -> Task[TrainingBatch]:
        model = _build_model(self.params.architecture, self.config, self.config.lora_rank)
        relations = _select_training_relations(splits["train"], self.config)
        pairs = SentencePairs([x.texts for x in relations], self.tokenizer, self.config.pair_tokens)
        targets = np.zeros((len(relations), len(INVENTORIES[self.config.inventory])), np.float32)
        for target, relation in zip(targets, relations, strict=True):
            target[list(relation.senses)] = 1 / len(relation.senses)

        def collate(indices: np.ndarray, shard_count: int) -> TrainingBatch:
            lengths, buckets = pairs.lengths[indices], self.runtime.get_training_buckets(4)
            shards = assign_shards(lengths, shard_count)
            plan = pack_sequences(lengths, shards, shard_count, pairs.width, buckets)
            targets_SC = plan.scatter_to_slots(targets[indices] / len(indices))
            return TrainingBatch(pairs.pack(indices, plan), targets_SC)

        def compute_loss(params: Params, batch: TrainingBatch, key: jax.Array) -> jax.Array:
            logits_SC = model.merge_params(params)(*batch.inputs, Dropout(self.config.dropout, key))
            return optax.softmax_cross_entropy(
                logits_SC.astype(jnp.float32), batch.targets_SC
            ).sum()

        def validate(params: Params) -> dict[str, float]:
            held_out = [relation for relation in splits["validation"] if relation.adjacent]
            params = merge_and_replicate(params, self.runtime)
            senses = self.predict_logits([x.texts for x in held_out], params).argmax(axis=1)
            is_correct = [sense in x.senses for sense, x in zip(senses, held_out, strict=True)]
            return {"accuracy": float(np.mean(is_correct))}

        groups = np.arange(len(relations))
        batches = ShuffledBatches(pairs.lengths, groups, collate, config.train, config.seed)
        return Task(self.params.trainable, self.params.frozen, compute_loss, batches, validate)


def _build_model(
    encoder: BertConfig, config: TaggerConfig, lora_rank: int
) -> AbstractModel[SequenceClassifier]:
    return AbstractModel(SequenceClassifier(encoder, len(INVENTORIES[config.inventory]), lora_rank))


def _select_training_relations(
    relations: Sequence[Relation], config: TaggerConfig
) -> list[Relation]:
    selected = []
    for relation in relations:
        is_licensed = config.non_commercial or relation.genre not in NON_COMMERCIAL_GENRES
        if relation.senses and is_licensed:
            selected += [relation] * (config.adjacent_repeats if relation.adjacent else 1)
    if not selected:
        raise UserError(f"No training row has a {config.inventory} sense. Check the labels.")
    return selected

import dataclasses
import functools

import jax
import numpy as np
import pytest
from scipy.special import log_expit, log_softmax, logit

from mgc_jax.batching.buckets import ShapeBuckets
from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.batching.tokenized import TokenizedDocuments
from mgc_jax.methods.mhbart.batching import PairBatcher
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.mhbart.loss import compute_loss
from mgc_jax.nn.bart import Bart
from mgc_jax.nn.params import AbstractModel
from tests.reference.generation import CONFIG, PARAMS

# The targets have the human text's edits of up to two tokens.
MACHINES = [[10, 11, 12, 13], [20, 21, 22, 23, 24, 25], [30, 31]]
HUMANS = [[10, 91, 92, 12, 13], [20, 93, 24, 94], [30, 31, 95]]
TARGETS = [[10, 91, 92, 12, 13], [20, 21, 22, 23, 24, 94], [30, 31, 95]]
MODEL = AbstractModel(Bart(CONFIG))
SETTINGS = MhBartConfig(
    window_tokens=16, edit_tokens=2, shortlist=0, separation=0.5, human_share=0.25, copy_margin=-7.0
)


@jax.jit
def compute_logits(params, source, target):
    bart = MODEL.merge_params(params)
    return bart.compute_logits(bart.decode(target, bart.encode(source)))


def compute_log_probabilities(source, target):
    """Runs one unpacked pair through the full softmax. The result includes BOS and EOS."""

    def pad_sequence(ids):
        input_ids = np.pad([CONFIG.bos_id, *ids, CONFIG.eos_id], (0, 8 - len(ids)))[None]
        return PackedBatch(input_ids, np.arange(10)[None], np.arange(10)[None] < len(ids) + 2)

    labels = [CONFIG.bos_id, *target, CONFIG.eos_id]
    logits = np.float64(compute_logits(PARAMS, pad_sequence(source), pad_sequence(target)))
    return log_softmax(logits, axis=1)[np.arange(len(labels)), labels]


@pytest.mark.parametrize(
    ("shard_count", "changes"), [(1, {}), (2, {}), (1, {"separation": 0, "human_share": 0})]
)
def test_loss_is_rewriting_plus_copying_plus_separation(shard_count, changes):
    settings = dataclasses.replace(SETTINGS, **changes)
    rewriting = list(map(compute_log_probabilities, MACHINES, TARGETS))
    human_copies = list(map(compute_log_probabilities, HUMANS, HUMANS))
    machine_copies = list(map(compute_log_probabilities, MACHINES, MACHINES))
    human_margins, machine_margins = (
        np.array([logit(np.exp(x[1:])).mean() - settings.copy_margin for x in copies])
        for copies in (human_copies, machine_copies)
    )
    expected = -(
        (1 - settings.human_share) * np.concatenate(rewriting).mean()
        + settings.human_share * np.concatenate(human_copies).mean()
        + settings.separation * np.mean([log_expit(human_margins), log_expit(-machine_margins)])
    )

    documents = TokenizedDocuments.from_sentences(MACHINES + HUMANS, [np.zeros(1)] * 6)
    batcher = PairBatcher(documents, [(0, 3), (1, 4), (2, 5)], settings, CONFIG, ShapeBuckets())
    batch = batcher.collate(np.arange(len(batcher.rows.row_lengths)), shard_count)

    @jax.jit
    @functools.partial(jax.vmap, in_axes=(None, 0))
    def compute_shard_losses(params, shard):
        return compute_loss(MODEL.merge_params(params), shard, settings, None)

    assert compute_shard_losses(PARAMS, batch).sum() == pytest.approx(expected, rel=1e-5)

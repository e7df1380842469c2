"""MhBART's loss: rewrite machine text as human text, and copy human text."""

import jax
import jax.numpy as jnp
import numpy as np

from mgc_jax.batching.packed_batch import PackedBatch
from mgc_jax.methods.mhbart.batching import TrainingBatch, get_pass_count
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.nn.attention import build_segment_mask
from mgc_jax.nn.bart import Bart
from mgc_jax.nn.kernels.log_odds import compute_log_odds
from mgc_jax.nn.layers import Dropout


def compute_loss(
    bart: Bart, batch: TrainingBatch, config: MhBartConfig, key: jax.Array
) -> jax.Array:
    targets, pass_count = batch.targets, get_pass_count(config)
    target_normaliser, human_normaliser, pair_normaliser = batch.normalisers
    log_odds_RT = _compute_target_log_odds(bart, batch, Dropout(config.dropout, key))

    token_losses_RT = jnp.where(targets.segment_ids_RT > 0, jax.nn.softplus(-log_odds_RT), 0)
    cross_entropies = token_losses_RT.reshape(pass_count, -1).sum(axis=1)  # one per pass
    loss = (1 - config.human_share) * target_normaliser * cross_entropies[0]
    if config.human_share:
        loss += config.human_share * human_normaliser * cross_entropies[1]
    if config.separation:
        # A human text should be copied with log-odds above the margin, and a machine text below.
        margins_RT = _average_by_sequence(log_odds_RT, targets) - config.copy_margin
        _, human_margins, machine_margins = jnp.split(margins_RT, pass_count)
        is_counted = jnp.split(targets.position_ids_RT == 1, pass_count)  # once per sequence
        human_loss = jnp.where(is_counted[1], jax.nn.softplus(-human_margins), 0).sum()
        machine_loss = jnp.where(is_counted[2], jax.nn.softplus(machine_margins), 0).sum()
        loss += config.separation * pair_normaliser * (human_loss + machine_loss) / 2
    return loss


def _compute_target_log_odds(bart: Bart, batch: TrainingBatch, dropout: Dropout) -> jax.Array:
    sources, targets = batch.sources, batch.targets
    encoder_output = bart.encode(sources, dropout)
    source_count, target_count = len(sources.input_ids_RT), len(targets.input_ids_RT)
    if target_count > source_count:
        repeated_sources = sources.select_rows(np.arange(target_count) % source_count)
        encoder_output = encoder_output._replace(batch=repeated_sources)
    hidden_ND = bart.decode(targets, encoder_output, dropout)
    embeddings_VD, labels_N = bart.token_embeddings[...], targets.unpad(targets.input_ids_RT)
    if len(batch.shortlist_V):
        embeddings_VD = embeddings_VD[batch.shortlist_V]
        labels_N = jnp.searchsorted(batch.shortlist_V, labels_N)
    return targets.repad(compute_log_odds(hidden_ND, embeddings_VD, labels_N))


def _average_by_sequence(values_RT: jax.Array, batch: PackedBatch) -> jax.Array:
    """Gives each position the mean of its sequence, without the BOS token."""
    mask_RTT = build_segment_mask(batch, batch) & (batch.position_ids_RT > 0)[:, None]
    return jnp.where(mask_RTT, values_RT[:, None], 0).sum(-1) / jnp.maximum(mask_RTT.sum(-1), 1)

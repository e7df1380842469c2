"""Beam search, with the scoring and stopping rules that transformers has by default.

A text's beams are read as one span of K tokens. Each step adds K slots to the cache, and a mask
selects the slots of each beam's history, so the cache is never reordered or the source repeated.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mgc_jax.decoding.greedy import DecodingOutput
from mgc_jax.nn.attention import KeyValues
from mgc_jax.nn.bart import Bart, Cache, CacheIndices


class _State(NamedTuple):
    length: jax.Array
    cache: Cache
    tokens_RKL: jax.Array
    history_mask_RKM: jax.Array
    scores_RK: jax.Array  # summed log-probabilities
    finished_RK: jax.Array  # the best finished outputs' mean log-probabilities
    best: DecodingOutput
    active_R: jax.Array


def decode_beam_search(
    bart: Bart,
    cross_attention_cache: list[KeyValues],
    max_lengths_R: jax.Array,
    max_length: int,
    num_beams: int,
) -> DecodingOutput:
    """Returns the finished output with the best mean log-probability.

    No entry of `max_lengths_R` may exceed `max_length`.
    """
    config, row_count = bart.config, len(max_lengths_R)
    row_R1, beam_1K = jnp.arange(row_count)[:, None], jnp.arange(num_beams)[None]

    def decode_position(state: _State) -> _State:
        position = state.length - 1
        index_RK = jnp.broadcast_to(position * num_beams + beam_1K, (row_count, num_beams))
        history_mask_RKM = state.history_mask_RKM.at[row_R1, beam_1K, index_RK].set(True)
        inputs = state.tokens_RKL[:, :, position], jnp.full((row_count, num_beams), position)
        logits_RKV, cache = bart.decode_step(
            *inputs, CacheIndices(index_RK, history_mask_RKM), state.cache, cross_attention_cache
        )
        forced_V = jnp.where(jnp.arange(config.vocab_size) == config.bos_id, 0, -jnp.inf)
        steps_RKV = jnp.where(position == 0, forced_V[None, None], jax.nn.log_softmax(logits_RKV))

        # Twice as many candidates as beams, so that enough go on even if each beam ends here.
        totals_RKV = state.scores_RK[:, :, None] + steps_RKV
        scores_RC, flat_RC = jax.lax.top_k(totals_RKV.reshape(row_count, -1), 2 * num_beams)
        parents_RC, chosen_RC = jnp.divmod(flat_RC, config.vocab_size)
        tokens_RCL = state.tokens_RKL[row_R1, parents_RC].at[:, :, state.length].set(chosen_RC)
        ends_RC = (chosen_RC == config.eos_id) | (state.length + 1 >= max_lengths_R[:, None])
        scores_RK, kept_RK = jax.lax.top_k(jnp.where(ends_RC, -jnp.inf, scores_RC), num_beams)

        ending_RK = ends_RC[:, :num_beams] & state.active_R[:, None]
        means_RK = jnp.where(ending_RK, scores_RC[:, :num_beams] / state.length, -jnp.inf)
        better_R = means_RK.max(axis=1) > state.finished_RK[:, 0]
        finished_RK, _ = jax.lax.top_k(jnp.hstack([state.finished_RK, means_RK]), num_beams)
        newest_RL = tokens_RCL[row_R1[:, 0], means_RK.argmax(axis=1)]
        best = DecodingOutput(
            jnp.where(better_R[:, None], newest_RL, state.best.tokens_RL),
            jnp.where(better_R, state.length + 1, state.best.lengths_R),
            state.best.pass_counts_R + state.active_R,
        )
        return _State(
            length=state.length + 1,
            cache=cache,
            tokens_RKL=tokens_RCL[row_R1, kept_RK],
            history_mask_RKM=history_mask_RKM[row_R1, parents_RC[row_R1, kept_RK]],
            scores_RK=scores_RK,
            finished_RK=finished_RK,
            best=best,
            active_R=state.active_R & (scores_RK[:, 0] / state.length > finished_RK[:, -1]),
        )

    tokens_RKL, zeros_R = (
        jnp.full((row_count, num_beams, max_length), config.eos_id),
        jnp.zeros_like(max_lengths_R),
    )
    minus_infinity_RK = jnp.full((row_count, num_beams), -jnp.inf)
    start = _State(
        length=jnp.array(1),
        cache=bart.init_cache(row_count, max_length * num_beams),
        tokens_RKL=tokens_RKL,
        history_mask_RKM=jnp.zeros((row_count, num_beams, max_length * num_beams), bool),
        scores_RK=minus_infinity_RK.at[:, 0].set(0),
        finished_RK=minus_infinity_RK,
        best=DecodingOutput(tokens_RKL[:, 0], zeros_R + 1, zeros_R),
        active_R=max_lengths_R > 1,
    )
    return jax.lax.while_loop(lambda state: state.active_R.any(), decode_position, start).best

"""Speculative greedy decoding, with the input as the draft.

One decoder pass reads a span of the draft and accepts the prefix that greedy decoding would
also have produced, plus one new token. Any draft gives the same tokens; a good one, sooner.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp

from mgc_jax.nn.attention import KeyValues
from mgc_jax.nn.bart import Bart, Cache, CacheIndices

# Tokens per pass, after a rejection and after an acceptance. 4 cost little more than 1.
SPAN_LENGTHS = (4, 32)
_CONTEXT_LENGTH = 4  # output tokens that are searched for in the draft
_MATCH_REWARD = 8  # the distance by which each matching token may move the cursor


class DecodingOutput(NamedTuple):
    tokens_RL: jax.Array
    lengths_R: jax.Array
    pass_counts_R: jax.Array


class _State(NamedTuple):
    output: DecodingOutput
    cache: Cache
    cursor_R: jax.Array  # the index in the draft of the next proposed token
    active_R: jax.Array  # not finished
    is_accepting: jax.Array  # most rows accepted the last pass's proposals


def decode_greedy(
    bart: Bart,
    cross_attention_cache: list[KeyValues],
    draft_RT: jax.Array,
    max_lengths_R: jax.Array,
    max_length: int,
    span_lengths: Sequence[int] = SPAN_LENGTHS,
) -> DecodingOutput:
    """`span_lengths=[1]` is plain greedy decoding.

    No entry of `max_lengths_R` may exceed `max_length`.
    """
    zeros_R = jnp.zeros_like(max_lengths_R)
    start = DecodingOutput(
        jnp.full((len(max_lengths_R), max_length), bart.config.eos_id), zeros_R + 1, zeros_R
    )
    cache = bart.init_cache(len(max_lengths_R), max_length)
    state = _State(start, cache, zeros_R, max_lengths_R > 1, jnp.array(True))
    verify_span = functools.partial(
        _verify_span, bart, cross_attention_cache, draft_RT, max_lengths_R, span_lengths[0]
    )

    def is_unfinished(state: _State) -> jax.Array:
        return state.active_R.any()

    def decode_while(state: _State, expected: bool, span: int) -> _State:
        return jax.lax.while_loop(
            lambda s: is_unfinished(s) & (s.is_accepting == expected),
            lambda s: verify_span(s, span),
            state,
        )

    def decode_long_then_short(state: _State) -> _State:
        # Loops update the cache in place, where the branches of a conditional would copy it.
        return decode_while(decode_while(state, True, span_lengths[1]), False, span_lengths[0])

    body = (
        decode_long_then_short
        if len(span_lengths) > 1
        else lambda s: verify_span(s, span_lengths[0])
    )
    return jax.lax.while_loop(is_unfinished, body, state).output


def _verify_span(
    bart: Bart,
    cross_attention_cache: list[KeyValues],
    draft_RT: jax.Array,
    max_lengths_R: jax.Array,
    short_span: int,
    state: _State,
    span: int,
) -> _State:
    tokens_RL, lengths_R, pass_counts_R = state.output
    row_R1, step_1S = jnp.arange(len(tokens_RL))[:, None], jnp.arange(span)[None]
    positions_RS = lengths_R[:, None] - 1 + step_1S
    proposals_RS = jnp.take_along_axis(draft_RT, state.cursor_R[:, None] + step_1S, 1, mode="clip")
    inputs_RS = jnp.hstack([tokens_RL[row_R1, positions_RS[:, :1]], proposals_RS[:, :-1]])
    mask_RSL = jnp.arange(tokens_RL.shape[1])[None, None] <= positions_RS[:, :, None]
    cache_indices = CacheIndices(positions_RS, mask_RSL)
    logits_RSV, cache = bart.decode_step(
        inputs_RS, positions_RS, cache_indices, state.cache, cross_attention_cache
    )
    chosen_RS = jnp.where(positions_RS == 0, bart.config.bos_id, logits_RSV.argmax(axis=-1))

    last_RS = (chosen_RS == bart.config.eos_id) | (positions_RS + 2 >= max_lengths_R[:, None])
    rejected_RS = chosen_RS != proposals_RS
    stop_R = (last_RS | rejected_RS | (step_1S == span - 1)).argmax(axis=1)
    accepted_counts_R = jnp.where(state.active_R, stop_R + 1, 0)
    write_indices_RS = jnp.where(
        step_1S < accepted_counts_R[:, None], positions_RS + 1, tokens_RL.shape[1]
    )
    tokens_RL = tokens_RL.at[row_R1, write_indices_RS].set(chosen_RS, mode="drop")
    output = DecodingOutput(
        tokens_RL, lengths_R + accepted_counts_R, pass_counts_R + state.active_R
    )

    active_R = state.active_R & ~last_RS[row_R1[:, 0], stop_R]
    # A rejection late in a long span is one edit in a text that is mostly copied.
    accepted_short_span_R = ~rejected_RS[:, :short_span].any(axis=1)
    is_accepting = 2 * (accepted_short_span_R & active_R).sum() >= active_R.sum()
    cursor_R = _align_cursor(output, draft_RT, state.cursor_R + accepted_counts_R)
    return _State(output, cache, cursor_R, active_R, is_accepting)


def _align_cursor(output: DecodingOutput, draft_RT: jax.Array, expected_R: jax.Array) -> jax.Array:
    """Returns the draft index that follows the output's last tokens, preferring `expected_R`."""
    back_C1 = jnp.arange(1, _CONTEXT_LENGTH + 1)[:, None]
    indices_1T = jnp.arange(draft_RT.shape[1])[None]
    index_RC = jnp.maximum(output.lengths_R[:, None] - back_C1.T, 0)
    recent_RC = jnp.take_along_axis(output.tokens_RL, index_RC, 1)
    same_RCT = draft_RT[:, indices_1T - back_C1] == recent_RC[:, :, None]
    matched_RT = jnp.cumprod(same_RCT.astype(int), axis=1).sum(axis=1)
    distance_RT = jnp.abs(indices_1T - expected_R[:, None])
    cost_RT = jnp.minimum(distance_RT, (_CONTEXT_LENGTH - 1.5) * _MATCH_REWARD) + distance_RT * 1e-3
    return (matched_RT * _MATCH_REWARD - cost_RT).argmax(axis=1)

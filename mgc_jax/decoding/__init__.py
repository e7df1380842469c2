"""Decoding with BART, as pure functions for `jax.jit`.

An output is `</s> <s> tokens </s>`, as transformers gives it with `forced_bos_token_id`, and is
truncated at its maximum length. Shapes add S, a span of new tokens; K, beams; and L, `max_length`.
"""

"""Networks in Flax NNX.

Modules hold shapes, not values: `params.AbstractModel` merges them with arrays inside `jax.jit`.
An array's name ends in its shape:
    R rows    T positions of a row    M positions attended to    N tokens    S sequences
    D hidden size    H heads    E head size    C classes    V vocabulary size
"""

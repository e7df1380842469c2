"""Normalisation, sentences and tokens. Nothing here imports JAX."""

"""Corpora, splits and packing. Nothing here imports JAX."""

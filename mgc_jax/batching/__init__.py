"""Host-side batching: packing, windows and samplers. Nothing here imports JAX."""

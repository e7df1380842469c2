"""Devices, precision, batched inference and multi-host training."""

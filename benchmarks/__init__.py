"""Measurements of speed and memory: the suite, and others as `python -m benchmarks.NAME`."""

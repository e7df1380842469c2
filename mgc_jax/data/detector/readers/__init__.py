"""Readers, by kind of format: each converts a `Snapshot` of upstream files to `Sample`s."""

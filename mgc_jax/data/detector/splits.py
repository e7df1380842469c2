"""Assigns samples to splits, and removes leaks and duplicates from the training split."""

from collections.abc import Iterable, Sequence

from mgc_jax.data.detector.rows import Row
from mgc_jax.data.detector.samples import Sample, hash_to_fraction
from mgc_jax.data.detector.sources import Source
from mgc_jax.data.shingles import LeakIndex, hash_shingles
from mgc_jax.text.records import HUMAN, MACHINE

_COPY_SHINGLE_SIZE, _MAX_COPIED_FRACTION = 4, 0.6


def assign_split(sample: Sample, source: Source) -> str:
    split = sample.split or source.get_split(sample.domain, sample.generator)
    is_validation_group = hash_to_fraction(source.name + sample.group) < source.validation_fraction
    return "validation" if split == "train" and is_validation_group else split


def deduplicate_training_rows(rows: Sequence[Row], held_out_rows: Iterable[Row]) -> list[Row]:
    """Drops groups that overlap a held-out human text, repeated texts, and near copies.

    A near copy is a machine text that mostly repeats its human original: its words are human.
    """
    held_out = LeakIndex(row.text for row in held_out_rows if row.label == HUMAN)
    humans = [row for row in rows if row.label == HUMAN]
    leaking_groups = {(row.source, row.group) for row in humans if held_out.has_overlap(row.text)}
    originals = {(row.source, row.group): row.text for row in humans}
    kept_rows = []
    seen_texts = set()
    for row in rows:
        group = row.source, row.group
        if group in leaking_groups or row.text in seen_texts:
            continue
        seen_texts.add(row.text)
        has_original = row.label == MACHINE and group in originals
        if not (has_original and _is_near_copy(row.text, originals[group])):
            kept_rows.append(row)
    return kept_rows


def _is_near_copy(text: str, original: str) -> bool:
    shingles = hash_shingles(text, _COPY_SHINGLE_SIZE)
    copied_shingles = shingles & hash_shingles(original, _COPY_SHINGLE_SIZE)
    return len(copied_shingles) > _MAX_COPIED_FRACTION * len(shingles)

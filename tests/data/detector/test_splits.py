import collections

from mgc_jax.data.detector.samples import Sample
from mgc_jax.data.detector.splits import assign_split, deduplicate_training_rows
from tests.data.detector.factories import make_prose, make_row, make_source


def test_validation_takes_a_fraction_of_whole_groups():
    source = make_source(validation_fraction=0.1)
    human_splits = [assign_split(Sample("Human.", str(n)), source) for n in range(2000)]
    machine_splits = [
        assign_split(Sample("Other.", str(n), "rewrite"), source) for n in range(2000)
    ]
    assert human_splits == machine_splits
    assert 160 < collections.Counter(human_splits)["validation"] < 240  # 200 ± 3 sigma


def test_held_out_domains_and_generators_never_reach_validation():
    overrides = {"sports": "calibration", "tool": "test"}
    source = make_source(split_overrides=overrides, validation_fraction=1)
    assert assign_split(Sample("", "g", domain="sports"), source) == "calibration"
    assert assign_split(Sample("", "g", "humanise", "tool"), source) == "test"
    assert assign_split(Sample("", "g", split="test"), source) == "test"
    assert assign_split(Sample("", "g"), source) == "validation"


def test_partial_overlap_with_a_held_out_text_drops_the_whole_group():
    excerpt = make_prose("excerpt", 30)
    leaking = [make_row(f"{make_prose(0)} {excerpt.upper()}"), make_row(make_prose(1), label=1)]
    unrelated = make_row(make_prose(2), source="other")  # the same group name in another source
    held_out = [make_row(f"{excerpt} {make_prose(3)}", source="test")]
    assert deduplicate_training_rows([*leaking, unrelated], held_out) == [unrelated]


def test_duplicates_and_near_copies_are_dropped():
    original, rewrite = make_row(make_prose(0)), make_row(make_prose(1), label=1)
    near_copy = make_row(original.text.replace("The", "One", 2), label=1)
    duplicate = make_row(rewrite.text, group="h", label=1)
    rows = [near_copy, original, rewrite, duplicate]
    assert deduplicate_training_rows(rows, []) == [original, rewrite]

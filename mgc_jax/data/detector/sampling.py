"""Limits the size of a source, so that no source dominates the corpus."""

import collections
import random
import re
from collections.abc import Iterable

from mgc_jax.data.detector.passages import MAX_PASSAGE_WORDS, MIN_PASSAGE_WORDS
from mgc_jax.data.detector.samples import HUMAN_TASK, Sample, hash_text, hash_to_fraction
from mgc_jax.data.detector.sources import Source

MAX_GENERATION_BYTES = 25_000_000
_METADATA_BYTES = 220  # the approximate size of a row's other fields, charged to the byte budget
_MIN_GENERATION_WORDS = 50
_DUPLICATE_PREFIX_LENGTH = 100
_COMMON_ENGLISH_WORD = re.compile(r"\b(?:the|and|of|to|is|in|I)\b", re.IGNORECASE)
_MIN_COMMON_WORD_FRACTION = 0.04


def select_samples(samples: list[Sample], source: Source) -> list[Sample]:
    if source.sampling == "passages":
        samples = _select_passages(samples, source)
    elif source.sampling == "generations":
        samples = _select_generations(samples, source)
    return [sample for sample in samples if hash_to_fraction(sample.text) < source.keep_fraction]


def _select_passages(samples: list[Sample], source: Source) -> list[Sample]:
    """Returns a random subset of the distinct English passages, within the source's limits."""
    shuffled = list(samples)
    random.Random(0).shuffle(shuffled)
    selected: dict[str, Sample] = {}
    group_sizes = collections.Counter[str]()
    for sample in shuffled:
        prefix = sample.text[:_DUPLICATE_PREFIX_LENGTH]
        is_group_full = group_sizes[sample.group] == source.max_rows_per_group
        if prefix not in selected and not is_group_full and _is_english_passage(sample.text):
            selected[prefix] = sample
            group_sizes[sample.group] += 1
    return list(selected.values())[: source.max_rows]


def _is_english_passage(text: str) -> bool:
    word_count = len(text.split())
    return (
        MIN_PASSAGE_WORDS <= word_count <= MAX_PASSAGE_WORDS
        and len(_COMMON_ENGLISH_WORD.findall(text)) >= _MIN_COMMON_WORD_FRACTION * word_count
    )


def _select_generations(samples: list[Sample], source: Source) -> list[Sample]:
    """Divides MAX_GENERATION_BYTES equally among the (domain, generator, task) strata.

    What a small stratum leaves unused goes to the larger ones.
    """
    strata = collections.defaultdict(list)
    for sample in _drop_short_and_duplicate_texts(samples):
        # Sources number their prompts alike. The prefix makes their hash orders independent.
        qualified = sample._replace(group=f"{source.name}:{sample.group}")
        strata[sample.domain, sample.generator, sample.task].append(qualified)
    smallest_first = sorted(strata.values(), key=lambda stratum: sum(map(_get_size, stratum)))

    selected = []
    remaining_bytes = MAX_GENERATION_BYTES
    for index, stratum in enumerate(smallest_first):
        budget = remaining_bytes / (len(smallest_first) - index)
        used_bytes = 0
        # Every stratum takes its groups in the same order, which keeps human and machine paired.
        for sample in sorted(stratum, key=lambda sample: hash_text(sample.group)):
            size = _get_size(sample)
            if used_bytes + size > budget:
                break
            used_bytes += size
            selected.append(sample)
        remaining_bytes -= used_bytes
    return selected


def _drop_short_and_duplicate_texts(samples: list[Sample]) -> Iterable[Sample]:
    """Human texts come first, so that a generator's verbatim copy is the one that is dropped."""
    distinct: dict[str, Sample] = {}
    for sample in sorted(samples, key=lambda sample: sample.task != HUMAN_TASK):
        if len(sample.text.split()) >= _MIN_GENERATION_WORDS:
            distinct.setdefault(hash_text(sample.text), sample)
    return distinct.values()


def _get_size(sample: Sample) -> int:
    return len(sample.text.encode(errors="replace")) + _METADATA_BYTES

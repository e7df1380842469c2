"""Context passages, for models that cannot score a single sentence."""

import itertools
from collections.abc import Sequence


def find_context_ranges(sentences: Sequence[str], min_word_count: int) -> list[tuple[int, int]]:
    """Returns, per sentence, a centred (start, end) sentence range with `min_word_count` words."""
    word_offsets = list(itertools.accumulate((len(s.split()) for s in sentences), initial=0))
    ranges = []
    for index in range(len(sentences)):
        start, end = index, index + 1
        while word_offsets[end] - word_offsets[start] < min_word_count:
            if end - start == len(sentences):
                break
            left_word_count = word_offsets[index] - word_offsets[start]
            right_word_count = word_offsets[end] - word_offsets[index + 1]
            if end == len(sentences) or (start > 0 and left_word_count <= right_word_count):
                start -= 1
            else:
                end += 1
        ranges.append((start, end))
    return ranges

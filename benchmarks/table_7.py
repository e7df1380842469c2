"""Counts how often the shipped tagger gives the codes of the paper's Table 7."""

import argparse
from pathlib import Path

from benchmarks.measure import print_metrics
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.discourse.senses import get_code_names
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.normalise import normalise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="each line has a sentence, a tab and a code")
    rows = [line.split("\t") for line in parser.parse_args().table.read_text("utf-8").splitlines()]
    (codes,) = CachedTagger(Runtime()).tag_documents([[normalise(text) for text, _ in rows]])
    actual = [get_code_names("pdtb3")[code] for code in codes[1:]]
    expected = [name for _, name in rows[1:]]
    match_count = sum(x == y for x, y in zip(actual, expected, strict=True))
    print_metrics(actual=actual, expected=expected, match_count=match_count)


if __name__ == "__main__":
    main()

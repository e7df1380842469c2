"""Checks that an essay yields the same prose, score and verdict in every document format.

    python -m benchmarks.format_parity --directory build/format_parity [--score]

Needs `soffice`, `pdflatex` and the detector corpus under `MGC_DATA_DIR`. Files that are already in
the directory are reused. Exits with status 1 if `--score` finds a difference past the tolerance.
"""

import argparse
import difflib
import itertools
import json
import lzma
import os
import random
import re
import sys
from pathlib import Path

from benchmarks import submission_files
from benchmarks.submission_files import PROMPT, Layout
from mgc_jax.readers.formats import extract_document
from mgc_jax.text.normalise import normalise
from mgc_jax.text.prose import select_prose

SUFFIXES = (".docx", ".odt", ".rtf", ".html", ".tex", ".pdf", ".tex.pdf")
SCORE_TOLERANCE = 0.01
_MIN_WORDS = 250
_SENTENCES_PER_PARAGRAPH = 4
_LAYOUTS = [
    Layout(citation_style, *flags)
    for flags in itertools.product((True, False), repeat=3)
    for citation_style in submission_files.REFERENCES
]


def load_essays(count: int, seed: int) -> dict[str, str]:
    """Returns `count` validation essays of each class by name. pdfLaTeX needs Latin-1 text."""
    path = Path(os.environ["MGC_DATA_DIR"]) / "detector" / "validation.jsonl.xz"
    with lzma.open(path, "rt", encoding="utf-8") as file:
        rows = [row for row in map(json.loads, file) if row["genre"] == "essay"]
    rows = [
        row for row in rows if len(row["text"].split()) >= _MIN_WORDS and max(row["text"]) <= "ÿ"
    ]
    essays = {}
    for label, class_name in enumerate(("human", "machine")):
        texts = [row["text"] for row in rows if row["label"] == label]
        for index, text in enumerate(random.Random(seed).sample(texts, count)):
            essays[f"{class_name}_{index:02}"] = text
    return essays


def split_paragraphs(text: str) -> list[str]:
    """Makes paragraphs of whole sentences, because the corpus stores a text as one line."""
    sentences = re.split(r"(?<=[a-z]{3}[.?!]) (?=[A-Z])", text)
    return [" ".join(batch) for batch in itertools.batched(sentences, _SENTENCES_PER_PARAGRAPH)]


def build_files(essays: dict[str, str], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    office_sources = []
    for (name, text), layout in zip(essays.items(), itertools.cycle(_LAYOUTS)):
        paragraphs = split_paragraphs(text)
        bare_path, bare_text = directory / f"{name}.txt", "\n\n".join(paragraphs)
        is_built = all((directory / f"{name}{suffix}").exists() for suffix in SUFFIXES)
        if is_built and bare_path.read_text("utf-8") == bare_text:
            continue
        bare_path.write_text(bare_text, "utf-8")
        latex_path, office_path = directory / f"{name}.tex", directory / f"{name}.fodt"
        latex_path.write_text(submission_files.build_latex(paragraphs, layout), "utf-8")
        submission_files.compile_latex(latex_path)
        office_path.write_text(submission_files.build_flat_odt(paragraphs, layout), "utf-8")
        office_sources.append(office_path)
    if office_sources:
        submission_files.convert_with_libreoffice(office_sources, directory)


def read_prose(path: Path) -> str:
    extraction = extract_document(path.read_bytes(), path.suffix, path.name)
    return normalise(select_prose(extraction.text, extraction.blocks, [PROMPT]).text)


def describe_difference(expected: str, actual: str) -> str:
    expected_words, actual_words = expected.split(), actual.split()
    matcher = difflib.SequenceMatcher(None, expected_words, actual_words, autojunk=False)
    return "; ".join(
        f"{' '.join(expected_words[i:j])[:60]!r} -> {' '.join(actual_words[k:m])[:60]!r}"
        for operation, i, j, k, m in matcher.get_opcodes()
        if operation != "equal"
    )


def compare_scores(bare_paths: dict[Path, Path], file_count: int) -> bool:
    """Scores each differing file and its bare text. Files with equal prose have equal scores."""
    from mgc_jax import Detector

    paths = [*bare_paths, *sorted(set(bare_paths.values()))]
    results = {}
    if paths:
        detections = Detector.load().detect_files(paths, exclude_texts=[PROMPT])
        results = {Path(result.source): result for result in detections}
    max_difference, disagreement_count = 0.0, 0
    for path, bare_path in bare_paths.items():
        result, expected = results[path], results[bare_path]
        disagreement_count += result.verdict != expected.verdict
        if result.score is not None and expected.score is not None:
            max_difference = max(max_difference, abs(result.score - expected.score))
    print(f"largest score difference: {max_difference:.4f} ({len(bare_paths)} files scored)")
    print(f"same verdict as the bare text: {file_count - disagreement_count} of {file_count}")
    return max_difference <= SCORE_TOLERANCE and disagreement_count == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directory", type=Path, required=True, help="for the built files")
    parser.add_argument("--count", type=int, default=20, help="essays per class")
    parser.add_argument("--seed", type=int, default=0, help="of the sample of essays")
    parser.add_argument("--score", action="store_true", help="score the files whose prose differs")
    arguments = parser.parse_args()
    essays = load_essays(arguments.count, arguments.seed)
    build_files(essays, arguments.directory)
    bare_paths = {}  # by the path of each file whose prose differs
    equal_counts = dict.fromkeys(SUFFIXES, 0)
    for name in essays:
        bare_path = arguments.directory / f"{name}.txt"
        expected = read_prose(bare_path)
        for suffix in SUFFIXES:
            path = arguments.directory / f"{name}{suffix}"
            if (actual := read_prose(path)) == expected:
                equal_counts[suffix] += 1
            else:
                bare_paths[path] = bare_path
                print(f"{path.name}: {describe_difference(expected, actual)}", file=sys.stderr)
    for suffix, equal_count in equal_counts.items():
        print(f"{suffix:9} {equal_count} of {len(essays)} have the prose of the bare text")
    if arguments.score and not compare_scores(bare_paths, len(essays) * len(SUFFIXES)):
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())

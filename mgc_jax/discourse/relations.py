"""Reads discourse relations from DISRPT .rels files."""

import re
from pathlib import Path
from typing import NamedTuple

from mgc_jax.data.downloads import fetch_file
from mgc_jax.discourse.senses import find_sense_index
from mgc_jax.errors import UserError
from mgc_jax.readers.encoding import decode
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import SPLITS

NON_COMMERCIAL_GENRES = frozenset({"essay", "fiction", "letter", "podcast", "whow"})
_COLUMNS = "doc s1_toks s2_toks unit1_txt unit2_txt unit1_sent unit2_sent label".split()
_MISSPELT_LABELS = {"cmparison.concession": "comparison.concession"}
_CLITIC = re.compile(r" (?=n't\b|'(?:s|m|d|re|ve|ll)\b)|(?<=\bcan) (?=not\b)", re.IGNORECASE)


class Relation(NamedTuple):
    first: str
    second: str
    senses: tuple[int, ...]  # every annotated sense; empty if all are outside the inventory
    adjacent: bool  # two consecutive whole sentences, as the tagger sees them at inference
    genre: str  # GUM's; empty for other corpora

    @property
    def texts(self) -> tuple[str, str]:
        return self.first, self.second


def find_relation_files(directory: str) -> dict[str, Path]:
    """Returns the file of each split in `directory`, or GUM's if `directory` is empty."""
    names = dict(zip(SPLITS, ("train", "dev", "test"), strict=True))
    if not directory:
        return {s: fetch_file(f"gum/rst/disrpt/eng.pdtb.gum_{n}.rels") for s, n in names.items()}
    files = {}
    for split, name in names.items():
        matches = list(Path(directory).glob(f"*{name}.rels"))
        if len(matches) != 1:
            raise UserError(
                f"{directory} contains {len(matches)} files named *{name}.rels. It needs one each "
                "for train, dev and test."
            )
        files[split] = matches[0]
    return files


def read_relations(path: Path, inventory: str) -> list[Relation]:
    """Returns one relation per distinct pair of texts, without hypophora and masked texts."""
    header, *lines = re.split(r"\r?\n", decode(path.read_bytes(), str(path)))
    columns = header.split("\t")
    if missing := [column for column in _COLUMNS if column not in columns]:
        raise UserError(f"{path} has no column {missing[0]}. Give a DISRPT .rels file.")

    relations: dict[tuple[str, ...], Relation] = {}
    for line_number, line in enumerate(lines, 2):
        cells = line.split("\t")
        if not line.strip() or cells[0].startswith("GUM_reddit"):
            continue
        row = dict(zip(columns, cells, strict=False))
        spans = [re.findall(r"\d+", row.get(column, "")) for column in ("s1_toks", "s2_toks")]
        if len(cells) != len(columns) or not all(spans):
            raise UserError(
                f"{path}, line {line_number} does not fit the header. Fix or delete it."
            )
        adjacent = int(spans[0][-1]) + 1 == int(spans[1][0])
        suffix = "sent" if adjacent else "txt"
        first, second = _detokenise(row[f"unit1_{suffix}"]), _detokenise(row[f"unit2_{suffix}"])
        if row["label"] == "hypophora" or not (first and second):
            continue
        genre = row["doc"].split("_")[1] if row["doc"].startswith("GUM_") else ""
        key = (row["doc"], row["s1_toks"], first, second)
        relation = relations.setdefault(key, Relation(first, second, (), adjacent, genre))
        sense = find_sense_index(_MISSPELT_LABELS.get(row["label"]) or row["label"], inventory)
        if sense is not None and sense not in relation.senses:
            relations[key] = relation._replace(senses=(*relation.senses, sense))
    return list(relations.values())


def _detokenise(text: str) -> str:
    """Converts space-separated tokens to the running text that the tagger sees at inference."""
    return normalise(_CLITIC.sub("", text.replace("<*>", " ").replace("’", "'")))

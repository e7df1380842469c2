"""The paper's corpus layout: an HPC and an MGC file per split, with one document per line."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from mgc_jax.data.downloads import fetch_file
from mgc_jax.errors import UserError
from mgc_jax.text.records import SPLITS, Document, RawCorpus, make_pair

_UPSTREAM_SPLITS = dict(zip(SPLITS, ("train", "valid", "test"), strict=True))


def load_paralfqa() -> RawCorpus:
    splits = open_parallel_splits("paper/data/dipper_data/{split}.{side}", fetch_file, "@@@")
    return RawCorpus(splits, true_rewrites=True, from_chat_model=False)


def open_parallel_splits(
    name_template: str, find_file: Callable[[str], Path], newline_escape: str = "\n"
) -> dict[str, Callable[[], Iterator[Document]]]:
    """Returns a reader per split. `name_template` has the fields `split` and `side`."""

    def read_split(split: str) -> Iterator[Document]:
        human_path = find_file(name_template.format(split=split, side="HPC"))
        machine_path = find_file(name_template.format(split=split, side="MGC"))
        counts = [sum(1 for _ in _read_lines(path)) for path in (human_path, machine_path)]
        if counts[0] != counts[1]:
            raise UserError(
                f"{human_path} has {counts[0]} lines and {machine_path} has {counts[1]}. Line i "
                "of one must pair with line i of the other: restore the files."
            )
        lines = zip(_read_lines(human_path), _read_lines(machine_path), strict=True)
        for number, texts in enumerate(lines, 1):
            human, machine = (text.replace(newline_escape, "\n") for text in texts)
            yield from make_pair(f"{split}-{number}", human, machine)

    return {name: functools.partial(read_split, split) for name, split in _UPSTREAM_SPLITS.items()}


def _read_lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as file:
            yield from (line.rstrip("\r\n") for line in file)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

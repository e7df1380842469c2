"""The schema and loader of sources.toml, the table of the detector corpus's upstream sources."""

import functools
import tomllib
from pathlib import Path
from typing import Literal

import pydantic

type SplitName = Literal["train", "validation", "test", "calibration"]

_TABLE_PATH = Path(__file__).with_name("sources.toml")
_FILE_LISTS_PATH = Path(__file__).with_name("file_lists.toml")


class _TableEntry(pydantic.BaseModel, frozen=True, extra="forbid"):
    pass


class Repository(_TableEntry, frozen=True):
    """The files of a GitHub repository that a source reads.

    With neither `files` nor `archive_pattern`, the reader gets its files from `data.downloads`.
    """

    name: str  # owner/name
    commit: str
    files: tuple[str, ...] = ()  # downloaded one by one; file_lists.toml expands a `*`
    archive_pattern: str = ""  # a regular expression for paths in the commit's ZIP archive
    checksum: str = ""  # see `download.compute_checksum`
    max_passages: int = 3  # per file, for readers that cut documents into passages


class Source(_TableEntry, frozen=True):
    name: str
    credit: str
    licence: str
    reader: str  # a key of `readers.registry.READERS`
    repositories: tuple[Repository, ...]
    domain: str = ""  # unless the reader assigns one
    group_pattern: str = ".+"  # finds the group in a file name, for the `paragraph_lines` reader

    split: SplitName = "train"
    validation_fraction: float = 0.035  # of the "train" groups
    split_overrides: dict[str, SplitName] = {}  # by domain or generator

    # "passages" and "generations" name the samplers in sampling.py.
    sampling: Literal["passages", "generations", "none"] = "passages"
    max_rows: int | None = None
    max_rows_per_group: int | None = None
    keep_fraction: float = 1.0

    # By domain: the number of leading words that a machine text copies from its human prompt.
    prefix_word_counts: dict[str, int] = {}
    has_keyword_lists: bool = False
    is_benchmark: bool = False  # its validation and test rows must stay complete and untrimmed

    def get_split(self, domain: str, generator: str | None = None) -> SplitName:
        overrides = self.split_overrides
        return overrides.get(domain) or overrides.get(generator or "") or self.split


class SourceTable(_TableEntry, frozen=True):
    sources: tuple[Source, ...]
    genres: dict[str, tuple[str, ...]]  # the domains of each genre

    def get_genres_by_domain(self) -> dict[str, str]:
        return {domain: genre for genre, domains in self.genres.items() for domain in domains}


def load_source_table() -> SourceTable:
    return SourceTable.model_validate(tomllib.loads(_TABLE_PATH.read_text(encoding="utf-8")))


def list_paths(repository: Repository) -> list[str]:
    """Returns `repository.files`, with each `*` expanded."""
    paths = []
    for template in repository.files:
        if "*" in template:
            paths += [template.replace("*", name) for name in _load_file_lists()[repository.name]]
        else:
            paths.append(template)
    return paths


@functools.cache
def _load_file_lists() -> dict[str, list[str]]:
    return tomllib.loads(_FILE_LISTS_PATH.read_text(encoding="utf-8"))

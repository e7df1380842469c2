"""Expands ZIP archives to their files, in memory. Nothing is written to disk."""

import collections
import dataclasses
import re
import stat
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.directories import BUNDLE_SUFFIXES, is_system_file
from mgc_jax.readers.file_types import (
    create_unsupported_error,
    has_bounded_compression,
    identify_file,
)
from mgc_jax.readers.input_file import InputFile, read_at_most, wrap_read_errors

_SUBMISSION_PATTERNS = (
    # Moodle: "Ann Lee_1234_assignsubmission_file_/essay.docx", with or without the directory.
    re.compile(
        r"(?P<parent>(?:[^/]*/)*?)(?P<student>[^/]+)_(?P<number>\d+)"
        r"_assignsubmission_[a-z]+[_/]+(?P<file>.+)"
    ),
    # Canvas: "leeann_LATE_1234_567890_essay.docx", or "leeann_1234_text.html".
    re.compile(
        r"(?P<parent>(?:[^/]*/)*?)(?P<student>[^\W\d_][^/_ ]*)(?:_LATE|_late)?_(?P<number>\d+)"
        r"_(?:\d{3,}_|(?=(?:text|link)\.html$))(?P<file>[^/]+)"
    ),
)
_MAX_SUBMISSION_PATH_LENGTH = 1000
_ENCRYPTED_FLAG = 0x1
_UNPACK_HINT = "Unpack it, and pass the directory."


class IdentifiedFile(NamedTuple):
    """A file with the suffix of its actual format, or the reason why it cannot be read."""

    file: InputFile
    suffix: str = ""
    error: str = ""


@dataclasses.dataclass
class _Usage:
    """The totals of one archive and of all the archives in it."""

    file_count: int = 0
    byte_count: int = 0

    def add(self, name: str, file_count: int, byte_count: int) -> None:
        """Adds to the totals, unless they would exceed a limit."""
        file_count, byte_count = self.file_count + file_count, self.byte_count + byte_count
        if file_count > limits.MAX_ARCHIVE_FILES:
            raise UserError(
                f"{name} exceeds the limit of {limits.MAX_ARCHIVE_FILES:,} files in an archive. "
                f"{_UNPACK_HINT}"
            )
        subject = f"{name} unpacks to" if not self.file_count else f"With {name}, the archive holds"
        limits.require_at_most(byte_count, limits.MAX_ARCHIVE_BYTES, subject, _UNPACK_HINT)
        self.file_count, self.byte_count = file_count, byte_count


def expand_file(file: InputFile, expected_columns: Sequence[str]) -> Iterator[IdentifiedFile]:
    """Yields `file` itself, or every file in it if it is an archive."""
    return _expand_file(file, expected_columns, _Usage(), depth=0)


def _expand_file(
    file: InputFile, expected_columns: Sequence[str], usage: _Usage, depth: int
) -> Iterator[IdentifiedFile]:
    try:
        with wrap_read_errors(file.name):
            file, suffix = identify_file(file, expected_columns)
            if depth and file.compression:
                file = _decompress_member(file, usage)
        if suffix != ".zip":
            yield IdentifiedFile(file, suffix)
            return
        if depth == limits.MAX_ARCHIVE_DEPTH:
            raise UserError(
                f"{file.name} is nested deeper than the limit of {limits.MAX_ARCHIVE_DEPTH} "
                f"archives. {_UNPACK_HINT}"
            )
        with wrap_read_errors(file.name, ".zip"):
            for member in _iter_members(file, usage):
                if member.error:
                    yield member
                else:
                    yield from _expand_file(member.file, expected_columns, usage, depth + 1)
    except UserError as error:
        yield IdentifiedFile(file, error=str(error))


def _decompress_member(file: InputFile, usage: _Usage) -> InputFile:
    """A .gz or .zst file declares no size, so a failure counts as the largest size allowed."""
    usage.add(file.name, 0, limits.MAX_WHOLE_BYTES)
    data = file.read_bytes(hint=_UNPACK_HINT)
    usage.byte_count -= limits.MAX_WHOLE_BYTES - len(data)
    return InputFile(file.source, file.id, data)


def _iter_members(file: InputFile, usage: _Usage) -> Iterator[IdentifiedFile]:
    with file.open_seekable() as stream, _open_archive(stream) as archive:
        members = _list_members(archive)
        if not members:
            raise UserError(f"{file.name} holds no files.")
        usage.add(file.name, len(members), sum(info.file_size for _, info in members))
        id_counts = collections.Counter[str]()
        for path, info in members:
            member_id = _format_member_id(path)
            id_counts[member_id] += 1
            if id_counts[member_id] > 1:
                member_id += f" ({id_counts[member_id]})"
            member = InputFile(f"{file.source}/{path}", f"{file.id}/{member_id}", b"")
            try:
                data = _read_member(archive, info, path, member.name)
            except UserError as error:
                yield IdentifiedFile(member, error=str(error))
            else:
                yield IdentifiedFile(dataclasses.replace(member, content=data))


def _open_archive(stream: BinaryIO) -> zipfile.ZipFile:
    """macOS writes UTF-8 names without the flag that declares them. Windows writes CP437."""
    try:
        return zipfile.ZipFile(stream, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(stream)


def _list_members(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """Returns the paths and entries in sorted order, with one entry for a whole bundle."""
    files, bundles = [], {}
    for info in archive.infolist():
        path = info.filename.replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".", "..")]
        if path.endswith("/") or not parts or any(map(is_system_file, parts)):
            continue
        for count, part in enumerate(parts[:-1], 1):
            if part.lower().endswith(BUNDLE_SUFFIXES):
                bundles["/".join(parts[:count])] = info
                break
        else:
            files.append(("/".join(parts), info))
    return sorted([*files, *bundles.items()], key=lambda member: member[0])


def _read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, path: str, name: str) -> bytes:
    if path.lower().endswith(BUNDLE_SUFFIXES):
        raise create_unsupported_error(name, PurePosixPath(path).suffix.lower())
    if info.flag_bits & _ENCRYPTED_FLAG:
        raise UserError(
            f"{name} is encrypted. Unpack it with its password, and pass the directory."
        )
    if stat.S_ISLNK(info.external_attr >> 16):
        raise UserError(f"{name} is only a link. Add the file itself to the archive.")
    if not has_bounded_compression(info):
        raise UserError(f"{name} uses a compression method other than Deflate. {_UNPACK_HINT}")
    limits.require_at_most(info.file_size, limits.MAX_WHOLE_BYTES, f"{name} holds", _UNPACK_HINT)
    with wrap_read_errors(name), archive.open(info) as stream:
        return read_at_most(stream, limits.MAX_WHOLE_BYTES, name)  # type: ignore[arg-type]


def _format_member_id(path: str) -> str:
    """Returns "student (number)/file" for a learning platform's layout, otherwise `path`."""
    if len(path) <= _MAX_SUBMISSION_PATH_LENGTH:
        for pattern in _SUBMISSION_PATTERNS:
            if match := pattern.fullmatch(path):
                return f"{match['parent']}{match['student']} ({match['number']})/{match['file']}"
    return path

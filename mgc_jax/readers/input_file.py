"""A file to read: on disk, in an archive, or on standard input."""

import contextlib
import dataclasses
import functools
import gzip
import io
import os
import sys
from collections.abc import Generator, Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.encoding import open_text_stream

STDIN = Path("-")
COMPRESSION_SUFFIXES = (".gz", ".zst")


@dataclasses.dataclass(frozen=True)
class InputFile:
    """Holds no open handle, so it can be read at any later time, and pickled."""

    source: str  # the path, followed by the member's path if it is in an archive
    id: str
    content: Path | bytes = dataclasses.field(repr=False)
    compression: str = ""  # one of `COMPRESSION_SUFFIXES`, or empty

    @property
    def name(self) -> str:
        """The subject of error messages."""
        return "Standard input" if self.source == str(STDIN) else self.source

    def open(self) -> BinaryIO:
        """Returns a stream of the decompressed content."""
        source = io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content
        if self.compression == ".gz":
            return cast(BinaryIO, gzip.open(source))
        if self.compression == ".zst":
            import pyarrow

            return pyarrow.input_stream(source, compression="zstd")
        return source.open("rb") if isinstance(source, Path) else source

    def read_bytes(self, limit: int = limits.MAX_WHOLE_BYTES, hint: str = "Split it.") -> bytes:
        """Returns the decompressed content, or raises if it exceeds `limit` bytes."""
        if isinstance(self.content, Path) and not self.compression:
            limits.require_at_most(self.content.stat().st_size, limit, f"{self.name} holds", hint)
        with self.open() as stream:
            return read_at_most(stream, limit, self.name, hint)

    def open_seekable(self) -> BinaryIO:
        return io.BytesIO(self.read_bytes()) if self.compression else self.open()


def read_at_most(stream: BinaryIO, limit: int, name: str, hint: str = "Split it.") -> bytes:
    """Reads `stream` to its end, in chunks, so that a small file allocates little."""
    buffer = io.BytesIO()
    while chunk := stream.read(limits.MEGABYTE):
        buffer.write(chunk)
        limits.require_at_most(buffer.tell(), limit, f"{name} holds", hint)
    return buffer.getvalue()


def iter_lines(file: InputFile) -> Generator[str, None, None]:
    """Yields the decoded lines. One past the size limit is truncated to `MAX_TEXT_BYTES`."""
    with file.open() as stream, open_text_stream(stream, file.name) as text_stream:
        while line := text_stream.readline(limits.MAX_TEXT_BYTES):
            rest = line
            while len(rest) == limits.MAX_TEXT_BYTES and not rest.endswith(("\n", "\r")):
                rest = text_stream.readline(limits.MAX_TEXT_BYTES)
            yield line


def create_input_file(path: Path) -> InputFile:
    """Returns the file at `path`. A pipe is read now, since it can be read only once."""
    source = format_path(path)
    if path == STDIN:
        data = read_standard_input()
        hint = "Save it to a file, and pass its path."
        limits.require_at_most(len(data), limits.MAX_WHOLE_BYTES, "Standard input holds", hint)
        return InputFile(source, source, data)
    file = InputFile(source, source, path)
    if path.is_fifo():
        return InputFile(source, source, file.read_bytes())
    return file


def format_path(path: Path) -> str:
    """Returns `path` as text that can be written as UTF-8, even if its bytes are invalid."""
    return os.fsencode(path).decode(errors="backslashreplace")


@functools.lru_cache(maxsize=16)  # every row of a table has the same source
def get_declared_suffix(source: str) -> str:
    """Returns the lower-case suffix, ignoring a compression suffix: ".csv" for "a.CSV.gz"."""
    path = PurePosixPath(source.lower().rstrip())
    return PurePosixPath(path.stem).suffix if path.suffix in COMPRESSION_SUFFIXES else path.suffix


def read_standard_input() -> bytes:
    """Returns the same bytes on every call, and stops one byte past the size limit."""
    return _read_stream_once(sys.stdin.buffer)


@functools.lru_cache(maxsize=1)
def _read_stream_once(stream: BinaryIO) -> bytes:
    return stream.read(limits.MAX_WHOLE_BYTES + 1)


@contextlib.contextmanager
def wrap_read_errors(name: str, suffix: str = "") -> Iterator[None]:
    """Converts any exception of a format's library to a `UserError` that names the file."""
    try:
        yield
    except UserError:
        raise
    except ImportError as error:
        raise UserError(f"{name} needs a missing library ({error}). Reinstall mgc-jax.") from None
    except Exception as error:  # the libraries' exceptions share no base class
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"{name} cannot be opened ({error.strerror}).") from None
        alternative = f", or is not a {suffix} file" if suffix else ""
        raise UserError(
            f"{name} is damaged{alternative} ({str(error)[:100]}). Save it again."
        ) from None

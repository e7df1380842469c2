"""Standard streams whose failure, such as a pipe that `head` has closed, abandons no file."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO, cast

from mgc_jax.errors import UserError


class OutputClosedError(Exception):
    """The reader has closed standard output, and the command has no other output."""


class _GuardedStream:
    """Discards all output after the first write error."""

    def __init__(self, stream: TextIO, raises_on_error: bool) -> None:
        self._stream, self._raises_on_error = stream, raises_on_error
        self.error: OSError | None = None

    def write(self, text: str) -> int:
        with self._handle_errors():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._handle_errors():
            self._stream.flush()

    def raise_unless_closed(self) -> None:
        """Raises a `UserError` for any write error but a closed pipe."""
        if self.error and not isinstance(self.error, BrokenPipeError):
            raise UserError(f"Cannot write standard output: {self.error.strerror}.")

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    @contextlib.contextmanager
    def _handle_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error
            # The interpreter flushes the stream's buffer again at exit.
            with contextlib.suppress(OSError), Path(os.devnull).open("wb") as null:
                os.dup2(null.fileno(), self._stream.fileno())
            if self._raises_on_error:
                self.raise_unless_closed()
                raise OutputClosedError from None


@contextlib.contextmanager
def guard_standard_error() -> Iterator[None]:
    with contextlib.redirect_stderr(cast(TextIO, _GuardedStream(sys.stderr, False))):
        yield


@contextlib.contextmanager
def guard_standard_output(writes_files: bool) -> Iterator[None]:
    """If `writes_files` is true, the command runs to its end after a write error."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal's encoding may lack a character
        sys.stdout.reconfigure(errors="backslashreplace")
    stream = _GuardedStream(sys.stdout, raises_on_error=not writes_files)
    with contextlib.redirect_stdout(cast(TextIO, stream)):
        yield
        stream.flush()
    stream.raise_unless_closed()

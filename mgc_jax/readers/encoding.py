"""Decoding bytes to text."""

import io
import re
from typing import BinaryIO, TextIO

from mgc_jax.errors import UserError
from mgc_jax.readers import limits

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_STREAM_BUFFER_BYTES = 8 * limits.MEGABYTE
# UTF-8's accented Latin letters and punctuation. One invalid byte beside them must be reported:
# reading the file as Windows-1252 would corrupt every one of them.
_UTF8_SEQUENCE = re.compile(rb"(?:\xc2|\xc3|\xe2\x80)[\x80-\xbf]")
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def detect_encoding(data: bytes) -> str | None:
    """Returns the codec name for `data`, or None if it is binary."""
    import chardet

    result = chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=_ENCODINGS)
    # ASCII can be the start of a stream, whose rest is most probably UTF-8.
    if result["encoding"] == "Windows-1252" and (data.isascii() or _UTF8_SEQUENCE.search(data)):
        return "utf-8"
    return result["encoding"]


def decode(data: bytes, name: object) -> str:
    """Returns `data` as text. `name` identifies the file in errors."""
    encoding = _require_encoding(data, name)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        offset = len(data) - len(error.object) + error.start  # a codec may strip the BOM
        raise UserError(
            f"{name} has the byte 0x{data[offset]:02X} at offset {offset:,}, which is invalid in "
            f"the encoding of the rest of the file ({encoding}). Save the file as UTF-8."
        ) from None


def open_text_stream(stream: BinaryIO, name: str) -> TextIO:
    """Decodes a stream of any size. Invalid bytes are escaped: see `find_invalid_byte`."""
    buffered = io.BufferedReader(stream, _STREAM_BUFFER_BYTES)  # type: ignore[type-var]
    encoding = _require_encoding(buffered.peek(), name)
    return io.TextIOWrapper(buffered, encoding, errors="surrogateescape", newline="")


def find_invalid_byte(text: str) -> int | None:
    """Returns the first byte in `text` that `open_text_stream` could not decode."""
    match = None if text.isascii() else _ESCAPED_BYTE.search(text)
    return ord(match[0]) - 0xDC00 if match else None


def _require_encoding(data: bytes, name: object) -> str:
    if (encoding := detect_encoding(data)) is None:
        raise UserError(f"{name} holds binary data, not text. Save it as UTF-8 text.")
    return encoding

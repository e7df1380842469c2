"""Input size limits. They are far above real use, and are checked before any long work."""

import io
import zipfile
from collections.abc import Iterable

from mgc_jax.errors import UserError

MEGABYTE = 2**20
MAX_WORDS = 500_000  # per document
MAX_CHARACTERS = 8_000_000
MAX_PAGES = 5000
MAX_TEXT_BYTES = 64 * MEGABYTE  # a text or markup file, a table row, or the XML of a document
MAX_WHOLE_BYTES = 256 * MEGABYTE  # any file that is held in memory, after decompression
MAX_ARCHIVE_BYTES = 2048 * MEGABYTE  # uncompressed, nested archives included
MAX_ARCHIVE_FILES = 10_000
MAX_ARCHIVE_DEPTH = 3
MAX_KEPT_DEPTH = 100  # of a JSON value that is written out again
TOO_LONG = f"is longer than the limit of {MAX_WORDS:,} words or {MAX_CHARACTERS:,} characters"


def is_too_long(text: str) -> bool:
    if len(text) <= 2 * MAX_WORDS:
        return False
    return len(text) > MAX_CHARACTERS or len(text.split(maxsplit=MAX_WORDS)) > MAX_WORDS


def is_deeper_than(values: Iterable[object], max_depth: int) -> bool:
    """Returns whether one of `values` has more than `max_depth` levels of lists and dicts."""
    for _ in range(max_depth + 1):
        containers = [value for value in values if isinstance(value, dict | list)]
        if not containers:
            return False
        values = [item for x in containers for item in (x.values() if isinstance(x, dict) else x)]
    return True


def require_at_most(size: int, limit: int, subject: str, hint: str = "Split it.") -> None:
    """Raises if `size` exceeds `limit` bytes. `subject` starts the message: "a.txt holds"."""
    if size > limit:
        raise UserError(f"{subject} more than the limit of {limit // MEGABYTE:,} MB. {hint}")


def require_unpacked_size(data: bytes, name: str, xml_limit: int) -> None:
    """Limits what a ZIP-based office file unpacks to, by the sizes that it declares."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    xml_members = [member for member in members if member.filename.endswith((".xml", ".rels"))]
    for selected, limit in ((members, MAX_WHOLE_BYTES), (xml_members, xml_limit)):
        require_at_most(sum(member.file_size for member in selected), limit, f"{name} unpacks to")

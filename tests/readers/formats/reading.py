"""Reads test documents as lists of `(kind, text)`."""

import io
import zipfile
from pathlib import Path

from mgc_jax.readers.formats import extract_document

FIXTURES = Path(__file__).parent / "fixtures"


def read_fixture(name):
    path = FIXTURES / name
    return extract_document(path.read_bytes(), path.suffix, name)


def get_blocks(extraction):
    return [(kind, extraction.text[start:end].strip()) for start, end, kind in extraction.blocks]


def read_blocks(content, suffix):
    data = content.encode() if isinstance(content, str) else content
    return get_blocks(extract_document(data, suffix, f"essay{suffix}"))


def make_zip(parts):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in parts.items():
            archive.writestr(path, content)
    return buffer.getvalue()

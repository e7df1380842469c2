"""Plain text, which declares no structure."""

from mgc_jax.readers.encoding import decode
from mgc_jax.readers.formats.extraction import Extraction


def extract_text(data: bytes, name: str) -> Extraction:
    return Extraction(decode(data, name))

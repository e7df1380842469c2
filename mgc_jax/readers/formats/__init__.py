"""Readers of files that hold one document. Each returns the text and its declared structure."""

import importlib

from mgc_jax.errors import UserError
from mgc_jax.readers import limits
from mgc_jax.readers.formats.extraction import Extraction

__all__ = ["DOCUMENT_SUFFIXES", "Extraction", "extract_document"]

# A module is imported on first use, so that start-up does not pay for every format's library.
_MODULE_BY_SUFFIX = {
    ".txt": "plain_text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".xhtml": "html",
    ".docx": "docx",
    ".odt": "odt",
    ".rtf": "rtf",
    ".tex": "latex",
    ".pdf": "pdf",
}
DOCUMENT_SUFFIXES: tuple[str, ...] = tuple(_MODULE_BY_SUFFIX)
_BINARY_MODULES = ("docx", "odt", "rtf", "pdf")  # images make up most of their size


def extract_document(data: bytes, suffix: str, name: str) -> Extraction:
    """Reads one document.

    Args:
        data: The content of the file.
        suffix: Its format, one of `DOCUMENT_SUFFIXES`.
        name: The name of the file in messages.

    Raises:
        UserError: The file is damaged, encrypted, a scan or past a limit.
    """
    module_name = _MODULE_BY_SUFFIX[suffix.lower()]
    if module_name not in _BINARY_MODULES:
        limits.require_at_most(len(data), limits.MAX_TEXT_BYTES, f"{name} holds")
    module = importlib.import_module(f"{__name__}.{module_name}")
    try:
        extraction: Extraction = module.extract_text(data, name)
    except UserError:
        raise
    except RecursionError:
        raise UserError(f"{name} nests its markup too deeply. Save it as .docx or .pdf.") from None
    except Exception as error:  # each library has its own exception types for malformed input
        raise UserError(
            f"{name} is damaged, or is not a {suffix} file ({error}). Save it again."
        ) from error
    return extraction

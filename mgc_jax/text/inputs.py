"""Validates the texts that callers pass to the Python API."""

from collections.abc import Iterable, Iterator, Mapping

from mgc_jax.errors import UserError


def as_items(texts: object) -> Iterable[object]:
    """Returns the items of `texts`. A string is one item, and a table or mapping is an error."""
    if isinstance(texts, str):
        return [texts]
    kind = type(texts).__name__
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or hasattr(texts, "column_names"):
        raise UserError(f'texts is a {kind}. Pass one column of it, as in texts["text"].')
    if isinstance(texts, bytes | bytearray) or not isinstance(texts, Iterable):
        raise UserError(f"texts is a {kind}. Pass a string, or an iterable of strings.")
    return texts


def iter_texts(texts: object) -> Iterator[str]:
    """Yields the items of `texts`, each of which must be a string."""
    for index, text in enumerate(as_items(texts)):
        yield require_text(text, f"The text at index {index}")


def require_text(text: object, name: str = "text") -> str:
    if not isinstance(text, str):
        raise UserError(f"{name} is {text!r:.40} ({type(text).__name__}), not a string.")
    return text

"""A quick test that spares most texts a regex scan."""

from collections.abc import Callable


def make_shape_test(classes: dict[str, str], *shapes: bytes) -> Callable[[str], bool]:
    """Returns a test for whether a text contains one of `shapes`.

    In a shape, a key of `classes` also matches the characters of its value. Every non-ASCII
    character of the text counts as "?".
    """
    keys = "".join(key * len(members) for key, members in classes.items())
    table = bytes.maketrans("".join(classes.values()).encode(), keys.encode())

    def has_shape(text: str) -> bool:
        translated = text.encode("ascii", "replace").translate(table)
        return any(map(translated.__contains__, shapes))

    return has_shape

"""Whether a person who opens a document sees text of a given size and colour."""

import re
from typing import Literal

Color = tuple[int, int, int]
Visibility = Literal["visible", "hidden", "blank"]  # blank text is unseen, but occupies its space

WHITE: Color = (255, 255, 255)
BLACK: Color = (0, 0, 0)
MIN_FONT_SIZE = 4.0  # points; LaTeX's smallest size is 5
MIN_CONTRAST = 24  # of 255, in at least one channel


def get_visibility(
    is_hidden: bool, font_size: float, color: Color | None, background: Color | None
) -> Visibility:
    """`color` is None if automatic, and `background` if unknown, as over an image."""
    if is_hidden or font_size < MIN_FONT_SIZE:
        return "hidden"
    if color is None or background is None:
        return "visible"
    contrast = max(abs(first - second) for first, second in zip(color, background, strict=True))
    return "visible" if contrast >= MIN_CONTRAST else "blank"


def parse_hex_color(value: str | None) -> Color | None:
    """Parses `RRGGBB` or `#RRGGBB`. Returns None for other values, such as `auto`."""
    match = re.match(r"#?([0-9a-fA-F]{6})\b", value or "")
    if match is None:
        return None
    red, green, blue = bytes.fromhex(match[1])
    return red, green, blue

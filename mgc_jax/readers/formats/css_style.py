"""What an element's CSS declarations mean for the visibility and indent of its text."""

import re
from typing import NamedTuple

import tinycss2.color4

from mgc_jax.readers.formats.css_cascade import Declarations
from mgc_jax.readers.formats.extraction import Run
from mgc_jax.readers.formats.styles import parse_length
from mgc_jax.readers.formats.visibility import BLACK, WHITE, Color, get_visibility

_OFF_SCREEN_POINTS = 700
_UNSEEN_SHAPE = re.compile(
    r"rect\(([01](px)?[, ]*){4}\)|inset\((50|100)%\)|circle\(0\w*\)|scale[xy]?\(0\)"
)


class ComputedStyle(NamedTuple):
    """The state that an element passes on to its descendants."""

    color: Color | None = BLACK
    background: Color | None = WHITE
    font_size: float = 12.0
    indent: float = 0.0
    first_line_indent: float = 0.0
    is_removed: bool = False  # a descendant cannot undo this
    is_invisible: bool = False
    is_transparent: bool = False
    is_superscript: bool = False
    is_preformatted: bool = False

    def make_run(self, text: str) -> Run:
        visibility = get_visibility(self.is_removed, self.font_size, self.color, self.background)
        if visibility == "visible" and (self.is_invisible or self.is_transparent):
            visibility = "blank"
        return Run(text, visibility, self.is_superscript)


def _parse_color(value: str) -> tuple[Color | None, bool]:
    """Returns the colour, or None if it is unknown, and whether it is nearly transparent."""
    color = tinycss2.color4.parse_color(value)
    if not isinstance(color, tinycss2.color4.Color) or color.space not in ("srgb", "hsl", "hwb"):
        return None, False
    red, green, blue = (round(255 * (channel or 0)) for channel in color.to("srgb").coordinates)
    return (red, green, blue), color.alpha < 0.1


def compute_style(parent: ComputedStyle, declarations: Declarations) -> ComputedStyle:
    if not declarations:
        return parent
    lengths = {
        name: length
        for name, value in declarations.items()
        if (length := parse_length(value, default_unit=0.75, em=parent.font_size)) is not None
    }
    style = parent._replace(
        font_size=lengths.get("font-size", parent.font_size),
        indent=parent.indent + lengths.get("margin-left", 0) + lengths.get("padding-left", 0),
        first_line_indent=lengths.get("text-indent", parent.first_line_indent),
        is_removed=parent.is_removed or _is_removed(declarations, lengths),
        is_superscript=parent.is_superscript or declarations.get("vertical-align") == "super",
    )
    if declarations.get("font-size", "").endswith(("small", "medium", "large", "initial", ")")):
        style = style._replace(font_size=12.0)
    if declarations.get("color", "inherit") not in ("inherit", "currentcolor", "unset"):
        color, is_transparent = _parse_color(declarations["color"])
        style = style._replace(color=color, is_transparent=is_transparent)
    if declarations.get("background-color", "none") not in ("none", "inherit", "initial", "unset"):
        background, is_transparent = _parse_color(declarations["background-color"])
        style = style if is_transparent else style._replace(background=background)
    if declarations.get("background-image", "none") != "none":
        style = style._replace(background=None)
    if declarations.get("visibility", "inherit") != "inherit":
        style = style._replace(is_invisible=declarations["visibility"] in ("hidden", "collapse"))
    if "white-space" in declarations:
        style = style._replace(is_preformatted=declarations["white-space"].startswith("pre"))
    return style


def _is_removed(declarations: Declarations, lengths: dict[str, float]) -> bool:
    """Returns whether the element is undisplayed, transparent, clipped away or off screen."""
    offsets = ["margin-left", "margin-top", "text-indent"]
    if declarations.get("position") in ("absolute", "fixed", "relative"):
        offsets += ["left", "top", "right"]
    sizes = [lengths.get(name, 99) for name in ("height", "max-height", "width", "max-width")]
    shapes = " ".join(declarations.get(name, "") for name in ("clip", "clip-path", "transform"))
    opacity = parse_length(declarations.get("opacity"), em=1.0)
    return (
        declarations.get("display") == "none"
        or declarations.get("content-visibility") == "hidden"
        or declarations.get("mso-hide") == "all"
        or (opacity is not None and opacity < 0.1)
        or any(lengths.get(name, 0) <= -_OFF_SCREEN_POINTS for name in offsets)
        or (declarations.get("overflow") in ("hidden", "clip") and min(sizes) <= 1)
        or bool(_UNSEEN_SHAPE.search(shapes))
    )

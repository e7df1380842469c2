"""Resolves the formatting of a .docx paragraph or run through its styles."""

from typing import NamedTuple

from mgc_jax.readers.formats.extraction import Paragraph, Run
from mgc_jax.readers.formats.styles import get_block_indent, get_style_kind, parse_length
from mgc_jax.readers.formats.visibility import (
    BLACK,
    WHITE,
    Color,
    get_visibility,
    parse_hex_color,
)
from mgc_jax.readers.formats.xml_package import Element, get_attributes, get_tag

Properties = dict[str, str]  # such as {"sz": "24", "ind.left": "720", "vanish": "true"}
_TWIP = 1 / 20  # points
_MAX_STYLE_DEPTH = 32


class _Style(NamedTuple):
    names: tuple[str, ...]  # its own, then those of its ancestors
    paragraph: Properties
    run: Properties
    has_shading: bool = False


def read_properties(parent: Element | None, path: str) -> Properties:
    """Flattens the children of the element at `path`. A child without `val` is "true"."""
    container = None if parent is None else parent.find(path)
    properties: Properties = {}
    for child in () if container is None else container:
        tag, attributes = get_tag(child), get_attributes(child)
        properties[tag] = attributes.pop("val", "true")
        properties |= {f"{tag}.{key}": value for key, value in attributes.items()}
    return properties


def is_enabled(properties: Properties, key: str) -> bool:
    return properties.get(key, "0") not in ("0", "false", "off")


def get_background(properties: Properties, inherited: Color | None) -> Color | None:
    """Returns the colour behind text, given the highlight and shading in `properties`."""
    if (highlight := properties.get("highlight", "none")) != "none":
        return {"white": WHITE, "black": BLACK}.get(highlight)
    if properties.get("shd") == "solid":
        return parse_hex_color(properties.get("shd.color"))
    return parse_hex_color(properties.get("shd.fill")) or inherited


class StyleSheet:
    def __init__(self, root: Element | None) -> None:
        self._run_defaults = read_properties(root, "{*}docDefaults/{*}rPrDefault/{*}rPr")
        self._default_style_id = ""
        self._elements: dict[str, Element] = {}
        self._styles: dict[str, _Style] = {}
        for element in () if root is None else root.iterfind("{*}style"):
            attributes = get_attributes(element)
            self._elements[attributes.get("styleId", "")] = element
            if attributes.get("type") == "paragraph" and is_enabled(attributes, "default"):
                self._default_style_id = attributes.get("styleId", "")

    def _resolve_style(self, style_id: str | None, depth: int = 0) -> _Style:
        if style_id is None or depth > _MAX_STYLE_DEPTH:
            return _Style((), {}, {})
        if style_id not in self._elements:
            return _Style((style_id,), {}, {})
        if style_id not in self._styles:
            element = self._elements[style_id]
            fields = read_properties(element, ".")
            parent = self._resolve_style(fields.get("basedOn"), depth + 1)
            self._styles[style_id] = _Style(
                (fields.get("name", style_id), *parent.names),
                parent.paragraph | read_properties(element, "{*}pPr"),
                parent.run | read_properties(element, "{*}rPr"),
                parent.has_shading or element.find(".//{*}tcPr/{*}shd") is not None,
            )
        return self._styles[style_id]

    def has_cell_shading(self, table_style_id: str | None) -> bool:
        return self._resolve_style(table_style_id).has_shading

    def resolve_paragraph(self, element: Element) -> tuple[Paragraph, Properties]:
        """Returns an empty paragraph of the element's kind and indent, and its properties."""
        direct = read_properties(element, "{*}pPr")
        style_id = direct.get("pStyle", self._default_style_id)
        style = self._resolve_style(style_id)
        if "ind.firstLine" in direct:
            direct.setdefault("ind.hanging", "0")  # it replaces the style's hanging indent
        properties = style.paragraph | direct | {"pStyle": style_id}
        paragraph = Paragraph(get_style_kind(style.names) or "paragraph")
        if paragraph.kind == "paragraph" and properties.get("outlineLvl", "9") != "9":
            paragraph.kind = "heading"
        if "numPr" not in properties and not "".join(style.names[:1]).lower().startswith("list"):
            left = parse_length(properties.get("ind.left", properties.get("ind.start")), _TWIP)
            hanging = parse_length(properties.get("ind.hanging"), _TWIP)
            paragraph.indent = get_block_indent(left or 0, -(hanging or 0))
        return paragraph, properties

    def resolve_run(self, element: Element, style_id: str, background: Color | None) -> Run:
        """Returns an empty run with the formatting of `element` in the paragraph style."""
        direct = read_properties(element, "{*}rPr")
        from_paragraph = self._run_defaults | self._resolve_style(style_id).run
        from_character = self._resolve_style(direct.get("rStyle")).run
        properties = from_paragraph | from_character | direct
        # Between a paragraph style and a character style, `vanish` toggles.
        is_hidden = is_enabled(from_paragraph, "vanish") != is_enabled(from_character, "vanish")
        if "vanish" in direct:
            is_hidden = is_enabled(direct, "vanish")
        font_size = parse_length(properties.get("sz"), default_unit=0.5)
        visibility = get_visibility(
            is_hidden,
            10.0 if font_size is None else font_size,
            parse_hex_color(properties.get("color")),
            get_background(properties, background),
        )
        return Run("", visibility, properties.get("vertAlign") == "superscript")

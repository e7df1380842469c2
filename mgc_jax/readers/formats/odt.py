"""OpenDocument text, as it reads with tracked changes accepted."""

from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction
from mgc_jax.readers.formats.styles import get_block_indent, get_style_kind, parse_length
from mgc_jax.readers.formats.visibility import WHITE, Color, get_visibility, parse_hex_color
from mgc_jax.readers.formats.xml_package import Element, XmlPackage, get_attributes, get_tag
from mgc_jax.text.blocks import BlockKind

_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_SPACES = str.maketrans("\t\r\n", "   ")
_SKIPPED_TAGS = {
    "tracked-changes", "note-citation", "note-ref", "page-number", "number", "ruby-text", "forms",
    "creator", "creator-initials", "date-string", "desc", "binary-data", "script", "object",
}  # fmt: skip
_CONTAINER_KINDS: dict[str, BlockKind] = {
    "note-body": "footnote",
    "annotation": "hidden",
    "table": "table",
    "bibliography": "references",
    "table-of-content": "front_matter",
    "illustration-index": "front_matter",
    "table-index": "front_matter",
    "alphabetical-index": "front_matter",
}
_STYLE_FAMILIES = {
    "p": "paragraph", "h": "paragraph", "span": "text", "a": "text", "section": "section",
    "table": "table", "table-row": "table-row", "table-cell": "table-cell", "frame": "graphic",
    "custom-shape": "graphic", "rect": "graphic",
}  # fmt: skip
_MAX_STYLE_DEPTH = 32


class _Style(NamedTuple):
    names: tuple[str, ...]  # its own, then those of its ancestors
    properties: dict[str, str]


class _Context(NamedTuple):
    background: Color | None
    kind: BlockKind | None = None
    color: Color | None = None
    font_size: float = 12.0
    is_hidden: bool = False
    is_superscript: bool = False
    is_in_list: bool = False

    def make_run(self, text: str) -> Run:
        visibility = get_visibility(self.is_hidden, self.font_size, self.color, self.background)
        return Run(text, visibility, self.is_superscript)


def extract_text(data: bytes, name: str) -> Extraction:
    package = XmlPackage(data, name)
    if b"encryption-data" in (package.read_bytes("META-INF/manifest.xml") or b""):
        raise UserError(f"{name} is encrypted. Save a copy without a password.")
    content = package.read_xml("content.xml")
    body = None if content is None else content.find("{*}body/{*}text")
    if content is None or body is None:
        raise UserError(f"{name} holds no OpenDocument text. Save it as .odt.")
    styles = package.read_xml("styles.xml")
    reader = _BodyReader([content] if styles is None else [styles, content])
    page = get_attributes(None if styles is None else styles.find(".//{*}page-layout-properties"))
    background = parse_hex_color(page.get("background-color")) or WHITE
    reader.read_children(body, _Context(background), None)
    return build_extraction(reader.paragraphs)


class _BodyReader:
    def __init__(self, style_roots: list[Element]) -> None:
        self.paragraphs: list[Paragraph] = []
        self._styles: dict[tuple[str, str], _Style] = {}
        self._style_elements: dict[tuple[str, str], Element] = {}
        for root in style_roots:
            for element in root.iter("{*}style", "{*}default-style"):
                attributes = get_attributes(element)
                key = (attributes.get("family", ""), attributes.get("name", ""))
                self._style_elements[key] = element

    def _resolve_style(self, family: str, name: str, depth: int = 0) -> _Style:
        key = (family, name)
        if key not in self._style_elements or depth > _MAX_STYLE_DEPTH:
            return _Style((name,), {})
        if key not in self._styles:
            element = self._style_elements[key]
            parent_name = get_attributes(element).get("parent-style-name", "")
            parent = self._resolve_style(family, parent_name, depth + 1) if name else _Style((), {})
            properties = dict(parent.properties)
            for group in element:
                attributes = get_attributes(group)
                if attributes.get("background-color") == "transparent":
                    attributes.pop("background-color")
                if "color" in attributes:
                    properties.pop("use-window-font-color", None)
                properties |= attributes
            self._styles[key] = _Style((name, *parent.names), properties)
        return self._styles[key]

    def read_children(self, parent: Element, context: _Context, runs: list[Run] | None) -> None:
        """Appends character data to `runs`, which is None outside a paragraph."""
        if runs is not None and parent.text:
            runs.append(context.make_run(parent.text.translate(_SPACES)))
        for element in parent:
            self._read_element(element, context, runs)
            if runs is not None and element.tail:
                runs.append(context.make_run(element.tail.translate(_SPACES)))

    def _read_element(self, element: Element, context: _Context, runs: list[Run] | None) -> None:
        tag, attributes = get_tag(element), get_attributes(element)
        if tag in _SKIPPED_TAGS or tag.endswith("-source"):
            return
        if tag in _CHARACTERS and runs is not None:
            runs.append(context.make_run(_CHARACTERS[tag]))
            return
        style = _Style((), {})
        if tag in _STYLE_FAMILIES:
            style = self._resolve_style(_STYLE_FAMILIES[tag], attributes.get("style-name", ""))
            context = _apply_style(context, style.properties)
        if attributes.get("display") == "none" or attributes.get("is-hidden") == "true":
            context = context._replace(is_hidden=True)
        if tag in ("p", "h"):
            paragraph = _make_paragraph(tag, style, context)
            self.read_children(element, context, paragraph.runs)
            if any(map(_is_paragraph_hidden, element.iterfind("{*}hidden-paragraph"))):
                paragraph.kind = "hidden"
            self.paragraphs.append(paragraph)
        elif tag in ("note-body", "annotation"):  # these inherit no formatting from their anchor
            note_context = _Context(context.background, _CONTAINER_KINDS[tag])
            self.read_children(element, note_context, None)
        elif tag == "note" or _STYLE_FAMILIES.get(tag) == "graphic" or runs is None:
            kind = context.kind or _CONTAINER_KINDS.get(tag)
            context = context._replace(kind=kind, is_in_list=context.is_in_list or tag == "list")
            self.read_children(element, context, None)
        else:
            self.read_children(element, context, runs)


def _is_paragraph_hidden(field: Element) -> bool:
    return get_attributes(field).get("is-hidden") == "true"


def _apply_style(context: _Context, properties: dict[str, str]) -> _Context:
    background = parse_hex_color(properties.get("background-color")) or context.background
    if properties.get("fill", "none") != "none":
        is_solid = properties["fill"] == "solid"
        background = parse_hex_color(properties.get("fill-color")) if is_solid else None
    color = parse_hex_color(properties.get("color")) or context.color
    font_size = parse_length(properties.get("font-size"), em=context.font_size)
    position = properties.get("text-position", "0").split()[0]
    return context._replace(
        background=background,
        color=None if properties.get("use-window-font-color") == "true" else color,
        font_size=context.font_size if font_size is None else font_size,
        is_hidden=context.is_hidden or properties.get("display") == "none",
        is_superscript=position == "super" or (parse_length(position) or 0) > 0,
    )


def _make_paragraph(tag: str, style: _Style, context: _Context) -> Paragraph:
    declared_kind = "heading" if tag == "h" else get_style_kind(style.names)
    paragraph = Paragraph(context.kind or declared_kind or "paragraph")
    if not context.is_in_list:
        left_indent = parse_length(style.properties.get("margin-left"))
        first_line_indent = parse_length(style.properties.get("text-indent"))
        paragraph.indent = get_block_indent(left_indent or 0, first_line_indent or 0)
    return paragraph

"""Word documents, Transitional or Strict, as they read with tracked changes accepted."""

import email
import email.policy
import posixpath
import urllib.parse
from typing import NamedTuple

from mgc_jax.errors import UserError
from mgc_jax.readers.encoding import decode
from mgc_jax.readers.formats.docx_styles import (
    StyleSheet,
    get_background,
    is_enabled,
    read_properties,
)
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction
from mgc_jax.readers.formats.visibility import WHITE, Color, parse_hex_color
from mgc_jax.readers.formats.xml_package import Element, XmlPackage, get_attributes, get_tag
from mgc_jax.text.blocks import BlockKind

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted text, a move's origin, a text box's copy for old programs, ruby, and properties.
_SKIPPED_TAGS = {"del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "sdtPr", "sectPr"}
_GALLERY_KINDS: dict[str, BlockKind] = {
    "Cover Pages": "front_matter",
    "Table of Contents": "front_matter",
    "Bibliographies": "references",
}
_NOTE_PARTS: dict[str, BlockKind] = {
    "footnotes": "footnote",
    "endnotes": "footnote",
    "comments": "hidden",
}
_MAX_EMBEDDING_DEPTH = 1


class _Relationship(NamedTuple):
    type: str
    path: str


class _Context(NamedTuple):
    background: Color | None
    kind: BlockKind | None = None


def extract_text(data: bytes, name: str) -> Extraction:
    return build_extraction(_DocumentReader(data, name).read_paragraphs())


def _read_relationships(package: XmlPackage, part_path: str) -> dict[str, _Relationship]:
    directory, file_name = posixpath.split(part_path)
    root = package.read_xml(posixpath.join(directory, "_rels", f"{file_name}.rels"))
    relationships: dict[str, _Relationship] = {}
    for element in [] if root is None else list(root):
        target = urllib.parse.unquote(element.get("Target", ""))
        path = posixpath.normpath(posixpath.join("/", directory, target)).lstrip("/")
        relationship_type = element.get("Type", "").rpartition("/")[2]
        relationships[element.get("Id", "")] = _Relationship(relationship_type, path)
    return relationships


class _DocumentReader:
    def __init__(self, data: bytes, name: str, embedding_depth: int = 0) -> None:
        self._package = XmlPackage(data, name)
        self._embedding_depth = embedding_depth
        package_parts = dict(_read_relationships(self._package, "").values())
        self._main_path = package_parts.get("officeDocument", "word/document.xml")
        self._relationships = _read_relationships(self._package, self._main_path)
        self._styles = StyleSheet(self._read_part("styles"))
        self._paragraphs: list[Paragraph] = []
        self._carried_runs: list[Run] = []

    def _read_part(self, relationship_type: str) -> Element | None:
        path = dict(self._relationships.values()).get(relationship_type)
        return None if path is None else self._package.read_xml(path)

    def read_paragraphs(self) -> list[Paragraph]:
        document = self._package.read_xml(self._main_path)
        body = None if document is None else document.find("{*}body")
        if document is None or body is None:
            raise UserError(f"{self._package.name} holds no Word document. Save it as .docx.")
        background = WHITE
        if is_enabled(read_properties(self._read_part("settings"), "."), "displayBackgroundShape"):
            page_color = get_attributes(document.find("{*}background")).get("color")
            background = parse_hex_color(page_color) or WHITE
        self._read_blocks(body, _Context(background))
        self._paragraphs.append(Paragraph(runs=self._carried_runs))
        self._carried_runs = []
        for relationship_type, kind in _NOTE_PARTS.items():
            if (part := self._read_part(relationship_type)) is not None:
                self._read_blocks(part, _Context(background, kind))
        return self._paragraphs

    def _read_blocks(self, parent: Element, context: _Context) -> None:
        for element in parent:
            tag = get_tag(element)
            if tag == "p":
                self._read_paragraph(element, context)
            elif tag == "altChunk":
                self._paragraphs += self._read_embedded_part(element)
            elif tag not in _SKIPPED_TAGS and element.find("{*}trPr/{*}del") is None:
                self._read_blocks(element, self._enter_container(element, context))

    def _enter_container(self, element: Element, context: _Context) -> _Context:
        background, kind = context
        match get_tag(element):
            case "tbl":
                properties = read_properties(element, "{*}tblPr")
                if self._styles.has_cell_shading(properties.get("tblStyle")):
                    background = None
                return _Context(get_background(properties, background), kind or "table")
            case "tc":
                properties = read_properties(element, "{*}tcPr")
                return _Context(get_background(properties, background), kind)
            case "sdt":
                gallery = read_properties(element, "{*}sdtPr/{*}docPartObj").get("docPartGallery")
                return _Context(background, _GALLERY_KINDS.get(gallery or "", kind))
        return context

    def _read_paragraph(self, element: Element, context: _Context) -> None:
        paragraph, properties = self._styles.resolve_paragraph(element)
        paragraph.kind = context.kind or paragraph.kind
        paragraph.runs, self._carried_runs = self._carried_runs, []
        context = context._replace(background=get_background(properties, context.background))
        self._read_inline(element, paragraph.runs, properties["pStyle"], context, Run(""))
        is_drop_cap = properties.get("framePr.dropCap", "none") != "none"
        if is_drop_cap or element.find("{*}pPr/{*}rPr/{*}del") is not None:
            self._carried_runs = paragraph.runs  # the next paragraph continues this one
        else:
            self._paragraphs.append(paragraph)

    def _read_inline(
        self, parent: Element, runs: list[Run], style_id: str, context: _Context, run: Run
    ) -> None:
        """Appends to `runs`. A text box becomes paragraphs before the one that anchors it."""
        for element in parent:
            tag = get_tag(element)
            if tag == "t":
                runs.append(run._replace(text=element.text or ""))
            elif tag in _CHARACTERS:
                runs.append(run._replace(text=_CHARACTERS[tag]))
            elif tag == "r":
                formatting = self._styles.resolve_run(element, style_id, context.background)
                self._read_inline(element, runs, style_id, context, formatting)
            elif tag == "txbxContent":
                kind = "hidden" if run.visibility == "hidden" else context.kind
                self._read_blocks(element, context._replace(kind=kind))
            elif tag in ("drawing", "pict") and _has_colored_fill(element):
                self._read_inline(element, runs, style_id, context._replace(background=None), run)
            elif tag not in _SKIPPED_TAGS:
                self._read_inline(element, runs, style_id, context, run)

    def _read_embedded_part(self, element: Element) -> list[Paragraph]:
        """Reads an `altChunk`: a file that Word imports when it opens the document."""
        from mgc_jax.readers.formats import html, rtf

        relationship = self._relationships.get(get_attributes(element).get("id", ""))
        path = relationship.path if relationship else ""
        name = f"{self._package.name} (part {path})"
        data = self._package.read_bytes(path)
        suffix = posixpath.splitext(path)[1].lower()
        if data is not None:
            if data.startswith(b"PK") and self._embedding_depth < _MAX_EMBEDDING_DEPTH:
                return _DocumentReader(data, name, self._embedding_depth + 1).read_paragraphs()
            if data.startswith(b"{\\rtf"):
                return rtf.read_paragraphs(data, name)
            if suffix in (".mht", ".mhtml"):
                body = email.message_from_bytes(data, policy=email.policy.default).get_body()
                content = None if body is None else body.get_payload(decode=True)
                if isinstance(content, bytes):
                    return html.read_paragraphs(decode(content, name), name)
            if suffix in (".htm", ".html", ".xhtml"):
                return html.read_paragraphs(decode(data, name), name)
            if suffix == ".txt":
                return [Paragraph(runs=[Run(line)]) for line in decode(data, name).splitlines()]
        raise UserError(
            f"{self._package.name} embeds the part {path!r}, which is missing or of an "
            "unsupported type. Open the document in Word and save it again."
        )


def _has_colored_fill(drawing: Element) -> bool:
    """Returns whether a shape in `drawing` can make white text on it visible."""
    for element in drawing.iter("{*}blip", "{*}imagedata", "{*}gradFill", "{*}fillRef"):
        if element.get("idx") != "0":
            return True
    fills = [element.get("fillcolor", "white") for element in drawing.iter("{*}*")]
    fills += [color.get("val", "") for color in drawing.iterfind(".//{*}spPr/{*}solidFill/*")]
    return any(
        not fill.lower().startswith(("white", "#fff", "fff", "bg1", "lt1")) for fill in fills
    )

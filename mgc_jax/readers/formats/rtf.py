"""Rich Text Format. striprtf supplies the tables of control words, but discards formatting."""

import codecs
import contextlib
import dataclasses
import itertools
import re

from striprtf.striprtf import (
    charset_map,
    destinations,
    font_table_entries,
    font_table_group,
    specialchars,
    transparent_destinations,
)

from mgc_jax.errors import UserError
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction
from mgc_jax.readers.formats.styles import get_block_indent, get_style_kind
from mgc_jax.readers.formats.visibility import WHITE, Color, get_visibility
from mgc_jax.text.blocks import BlockKind

_TOKEN = re.compile(
    r"\\(?P<word>[a-zA-Z]{1,32})(?P<parameter>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})"
    r"|\\(?P<symbol>.)|(?P<brace>[{}])|(?P<text>[^\\{}\r\n]+)",
    re.DOTALL,
)
_UTF8_TEXT = re.compile(
    rb"(?:[\x00-\x7f]*+(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})"
    rb"[\x80-\xbf])++[\x00-\x7f]*"
)
_MAX_GROUP_DEPTH = 1000
_PARAGRAPH_ENDS = {"par", "sect", "page", "cell", "nestcell", "row", "\n", "\r"}
_NESTED_TEXT_KINDS: dict[str, BlockKind | None] = {
    "footnote": "footnote",
    "annotation": "hidden",
    "shptxt": None,
    "dptxbxtext": None,
}
_TRANSPARENT = {"field", "fldrslt", "shp", "shpgrp", "ud", *transparent_destinations}
_CHARACTER_PROPERTIES = {"v", "deleted", "f", "fs", "cf", "cb", "chcbpat", "highlight", "super"}
_PARAGRAPH_PROPERTIES = {"s", "li", "fi", "ls", "intbl", "cbpat", "outlinelevel"}


@dataclasses.dataclass
class _Group:
    """The state that a closing brace restores."""

    destination: str = "body"  # or "skipped", "colortbl", "stylesheet", "upr"
    properties: dict[str, int] = dataclasses.field(default_factory=dict)
    runs: list[Run] = dataclasses.field(default_factory=list)  # shared, except by nested text
    kind: BlockKind | None = None


def extract_text(data: bytes, name: str) -> Extraction:
    return build_extraction(read_paragraphs(data, name))


def read_paragraphs(data: bytes, name: str) -> list[Paragraph]:
    source = data.removeprefix(codecs.BOM_UTF8).lstrip().decode("latin-1")
    if not source.startswith("{\\rtf"):
        raise UserError(f"{name} does not start with an RTF header. Save it as .rtf or .docx.")
    return _Interpreter(source, name).read_paragraphs()


class _Interpreter:
    def __init__(self, source: str, name: str) -> None:
        self._source, self._name = source, name
        self._stack = [_Group()]
        self._paragraphs: list[Paragraph] = []
        self._encoding = "cp1252"
        self._default_font = 0
        self._font_encodings = {
            int(font): charset_map.get(int(charset))
            for font, charset, _ in font_table_entries(font_table_group(source))
            if int(charset) != 0
        }
        self._colors: list[Color | None] = []
        self._color_channels: dict[str, int] = {}
        self._style_names: dict[int, str] = {}
        self._has_shaded_cells = False
        self._pending_bytes = bytearray()  # a multi-byte character spans tokens
        self._fallback_count = 0  # characters to skip after \uN

    def read_paragraphs(self) -> list[Paragraph]:
        position, is_optional = 0, False
        while token := _TOKEN.search(self._source, position):
            position = token.end()
            if token["text"] or token["byte"]:
                self._read_characters(token["text"] or chr(int(token["byte"], 16)))
                continue
            self._flush_bytes()
            if token["brace"]:
                self._read_brace(token["brace"])
                if len(self._stack) == 1:
                    return self._paragraphs
            elif token["word"] == "bin":
                position += max(int(token["parameter"] or 0), 0)
            elif self._fallback_count:
                self._fallback_count -= 1
            elif self._stack[-1].destination != "skipped" and token["symbol"] != "*":
                parameter = int(token["parameter"] or 1)
                self._read_control_word(token["word"] or token["symbol"], parameter, is_optional)
            is_optional = token["symbol"] == "*"
        raise UserError(f"{self._name} is damaged: it ends inside an RTF group. Save it again.")

    def _read_brace(self, brace: str) -> None:
        self._fallback_count = 0
        group = self._stack[-1]
        if brace == "{":
            if len(self._stack) > _MAX_GROUP_DEPTH:
                raise UserError(
                    f"{self._name} nests groups deeper than the limit of {_MAX_GROUP_DEPTH:,}. "
                    "Save it as .docx."
                )
            self._stack.append(dataclasses.replace(group, properties=dict(group.properties)))
            return
        if len(self._stack) <= 2 or group.runs is not self._stack[-2].runs:
            self._end_paragraph()
        self._stack.pop()

    def _read_characters(self, text: str) -> None:
        skipped_count = min(self._fallback_count, len(text))
        self._fallback_count -= skipped_count
        group = self._stack[-1]
        if group.destination == "body":
            data = text[skipped_count:].encode("latin-1")
            if _UTF8_TEXT.fullmatch(data):  # scripts write UTF-8 without the escapes of RTF
                self._flush_bytes()
                self._append_text(data.decode(errors="replace"))
            else:
                self._pending_bytes += data
        elif group.destination == "stylesheet" and "s" in group.properties:
            self._style_names.setdefault(group.properties["s"], text.strip().rstrip(";"))
        elif group.destination == "colortbl":
            for _ in range(text.count(";")):
                red, green, blue = (
                    self._color_channels.get(c, 0) for c in ("red", "green", "blue")
                )
                self._colors.append((red, green, blue) if self._color_channels else None)
                self._color_channels = {}

    def _flush_bytes(self) -> None:
        if self._pending_bytes:
            font = self._stack[-1].properties.get("f", self._default_font)
            try:
                text = self._pending_bytes.decode(self._font_encodings.get(font) or self._encoding)
            except (LookupError, UnicodeDecodeError):
                text = self._pending_bytes.decode(self._encoding, errors="replace")
            self._pending_bytes.clear()
            self._append_text(text)

    def _read_control_word(self, word: str, parameter: int, is_optional: bool) -> None:
        group = self._stack[-1]
        if word in _NESTED_TEXT_KINDS:
            group.properties, group.runs, group.kind = {}, [], _NESTED_TEXT_KINDS[word]
        elif word in ("colortbl", "stylesheet", "upr"):
            group.destination = word
        elif word in _TRANSPARENT:
            group.destination = "body" if word == "ud" else group.destination
        elif is_optional or word in destinations:
            group.destination = "skipped"
            if word in ("listtext", "pntext"):
                self._stack[-2].properties["ls"] = 1
        elif word in _PARAGRAPH_ENDS:
            self._end_paragraph()
        elif word in specialchars:
            self._append_text(specialchars[word])
        elif word == "u":
            self._append_text(chr(parameter % 0x10000))
            self._fallback_count = group.properties.get("uc", 1)
        else:
            self._set_property(word, parameter)

    def _set_property(self, word: str, parameter: int) -> None:
        properties = self._stack[-1].properties
        if word in _CHARACTER_PROPERTIES or word in _PARAGRAPH_PROPERTIES or word == "uc":
            properties[word] = parameter
        elif word in ("plain", "pard"):
            for key in _CHARACTER_PROPERTIES if word == "plain" else _PARAGRAPH_PROPERTIES:
                properties.pop(key, None)
        elif word == "nosupersub":
            properties.pop("super", None)
        elif word in ("red", "green", "blue"):
            self._color_channels[word] = parameter
        elif word in ("trowd", "clcbpat"):
            is_shaded = word == "clcbpat" and self._get_color(parameter) not in (None, WHITE)
            self._has_shaded_cells = is_shaded or (self._has_shaded_cells and word != "trowd")
        elif word == "deff":
            self._default_font = parameter
        elif word == "ansicpg":
            with contextlib.suppress(LookupError):
                self._encoding = codecs.lookup(f"cp{parameter}").name
        elif word == "mac":
            self._encoding = "mac_roman"

    def _get_color(self, index: int | None) -> Color | None:
        return self._colors[index] if index and 0 < index < len(self._colors) else None

    def _append_text(self, text: str) -> None:
        group = self._stack[-1]
        properties = group.properties
        if group.destination != "body" or properties.get("deleted"):
            return
        background = None if self._has_shaded_cells and "intbl" in properties else WHITE
        for key in ("cbpat", "cb", "chcbpat", "highlight"):
            background = self._get_color(properties.get(key)) or background
        color = self._get_color(properties.get("cf"))
        font_size = properties.get("fs", 24) / 2
        visibility = get_visibility(bool(properties.get("v")), font_size, color, background)
        group.runs.append(Run(text, visibility, bool(properties.get("super"))))

    def _end_paragraph(self) -> None:
        group = self._stack[-1]
        properties = group.properties
        kind = get_style_kind([self._style_names.get(properties.get("s", 0), "")])
        if "intbl" in properties:
            kind = "table"
        elif properties.get("outlinelevel", 9) < 9:
            kind = "heading"
        paragraph = Paragraph(group.kind or kind or "paragraph", _join_surrogates(group.runs))
        if "ls" not in properties:
            twips = get_block_indent(properties.get("li", 0), properties.get("fi", 0))
            paragraph.indent = twips / 20
        self._paragraphs.append(paragraph)
        group.runs.clear()


def _join_surrogates(runs: list[Run]) -> list[Run]:
    """Combines the UTF-16 halves of a character, which two `\\uN` words write."""
    joined = []
    for formatting, group in itertools.groupby(runs, key=lambda run: run._replace(text="")):
        code_units = "".join(run.text for run in group).encode("utf-16", "surrogatepass")
        joined.append(formatting._replace(text=code_units.decode("utf-16", "replace")))
    return joined

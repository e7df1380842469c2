"""HTML, parsed as a browser parses it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from mgc_jax.errors import UserError
from mgc_jax.readers.encoding import decode
from mgc_jax.readers.formats.css_cascade import Cascade, Declarations
from mgc_jax.readers.formats.css_style import ComputedStyle, compute_style
from mgc_jax.readers.formats.extraction import (
    NOTE_MARKER,
    Extraction,
    Paragraph,
    Run,
    build_extraction,
)
from mgc_jax.readers.formats.styles import get_block_indent, get_style_kind
from mgc_jax.text.blocks import BlockKind

MAX_DEPTH = 10_000
_SKIPPED_TAGS = set(
    """head title script style template svg select datalist button iframe object canvas audio video
    noembed noframes rp rt annotation""".split()
)
_BLOCK_TAGS = set(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section
    summary table td textarea th tr ul""".split()
)
_TAG_KINDS: dict[str, BlockKind] = {
    "h1": "heading", "h2": "heading", "h3": "heading", "h4": "heading", "h5": "heading",
    "h6": "heading", "caption": "heading", "figcaption": "heading", "blockquote": "quotation",
    "pre": "code", "table": "table", "nav": "front_matter",
}  # fmt: skip
# Tags that are void or closed by their next sibling do not add to the depth.
_NESTING_TAG = re.compile(
    r"<(/?)(?!(?:area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|td|th|tr|wbr)\b)"
    r"[a-z][^<>]*(?<!/)>",
    re.IGNORECASE,
)
_NOTE_TARGET = re.compile(r"#.*(?:note|fn|ftn|edn)", re.IGNORECASE)
_MARKUP_COMMENT = re.compile(r"\[(?:end)?if\b|\?xml|/?wp:|\S*$")  # or a single word
_WHITE_SPACE = re.compile(r"[ \t\n\r\f]+")


class _Context(NamedTuple):
    style: ComputedStyle = ComputedStyle()
    kind: BlockKind | None = None
    is_in_list: bool = False
    is_in_main: bool = False


def extract_text(data: bytes, name: str) -> Extraction:
    return build_extraction(read_paragraphs(decode(data, name), name))


def read_paragraphs(source: str, name: str) -> list[Paragraph]:
    _require_depth_limit(source, name)
    tree = LexborHTMLParser(source)
    return _TreeReader(tree, name).read_paragraphs()


def _require_depth_limit(source: str, name: str) -> None:
    """Checks before parsing, because HTML5 tree construction is quadratic in the depth."""
    depth = 0
    for tag in _NESTING_TAG.finditer(source):
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth > MAX_DEPTH:
            raise UserError(
                f"{name} nests elements deeper than the limit of {MAX_DEPTH:,}. Save it as .docx "
                "or as text."
            )


class _TreeReader:
    def __init__(self, tree: LexborHTMLParser, name: str) -> None:
        self._document = tree.root and tree.root.parent  # comments can precede <html>
        self._cascade = Cascade(tree, name)
        self._paragraphs: list[Paragraph] = []
        self._outside_main: list[Paragraph] = []
        self._open_paragraph: Paragraph | None = None
        self._follows_note_link = False

    def read_paragraphs(self) -> list[Paragraph]:
        # An explicit stack, since a page can be deeper than Python's recursion limit. None marks
        # the end of a block element.
        stack: list[tuple[LexborNode | None, _Context]] = [(self._document, _Context())]
        while stack:
            node, context = stack.pop()
            if node is None:
                self._end_paragraph()
            elif node.is_document_node:
                stack += [(child, context) for child in _list_children(node)[::-1]]
            elif node.is_text_node:
                self._append_text(node.text_content or "", context)
            elif node.is_comment_node:
                self._append_comment(node.comment_content or "", context)
            elif node.tag == "br":
                self._append_run(Run("\n"), context)
            elif _is_note_link(node):
                self._follows_note_link = self._open_paragraph is None
            elif node.is_element_node and node.tag not in _SKIPPED_TAGS:
                declarations = _get_default_declarations(node)
                declarations |= self._cascade.get_declarations(node)
                is_block = _is_block(node, declarations)
                context = _enter_element(node, context, declarations, is_block)
                if is_block:
                    self._end_paragraph()
                    stack.append((None, context))
                stack += [(child, context) for child in _list_children(node)[::-1]]
        self._mark_page_furniture()
        return self._paragraphs

    def _end_paragraph(self) -> None:
        self._open_paragraph, self._follows_note_link = None, False

    def _append_text(self, text: str, context: _Context) -> None:
        if not context.style.is_preformatted:
            text = _WHITE_SPACE.sub(" ", text)
            if self._open_paragraph is None or self._open_paragraph.runs[-1].text[-1] in " \n":
                text = text.lstrip(" ")
        if text:
            self._append_run(context.style.make_run(text), context)

    def _append_comment(self, text: str, context: _Context) -> None:
        if not _MARKUP_COMMENT.match(text.strip()):
            self._append_run(Run(text.strip(), "hidden"), context)

    def _append_run(self, run: Run, context: _Context) -> None:
        if self._open_paragraph is None:
            # A note starts with the link back to its reference.
            kind = "footnote" if self._follows_note_link else context.kind or "paragraph"
            self._open_paragraph = Paragraph(kind)
            if not context.is_in_list:
                style = context.style
                self._open_paragraph.indent = get_block_indent(
                    style.indent, style.first_line_indent
                )
            self._paragraphs.append(self._open_paragraph)
            if not context.is_in_main:
                self._outside_main.append(self._open_paragraph)
        self._open_paragraph.runs.append(run)

    def _mark_page_furniture(self) -> None:
        """Marks what surrounds `<main>` as front matter, if `<main>` holds most of the text."""
        if _count_characters(self._outside_main) < _count_characters(self._paragraphs) / 2:
            for paragraph in self._outside_main:
                if paragraph.kind != "footnote":
                    paragraph.kind = "front_matter"


def _list_children(node: LexborNode) -> list[LexborNode]:
    return list(node.iter(include_text=True))


def _count_characters(paragraphs: list[Paragraph]) -> int:
    return sum(
        len(run.text)
        for paragraph in paragraphs
        for run in paragraph.runs
        if run.visibility == "visible" and paragraph.kind != "front_matter"
    )


def _is_note_link(node: LexborNode) -> bool:
    if node.tag != "a" or not _NOTE_TARGET.match(node.attributes.get("href") or ""):
        return False
    label = node.text().strip().strip("[]^↩↑\ufe0e")
    return not label or bool(NOTE_MARKER.fullmatch(label.partition(":")[0]))


def _is_block(node: LexborNode, declarations: Declarations) -> bool:
    display = declarations.get("display", "")
    return display in ("block", "flex", "grid") or (node.tag in _BLOCK_TAGS and display != "inline")


def _get_default_declarations(node: LexborNode) -> Declarations:
    """Returns the browser's own style and the presentational attributes, as CSS."""
    tag, attributes = node.tag, node.attributes
    declarations = {}
    if (
        "hidden" in attributes
        or tag == "noscript"
        or (tag == "dialog" and "open" not in attributes)
    ):
        declarations["display"] = "none"
    if tag in ("pre", "textarea"):
        declarations["white-space"] = "pre"
    if tag == "sup":
        declarations["vertical-align"] = "super"
    for attribute, name in (("color", "color"), ("text", "color"), ("bgcolor", "background-color")):
        if value := attributes.get(attribute):
            declarations[name] = re.sub(r"^(?=[0-9a-f]{6}$)", "#", value.lower())
    return declarations


def _enter_element(
    node: LexborNode, context: _Context, declarations: Declarations, is_block: bool
) -> _Context:
    tag, attributes = node.tag or "", node.attributes
    kind = context.kind
    if is_block and kind in (None, "table"):
        names = (attributes.get("class") or "").split()
        names.append((attributes.get("role") or "").removeprefix("doc-"))
        kind = _TAG_KINDS.get(tag) or (None if tag == "body" else get_style_kind(names)) or kind
    # LibreOffice exports page headers and footers in this form.
    if tag == "div" and attributes.get("title") in ("header", "footer"):
        kind = "front_matter"
    return _Context(
        compute_style(context.style, declarations),
        kind,
        context.is_in_list or tag in ("li", "dd") or "mso-list" in declarations,
        context.is_in_main or tag == "main",
    )

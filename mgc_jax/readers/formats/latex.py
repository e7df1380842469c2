"""LaTeX source, as the text that it typesets."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pylatexenc import latexwalker
from pylatexenc.latex2text import LatexNodes2Text
from pylatexenc.latexwalker import LatexNode

from mgc_jax.errors import UserError
from mgc_jax.readers.encoding import decode
from mgc_jax.readers.formats import latex_syntax as syntax
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction
from mgc_jax.readers.formats.styles import parse_length
from mgc_jax.readers.formats.visibility import WHITE, Color, get_visibility
from mgc_jax.text.blocks import BlockKind

_MAX_EXPANDED_CHARACTERS = 8_000_000
_MAX_EXPANSION_DEPTH = 8


class _Context(NamedTuple):
    kind: BlockKind = "paragraph"
    color: Color | None = None
    background: Color | None = WHITE
    font_size: float = 10.0
    is_hidden: bool = False
    is_superscript: bool = False
    arguments: Sequence[tuple[LatexNode | None, "_Context"]] = ()  # of the macro being expanded
    expansion_depth: int = 0


def extract_text(data: bytes, name: str) -> Extraction:
    source = re.sub(r"\r\n?", "\n", decode(data, name))
    reader = _NodeReader(source, name)
    reader.read_document(*syntax.parse_source(source))
    return build_extraction(reader.paragraphs, reader.warnings)


class _NodeReader:
    def __init__(self, source: str, name: str) -> None:
        self.paragraphs: list[Paragraph] = []
        self.warnings: list[str] = []
        self._name = name
        self._converter = LatexNodes2Text()
        self._open_paragraph: Paragraph | None = None
        self._macros: dict[str, LatexNode] = {}
        self._colors = dict(syntax.COLORS)
        self._expanded_character_count = 0
        self._is_in_preamble = False
        keys = re.findall(r"\\bibitem(?:\[[^\[\]]*\])?\{([^{}]*)\}", source)
        self._citation_numbers = {key: str(index + 1) for index, key in enumerate(keys)}

    def read_document(
        self, preamble: Sequence[LatexNode], body: Sequence[LatexNode], trailer: Sequence[LatexNode]
    ) -> None:
        self._is_in_preamble = True
        context = self._read_nodes(preamble, _Context())
        self._is_in_preamble = False
        self._read_block(body, context)
        self._read_block(trailer, _Context("hidden"))

    def _append_text(self, text: str, context: _Context) -> None:
        if self._is_in_preamble and context.kind != "front_matter":
            return
        if self._open_paragraph is None:
            self._open_paragraph = Paragraph(context.kind)
            self.paragraphs.append(self._open_paragraph)
        runs = self._open_paragraph.runs
        if runs and runs[-1].text.endswith(" "):
            text = text.lstrip(" ")
        if text:
            visibility = get_visibility(
                context.is_hidden, context.font_size, context.color, context.background
            )
            runs.append(Run(text, visibility, context.is_superscript))

    def _read_block(self, nodes: Sequence[LatexNode | None], context: _Context) -> None:
        self._open_paragraph = None
        self._read_nodes(nodes, context)
        self._open_paragraph = None

    def _read_nodes(self, nodes: Sequence[LatexNode | None], context: _Context) -> _Context:
        """Returns the context after the declarations among `nodes`, such as `\\color`."""
        for node in nodes:
            match node:
                case latexwalker.LatexCharsNode():
                    self._read_characters(node.chars, context)
                case latexwalker.LatexGroupNode():
                    self._read_nodes(node.nodelist, context)
                case latexwalker.LatexCommentNode():
                    if len(re.findall(r"[^\W\d]{2,}", node.comment)) > 1:
                        self._append_text(node.comment + " ", context._replace(is_hidden=True))
                    if node.comment_post_space.count("\n") > 1:
                        self._open_paragraph = None
                case latexwalker.LatexEnvironmentNode():
                    self._read_environment(node, context)
                case latexwalker.LatexMacroNode():
                    context = self._read_macro(node, context)
                case latexwalker.LatexMathNode() if node.displaytype == "display":
                    self._append_source(node.latex_verbatim(), "code", context)
                case latexwalker.LatexMathNode() | latexwalker.LatexSpecialsNode():
                    self._append_converted(node, context)
        return context

    def _read_characters(self, characters: str, context: _Context) -> None:
        for piece in re.split(r"(\n[ \t]*\n|#[1-9])", characters):
            if re.fullmatch(r"\n[ \t]*\n", piece):
                self._open_paragraph = None
            elif re.fullmatch(r"#[1-9]", piece) and int(piece[1]) <= len(context.arguments):
                argument, caller = context.arguments[int(piece[1]) - 1]
                self._count_expansion(argument)
                argument_context = context._replace(
                    arguments=caller.arguments, expansion_depth=caller.expansion_depth
                )
                self._read_nodes([argument], argument_context)
            else:
                self._append_text(re.sub(r"\s+", " ", piece), context)

    def _append_converted(self, node: LatexNode, context: _Context) -> None:
        """Appends an accent, a symbol or inline mathematics, which pylatexenc converts."""
        try:
            text = self._converter.node_to_text(node)
        except (IndexError, AttributeError, TypeError, KeyError):  # a macro lacks its arguments
            text = ""
        self._append_text(re.sub(r"\s+", " ", text), context)

    def _append_source(self, source: str, kind: BlockKind, context: _Context) -> None:
        self._open_paragraph = None
        self._append_text(source, context._replace(kind=kind))
        self._open_paragraph = None

    def _read_environment(self, node: LatexNode, context: _Context) -> None:
        name = node.environmentname.rstrip("*")
        if name in syntax.VERBATIM_ENVIRONMENTS:
            kind: BlockKind = "hidden" if name == "comment" else "code"
            self._append_source(getattr(node.nodeargd, "verbatim_text", ""), kind, context)
        elif name in syntax.NOTATION_ENVIRONMENTS:
            self._append_source(node.latex_verbatim(), "code", context)
        else:
            if context.kind == "paragraph":
                context = context._replace(kind=syntax.ENVIRONMENT_KINDS.get(name, "paragraph"))
            self._read_block(node.nodelist, context)

    def _read_macro(self, node: LatexNode, context: _Context) -> _Context:
        name = node.macroname
        arguments: list[LatexNode | None] = getattr(node.nodeargd, "argnlist", None) or []
        values = [syntax.get_argument_source(argument) for argument in arguments]
        last_argument = arguments[-1:]
        if name in syntax.DEFINITION_MACROS and arguments:
            defined_name = values[0 if name == "def" else 1].lstrip("\\")
            if defined_name not in syntax.MACRO_ARGUMENTS:
                self._macros[defined_name] = arguments[-1]
        elif name in self._macros:
            self._expand_macro(self._macros[name], arguments, context)
        elif name in syntax.MACRO_KINDS:
            kind = syntax.MACRO_KINDS[name]
            interrupted_paragraph = self._open_paragraph
            self._read_block(last_argument, context._replace(kind=kind))
            if kind == "footnote":
                self._open_paragraph = interrupted_paragraph
        elif name in syntax.PARAGRAPH_BREAKS:
            self._open_paragraph = None
            if name == "bibitem" and values and values[-1] in self._citation_numbers:
                self._append_text(f"[{self._citation_numbers[values[-1]]}] ", context)
            elif name == "item":
                self._read_nodes(arguments, context)
        elif name in syntax.CITATION_MACROS and values:
            keys = [key.strip() for key in values[-1].split(",")]
            if numbers := [self._citation_numbers[k] for k in keys if k in self._citation_numbers]:
                self._append_text(f"[{', '.join(numbers)}]", context)
        elif name in ("input", "include", "subfile") and values and not self._is_in_preamble:
            self.warnings.append(
                f"\\{name}{{{values[-1]}}} names another file, whose text was not read."
            )
        elif name in syntax.FORMATTING_MACROS and len(values) == len(syntax.MACRO_ARGUMENTS[name]):
            formatted = self._apply_formatting(name, values, context)
            if name in ("color", "pagecolor", "fontsize"):
                return formatted
            self._read_nodes(last_argument, formatted)
        elif name in ("iffalse", "fi", "else"):
            return context._replace(is_hidden=name == "iffalse")
        elif name in ("normalsize", "small", "large", "normalcolor"):
            return (
                context._replace(color=None) if "color" in name else context._replace(font_size=10)
            )
        elif name == "definecolor" and len(values) == 3:
            self._colors[values[0]] = syntax.parse_color(values[1], values[2], self._colors)
        elif name == "verb":
            self._append_text(getattr(node.nodeargd, "verbatim_text", ""), context)
        elif name == "enquote":
            self._append_text("“", context)
            self._read_nodes(last_argument, context)
            self._append_text("”", context)
        elif name in syntax.TEXT_MACROS:
            self._read_nodes(last_argument, context)
        elif name in syntax.SYMBOLS:
            self._append_text(syntax.SYMBOLS[name], context)
        elif name not in syntax.MACRO_ARGUMENTS:
            self._append_converted(node, context)
        return context

    def _apply_formatting(self, name: str, values: list[str], context: _Context) -> _Context:
        if name in ("color", "textcolor"):
            return context._replace(color=syntax.parse_color(values[0], values[1], self._colors))
        if name in ("pagecolor", "colorbox"):
            background = syntax.parse_color(values[0], values[1], self._colors)
            return context._replace(background=background)
        if name == "fontsize":
            font_size = parse_length(values[0])
            return context if font_size is None else context._replace(font_size=font_size)
        if name == "scalebox":
            scale = parse_length(values[0])
            return (
                context if scale is None else context._replace(font_size=context.font_size * scale)
            )
        if name == "textsuperscript":
            return context._replace(is_superscript=True)
        return context._replace(is_hidden=True)

    def _count_expansion(self, node: LatexNode | None) -> None:
        # The constant makes a short macro count for the cost of expanding it.
        self._expanded_character_count += 50 + (0 if node is None else node.len)
        if self._expanded_character_count > _MAX_EXPANDED_CHARACTERS:
            raise UserError(
                f"The macros of {self._name} expand to more than the limit of "
                f"{_MAX_EXPANDED_CHARACTERS:,} characters. Compile it and use the PDF."
            )

    def _expand_macro(
        self, body: LatexNode | None, arguments: list[LatexNode | None], context: _Context
    ) -> None:
        if body is None or context.expansion_depth >= _MAX_EXPANSION_DEPTH:
            return
        self._count_expansion(body)
        bound = [(argument, context) for argument in arguments]
        depth = context.expansion_depth + 1
        self._read_nodes([body], context._replace(arguments=bound, expansion_depth=depth))
        for index, argument in enumerate(arguments):
            if f"#{index + 1}" not in body.latex_verbatim():  # the macro discards it
                self._read_nodes([argument], context._replace(is_hidden=True))

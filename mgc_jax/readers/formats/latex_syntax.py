"""The arguments and meanings of common LaTeX macros and environments, and the parser for them."""

import re
from collections.abc import Mapping

from pylatexenc import latexwalker, macrospec
from pylatexenc.latexwalker import LatexNode

from mgc_jax.readers.formats.visibility import BLACK, WHITE, Color, parse_hex_color
from mgc_jax.text.blocks import BlockKind

MACRO_KINDS: dict[str, BlockKind] = {
    "part": "heading", "chapter": "heading", "section": "heading", "subsection": "heading",
    "subsubsection": "heading", "paragraph": "heading", "subparagraph": "heading",
    "caption": "heading", "title": "front_matter", "subtitle": "front_matter",
    "author": "front_matter", "date": "front_matter", "affiliation": "front_matter",
    "institute": "front_matter", "keywords": "front_matter", "footnote": "footnote",
    "footnotetext": "footnote", "endnote": "footnote", "thanks": "footnote",
    "marginpar": "footnote", "blockquote": "quotation",
}  # fmt: skip
ENVIRONMENT_KINDS: dict[str, BlockKind] = {
    "quote": "quotation", "quotation": "quotation", "verse": "quotation",
    "displayquote": "quotation", "quoting": "quotation", "titlepage": "front_matter",
    "thebibliography": "references", "workscited": "references", "CSLReferences": "references",
    "tabular": "table", "tabularx": "table", "longtable": "table",
}  # fmt: skip
VERBATIM_ENVIRONMENTS = {"verbatim", "Verbatim", "lstlisting", "minted", "comment", "filecontents"}
NOTATION_ENVIRONMENTS = set(
    "equation align alignat gather multline eqnarray displaymath tikzpicture algorithmic".split()
)
CITATION_MACROS = set(
    """cite citep citet citealp citeauthor citeyear parencite textcite autocite footcite Cite
    Textcite Parencite""".split()
)
DEFINITION_MACROS = {"newcommand", "renewcommand", "providecommand", "def"}
PARAGRAPH_BREAKS = {"par", "item", "bibitem", "newpage", "clearpage", "bigskip", "medskip"}
FORMATTING_MACROS = {
    "color": "[{", "pagecolor": "[{", "textcolor": "[{{", "colorbox": "[{{", "fontsize": "{{",
    "scalebox": "{[{", "textsuperscript": "{", "phantom": "{", "hphantom": "{", "vphantom": "{",
}  # fmt: skip
# Macros that typeset their last argument.
TEXT_MACROS = {
    **dict.fromkeys(
        """emph textit textbf textsc textsl texttt textrm textsf textup textmd textnormal underline
        uline mbox fbox text url hl centerline""".split(),
        "{",
    ),
    "href": "{{", "hyperref": "[{", "parbox": "[{{", "makebox": "[[{", "multicolumn": "{{{",
    "multirow": "{{{", "resizebox": "{{{", "foreignlanguage": "{{", "hypertarget": "{{",
}  # fmt: skip
SYMBOLS = {
    "\\": "\n", "newline": "\n", "and": ", ", "LaTeX": "LaTeX", "TeX": "TeX", "today": "",
    "-": "", "/": "", "@": "", "maketitle": "", "textquotesingle": "'", "textquotedbl": '"',
    "textless": "<", "textgreater": ">", "textbar": "|", "xspace": " ",
}  # fmt: skip
# In pylatexenc's notation: `*` is an optional star, `[` an optional and `{` a mandatory argument.
# A macro that is only in this table typesets no prose.
MACRO_ARGUMENTS = {
    **dict.fromkeys(MACRO_KINDS, "*[{"),
    **dict.fromkeys(CITATION_MACROS, "*[[{"),
    **dict.fromkeys(
        """label ref eqref pageref autoref cref Cref vspace hspace includegraphics pagestyle
        thispagestyle pagenumbering bibliography bibliographystyle addbibresource nocite index
        linespread setstretch geometry newgeometry hypersetup captionsetup lstset graphicspath
        fancyhead fancyfoot fancyhf lhead chead rhead lfoot cfoot rfoot selectlanguage cline
        fontfamily usepackage documentclass input include subfile bibitem""".split(),
        "*[{",
    ),
    **dict.fromkeys("setlength addtolength setcounter addtocounter markboth rule".split(), "[{{"),
    **dict.fromkeys("footnotemark printbibliography modulolinenumbers pagebreak item".split(), "["),
    **FORMATTING_MACROS,
    **TEXT_MACROS,
    "definecolor": "{{{", "addcontentsline": "{{{", "enquote": "*{", "def": "{{",
    "newcommand": "*{[[{", "renewcommand": "*{[[{", "providecommand": "*{[[{",
    "newenvironment": "*{[[{{", "renewenvironment": "*{[[{{",
}  # fmt: skip
_ENVIRONMENT_ARGUMENTS = {
    "thebibliography": "{", "tabular": "[{", "tabularx": "{{", "longtable": "[{", "spacing": "{",
    "minipage": "[{", "multicols": "{", "hangparas": "{{", "adjustwidth": "{{", "list": "{{",
    "wrapfigure": "[{{", "subfigure": "[{", "CSLReferences": "{{", "otherlanguage": "{",
    "center": "", "quote": "", "quotation": "",
}  # fmt: skip
COLORS: dict[str, Color | None] = {"white": WHITE, "White": WHITE, "black": BLACK}

_MACRO_DEFINITION = re.compile(
    r"\\(?:new|renew|provide)command\*?\s*\{?\\([a-zA-Z]+)\}?\s*\[([1-9])\](\s*\[)?"
)
# In these arguments a percent sign starts no comment.
_URL = re.compile(r"(\\(?:url|href)\{)([^{}\n]*)")
# TeX's own assignments, such as `\parindent=0pt`, take no braces.
_ASSIGNMENT = re.compile(
    r"\\(?:parindent|parskip|hangindent|leftskip|rightskip|vskip|hskip|kern|baselineskip)"
    r" ?=? ?-?[\d.]+ ?(?:pt|em|ex|in|cm|mm)"
)
_DOCUMENT_BEGIN = re.compile(r"(?m)^(?:\\%|[^%\n])*?(\\begin ?\{document\})")
_DOCUMENT_END = re.compile(r"(?m)^(?:\\%|[^%\n])*?(\\end ?\{document\})")


class _VerbatimParser(macrospec.MacroStandardArgsParser):
    """Takes an environment's body as it stands. pylatexenc does so for `verbatim` alone."""

    def __init__(self, environment_name: str) -> None:
        super().__init__(argspec="")
        self._end_marker = f"\\end{{{environment_name}}}"

    def parse_args(
        self, w: latexwalker.LatexWalker, pos: int, parsing_state: object = None
    ) -> tuple[macrospec.ParsedMacroArgs, int, int]:
        end = w.s.find(self._end_marker, pos)
        length = (len(w.s) if end < 0 else end) - pos
        arguments = macrospec.ParsedMacroArgs()
        arguments.verbatim_text = w.s[pos : pos + length]
        return arguments, pos, length


def parse_source(source: str) -> list[list[LatexNode]]:
    """Returns the nodes of the preamble, of the body and of what follows the document.

    They are parsed separately, since a definition may open an environment without closing it.
    """
    source = _URL.sub(lambda match: match[1] + re.sub(r"(?<!\\)%", r"\\%", match[2]), source)
    source = _ASSIGNMENT.sub("", source)
    macro_arguments = {
        name: ("[" if has_default else "{") + "{" * (int(count) - 1)
        for name, count, has_default in _MACRO_DEFINITION.findall(source)
    }
    parsers = {name: _VerbatimParser(name) for name in VERBATIM_ENVIRONMENTS}
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category(
        "prose",
        prepend=True,
        macros=[macrospec.MacroSpec(*item) for item in (macro_arguments | MACRO_ARGUMENTS).items()],
        environments=[
            macrospec.EnvironmentSpec(*item) for item in (_ENVIRONMENT_ARGUMENTS | parsers).items()
        ],
    )
    preamble, body, trailer = "", source, ""
    if begin := _DOCUMENT_BEGIN.search(body):
        preamble, body = body[: begin.start(1)], body[begin.end(1) :]
    if end := _DOCUMENT_END.search(body):
        body, trailer = body[: end.start(1)], body[end.end(1) :]
    parts = (preamble, body, trailer)
    return [latexwalker.LatexWalker(part, context).get_latex_nodes()[0] for part in parts]


def get_argument_source(argument: LatexNode | None) -> str:
    """Returns the source of an argument without its delimiters, or "" if it is absent."""
    if argument is None:
        return ""
    source: str = argument.latex_verbatim()
    return (source[1:-1] if isinstance(argument, latexwalker.LatexGroupNode) else source).strip()


def parse_color(model: str, value: str, named_colors: Mapping[str, Color | None]) -> Color | None:
    """Parses a colour of the xcolor package. Returns None if it is unknown."""
    if model == "HTML":
        return parse_hex_color(value)
    if not model:
        is_faint_tint = re.fullmatch(r"\w+![0-5]", value)  # such as `black!2`
        return WHITE if is_faint_tint else named_colors.get(value)
    scale = {"rgb": 255, "gray": 255, "RGB": 1}.get(model)
    numbers = re.findall(r"\d*\.?\d+", value) * (3 if model == "gray" else 1)
    if scale is None or len(numbers) != 3:
        return None
    red, green, blue = (round(float(number) * scale) for number in numbers)
    return red, green, blue

"""Builds one essay as a student's submission in every format, with LibreOffice and pdfLaTeX."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

TITLE = "Evidence and Argument in Everyday Life"
COVER_LINES = ("Student 20417", "Department of English", "ENG 102: Composition", "March 3, 2026")
PROMPT = (
    "Write an essay on a question that matters to you. State your position clearly, support it "
    "with reasons and evidence from at least two sources, and consider one objection that a "
    "thoughtful reader might raise. Your essay will be marked on its argument, its organisation "
    "and its style, and it must be your own work."
)
QUOTATION = (
    "The habit of weighing evidence is not acquired in a single lesson. It grows slowly, through "
    "repeated encounters with claims that turn out to be false, and it withers quickly in those "
    "who are never asked to defend what they believe. A community that values it must therefore "
    "practise it in public, and must forgive the people who change their minds."
)
FOOTNOTES = (
    "This point is developed at greater length in the second chapter of the course reader, which "
    "also discusses several objections to it.",
    "See the lecture notes for week four.",
)
REFERENCES = {
    "APA": (
        "References",
        "Jacobs, J. (1961). The death and life of great American cities. Random House.",
        "Kahneman, D., & Tversky, A. (1979). Prospect theory: An analysis of decision under risk. "
        "Econometrica, 47(2), 263-291.",
        "Putnam, R. D. (2000). Bowling alone: The collapse and revival of American community. "
        "Simon & Schuster.",
    ),
    "MLA": (
        "Works Cited",
        "Jacobs, Jane. The Death and Life of Great American Cities. Random House, 1961.",
        "Kahneman, Daniel, and Amos Tversky. “Prospect Theory: An Analysis of Decision under "
        "Risk.” Econometrica, vol. 47, no. 2, 1979, pp. 263-91.",
        "Putnam, Robert D. Bowling Alone: The Collapse and Revival of American Community. Simon & "
        "Schuster, 2000.",
    ),
    "IEEE": (
        "References",
        "[1] J. Jacobs, The Death and Life of Great American Cities. New York, NY, USA: Random "
        "House, 1961.",
        "[2] D. Kahneman and A. Tversky, “Prospect theory: An analysis of decision under risk,” "
        "Econometrica, vol. 47, no. 2, pp. 263-291, 1979.",
        "[3] R. D. Putnam, Bowling Alone: The Collapse and Revival of American Community. New "
        "York, NY, USA: Simon & Schuster, 2000.",
    ),
}
OFFICE_FILTERS = {
    "docx": "docx",
    "odt": "odt",
    "rtf": "rtf",
    "html": "html:HTML (StarWriter):UTF8",
    "pdf": "pdf",
}
_ODF_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in (
        ("office", "office"), ("style", "style"), ("text", "text"), ("fo", "xsl-fo-compatible"),
    )
)  # fmt: skip
_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "“": "``", "”": "''", **{character: f"\\{character}" for character in "#$%&_{}"},
}  # fmt: skip


class Layout(NamedTuple):
    citation_style: str  # a key of `REFERENCES`; IEEE is set in two columns by pdfLaTeX
    is_double_spaced: bool  # with first-line indents, or else with space between paragraphs
    is_justified: bool
    has_named_styles: bool  # or else headings and the quotation are formatted directly


def build_flat_odt(paragraphs: Sequence[str], layout: Layout) -> str:
    def define_style(name: str, paragraph: str, text: str = "", parent: str = "Standard") -> str:
        return (
            f'<style:style style:name="{name}" style:family="paragraph" '
            f'style:parent-style-name="{parent}"><style:paragraph-properties {paragraph}/>'
            f"<style:text-properties {text}/></style:style>"
        )

    def make_paragraph(style: str, text: str, suffix: str = "") -> str:
        return f'<text:p text:style-name="{style}">{escape(text)}{suffix}</text:p>'

    spacing = 'fo:line-height="200%"' if layout.is_double_spaced else 'fo:margin-bottom="8pt"'
    alignment = f'fo:text-align="{"justify" if layout.is_justified else "start"}"'
    indent = f'fo:text-indent="{0.5 if layout.is_double_spaced else 0}in"'
    centred, bold = f'{spacing} fo:text-align="center"', 'fo:font-weight="bold"'
    heading, quotation = ("Heading", "Quotations") if layout.has_named_styles else ("P1", "P2")
    role_styles = define_style(heading, centred, bold) + define_style(
        quotation, f'{spacing} {alignment} fo:margin-left="0.5in" fo:text-indent="0in"'
    )
    common_styles = (
        define_style("Standard", "", 'fo:font-size="12pt"', parent="")
        + define_style("Footnote", "", 'fo:font-size="10pt"')
        + define_style("Header", 'fo:text-align="end"')
    )
    direct_styles = (
        define_style("Body", f"{spacing} {alignment} {indent}")
        + define_style("Cover", centred)
        + define_style("Entry", f'{spacing} fo:margin-left="0.5in" fo:text-indent="-0.5in"')
        + define_style(
            "NewPage", f'{centred} fo:break-before="page"', bold,
            parent=heading if layout.has_named_styles else "Standard",
        )
    )  # fmt: skip
    if layout.has_named_styles:
        common_styles += role_styles
    else:
        direct_styles += role_styles
    body = [make_paragraph(heading, TITLE), *(make_paragraph("Cover", x) for x in COVER_LINES)]
    body += [make_paragraph("NewPage", TITLE), make_paragraph("Body", PROMPT)]
    for index, text in enumerate(paragraphs):
        note = ""
        if index < len(FOOTNOTES):
            note_body = make_paragraph("Footnote", FOOTNOTES[index])
            note = (
                f'<text:note text:note-class="footnote"><text:note-citation>{index + 1}'
                f"</text:note-citation><text:note-body>{note_body}</text:note-body></text:note>"
            )
        body.append(make_paragraph("Body", text, note))
        if index == 1:
            body.append(make_paragraph(quotation, QUOTATION))
    references_heading, *entries = REFERENCES[layout.citation_style]
    body.append(make_paragraph("NewPage", references_heading))
    body += [make_paragraph("Entry", entry) for entry in entries]
    header = make_paragraph("Header", "Student ", '<text:page-number text:select-page="current"/>')
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<office:document {_ODF_NAMESPACES} office:version="1.3"
 office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>{common_styles}<text:linenumbering-configuration text:number-lines="true"
 text:offset="0.2in" style:num-format="1" text:number-position="left"
 text:increment="{1 if layout.is_double_spaced else 5}"/></office:styles>
<office:automatic-styles>{direct_styles}<style:page-layout style:name="Letter">
<style:page-layout-properties fo:page-width="8.5in" fo:page-height="11in" fo:margin-top="0.5in"
 fo:margin-bottom="1in" fo:margin-left="1in" fo:margin-right="1in"/><style:header-style>
<style:header-footer-properties fo:min-height="0.5in"/></style:header-style></style:page-layout>
</office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="Letter">
<style:header>{header}</style:header></style:master-page></office:master-styles>
<office:body><office:text>{"".join(body)}</office:text></office:body></office:document>"""


def build_latex(paragraphs: Sequence[str], layout: Layout) -> str:
    def escape_latex(text: str) -> str:
        return text.translate(str.maketrans(_LATEX_ESCAPES))

    is_ieee = layout.citation_style == "IEEE"
    body = [escape_latex(PROMPT)]
    for index, text in enumerate(paragraphs):
        note = rf"\footnote{{{FOOTNOTES[index]}}}" if index < len(FOOTNOTES) else ""
        body.append(escape_latex(text) + note)
        if index == 1:
            body.append(f"\\begin{{quote}}\n{QUOTATION}\n\\end{{quote}}")
    heading, *entries = map(escape_latex, REFERENCES[layout.citation_style])
    if is_ieee:
        items = "\n".join(re.sub(r"^\[(\d)\]", r"\\bibitem{source\1}", entry) for entry in entries)
        body.append(f"\\begin{{thebibliography}}{{9}}\n{items}\n\\end{{thebibliography}}")
    else:
        body.append(rf"\newpage\section*{{{heading}}}")
        body += [rf"\noindent\hangindent=0.5in {entry}" for entry in entries]
    lines = [
        rf"\documentclass[{'10pt,twocolumn' if is_ieee else '12pt'}]{{article}}",
        r"\usepackage[T1]{fontenc}\usepackage{lmodern,setspace}\usepackage[switch]{lineno}",
        r"\usepackage[margin=1in]{geometry}",
        r"\doublespacing" if layout.is_double_spaced else r"\usepackage{parskip}",
        r"\begin{document}",
        rf"\begin{{titlepage}}\centering\vspace*{{2in}}{{\Large {TITLE}\par}}",
        r"\par ".join(COVER_LINES) + r"\end{titlepage}",
        "" if layout.is_justified else r"\raggedright",
        r"\setlength{\parindent}{0.3in}" if layout.is_double_spaced else "",
        rf"\linenumbers\section*{{{TITLE}}}",
        "\n\n".join(body),
        r"\end{document}",
    ]
    return "\n".join(lines)


def convert_with_libreoffice(sources: Sequence[Path], directory: Path) -> None:
    """Converts all `sources` in one process per format, since LibreOffice starts slowly."""
    profile = f"-env:UserInstallation={(directory / 'profile').resolve().as_uri()}"
    for output_filter in OFFICE_FILTERS.values():
        command = ["soffice", profile, "--headless", "--convert-to", output_filter]
        subprocess.run([*command, "--outdir", directory, *sources], check=True, capture_output=True)


def compile_latex(source: Path) -> None:
    """Writes `NAME.tex.pdf` beside `source`. The second pass positions the line numbers."""
    command = ["pdflatex", "-interaction=batchmode", f"-jobname={source.name}", source.name]
    for _ in range(2):
        subprocess.run(command, cwd=source.parent, check=True, capture_output=True)

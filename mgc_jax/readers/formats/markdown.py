"""Markdown, read through the HTML that it renders to."""

import re

from markdown_it import MarkdownIt
from markdown_it.utils import EnvType
from mdit_py_plugins.footnote import footnote_plugin

from mgc_jax.readers.encoding import decode
from mgc_jax.readers.formats import html
from mgc_jax.readers.formats.extraction import Extraction, Paragraph, Run, build_extraction

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.{0,5000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S)
_YAML_LINE = re.compile(r"[\w-]+(?: [\w-]+)?:(?: .*)?|[ \t#-].*|")
_DATA_URI = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]+")


def extract_text(data: bytes, name: str) -> Extraction:
    source = _DATA_URI.sub("", re.sub(r"\r\n?", "\n", decode(data, name))).replace("\0", "")
    paragraphs = []
    front_matter = _FRONT_MATTER.match(source)
    if front_matter and all(map(_YAML_LINE.fullmatch, front_matter[1].split("\n"))):
        paragraphs.append(Paragraph("front_matter", [Run(front_matter[1])]))
        source = source[front_matter.end() :]
    elif front_matter:  # its closing rule would turn the paragraph above into a heading
        source = f"{front_matter[1]}\n\n{source[front_matter.end() :]}"
    # Indented code is disabled, because writers indent the first line of a paragraph.
    parser = MarkdownIt("js-default", {"html": True}).use(footnote_plugin).disable("code")
    environment: EnvType = {}
    paragraphs += html.read_paragraphs(parser.render(source, environment), name)
    # `[//]: # (text)` is the conventional comment: a link definition that nothing uses.
    links = [*environment.get("references", {}).values(), *environment.get("duplicate_refs", [])]
    paragraphs += [
        Paragraph("hidden", [Run(link["title"])]) for link in links if link["href"] in ("#", "")
    ]
    return build_extraction(paragraphs)

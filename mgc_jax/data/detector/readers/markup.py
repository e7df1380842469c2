"""Human prose in lightweight markup: Markdown, blog posts with HTML, reStructuredText and LaTeX."""

import html
import re
from collections.abc import Iterable, Iterator

from mgc_jax.data.detector.passages import (
    BREAK,
    extract_passages,
    is_prose,
    make_passage_samples,
    split_at_blank_lines,
)
from mgc_jax.data.detector.samples import Sample, Snapshot

_EMPTY_HEADING = "\n\n#\n\n"  # replaces a removed block, so that no passage spans the gap
_STRUCTURED_LINE = re.compile(r"^(\s{4}|\s*([-*+>#]|\d+\.) |[=-]{3})", re.MULTILINE)
_FOOTNOTE_REFERENCE = re.compile(r"\[\^\w+\]")
_LINK = re.compile(r"(?<!!)\[([^\]]+)\](\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\])")
_EMPHASIS = re.compile(r"(?<!\w)(\*{1,2}|_{1,2}|`)(\S.*?)\1(?!\w)", re.DOTALL)
_REMAINING_MARKUP = re.compile(r"[*`\[\]]|&\w+;")
_HTML_BLOCK = re.compile(r"<(blockquote|pre|figure|script|style|ul|ol|table|h\d)\b.*?</\1>", re.S)
_INLINE_HTML_TAG = re.compile(r"</?(?:a|em|i|b|strong|span|cite|abbr)\b[^>]*>")
_DIALOGUE = re.compile(r"""["“]?[A-Z][\w ,.'’"“”?!]*[.?!]["”]?""")
_LATEX_CHARACTERS = {"``": "“", "''": "”", "---": "—", "--": "–", "~": " ", "`": "‘"}

_FIRST_PERSON_PRONOUN = re.compile(r"\b(?:I|[Mm]y|me|myself)\b")
_MIN_FIRST_PERSON_FRACTION = 0.02
_TECHNICAL_TERM = re.compile(
    r"\b(?:APIs?|JSON|XML|RDF|HTML|CSS|HTTP|URLs?|URIs?|SQL|PHP|Python|Ruby|Rails|Java[Ss]cript"
    r"|[Gg]it(?:[Hh]ub)?|Jekyll|Omeka|Neatline|plugins?|servers?|databases?|scripts?|metadata"
    r"|install\w*|repo|repository|Postgres|code)\b"
)
_MAX_TECHNICAL_TERM_FRACTION = 0.005


def read_markdown(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads Markdown files, and the `body` field of Lektor's `.lr` files."""
    for path, text in snapshot.iter_texts():
        body = text.partition("body:")[2] if path.endswith(".lr") else text
        yield from make_passage_samples(snapshot, path, _parse_markdown(body))


def read_personal_posts(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads the non-technical, first-person passages of blog posts."""
    for path, text in snapshot.iter_texts():
        # "//" and "@@" are the emphasis and index markup of wiki text.
        paragraphs = [BREAK if re.search("//|@@", block) else block for block in _parse_post(text)]
        yield from _select_essay_passages(snapshot, path, paragraphs, _MIN_FIRST_PERSON_FRACTION)


def read_essay_posts(snapshot: Snapshot) -> Iterator[Sample]:
    for path, text in snapshot.iter_texts():
        yield from _select_essay_passages(snapshot, path, _parse_post(text))


def read_story_posts(snapshot: Snapshot) -> Iterator[Sample]:
    for path, text in snapshot.iter_texts():
        paragraphs = _parse_post(re.sub(r"(?s)<aside>.*?</aside>", "", text))
        yield from make_passage_samples(snapshot, path, paragraphs, is_valid=_is_prose_or_dialogue)


def read_restructured_text(snapshot: Snapshot) -> Iterator[Sample]:
    """Reads the PEPs whose closing section declares them public domain or CC0."""
    for path, text in snapshot.iter_texts():
        if re.search(r"(?i)public\s+domain|CC0", text[-2500:]):
            blocks = split_at_blank_lines(text)[1:]  # the first block holds the header fields
            yield from make_passage_samples(snapshot, path, map(_parse_rst_block, blocks))


def read_latex(snapshot: Snapshot) -> Iterator[Sample]:
    for path, text in snapshot.iter_texts():
        if r"\chapterwithauthor{" in text:
            yield from _select_essay_passages(snapshot, path, _parse_latex(text))


def _select_essay_passages(
    snapshot: Snapshot, path: str, paragraphs: Iterable[str], min_first_person_fraction: float = 0
) -> list[Sample]:
    samples = []
    for passage in extract_passages(paragraphs, path):
        word_count = len(passage.split())
        pronoun_count = len(_FIRST_PERSON_PRONOUN.findall(passage))
        technical_term_count = len(_TECHNICAL_TERM.findall(passage))
        if (
            pronoun_count >= min_first_person_fraction * word_count
            and technical_term_count <= _MAX_TECHNICAL_TERM_FRACTION * word_count
            and not re.search("[_@#]", passage)
        ):
            samples.append(Sample(passage, path))
    return samples[: snapshot.repository.max_passages]


def _is_prose_or_dialogue(paragraph: str) -> bool:
    return is_prose(paragraph) or bool(_DIALOGUE.fullmatch(paragraph))


def _parse_markdown(text: str) -> list[str]:
    """Returns plain paragraphs. Any block with markup that is not understood becomes a BREAK."""
    text = re.sub(r"(?s)\A---.*?\n---", "", text)
    text = re.sub(r"(?s)```.*?```", _EMPTY_HEADING, text)
    paragraphs = []
    for block in split_at_blank_lines(text):
        paragraph = _FOOTNOTE_REFERENCE.sub("", block)
        paragraph = _EMPHASIS.sub(r"\2", _LINK.sub(r"\1", paragraph))
        has_markup = _STRUCTURED_LINE.search(block) or _REMAINING_MARKUP.search(paragraph)
        paragraphs.append(BREAK if has_markup else paragraph)
    return paragraphs


def _parse_post(text: str) -> list[str]:
    """Parses Markdown that is mixed with HTML. Block quotations are other writers' words."""
    text = re.sub(r"(?s)\A(---|\+\+\+).*?\n\1", "", text)
    text = _HTML_BLOCK.sub(_EMPTY_HEADING, text)
    text = re.sub(r"</?p\b[^>]*>", "\n\n", text)
    text = html.unescape(_INLINE_HTML_TAG.sub("", text))
    text = re.sub(r"(?m)^ ?>", "> ", text)
    return [re.sub(r"(?<!-)---(?!-)", "—", paragraph) for paragraph in _parse_markdown(text)]


def _parse_rst_block(block: str) -> str:
    block = re.sub(r"(?s)``(.+?)``", r"\1", block)
    block = re.sub(r":pep:`(\d+)`", r"PEP \1", block)
    block = re.sub(r"\s\[[#\w-]+\]_", "", block)
    block = re.sub(r"(?<!\w)(\*{1,2})(\w.*?)\1", r"\2", block)
    return BREAK if re.search(r"(?m)^[ =*-]|`|\w_\s", block) else block


def _parse_latex(text: str) -> list[str]:
    text = re.sub(r"\\(?:authorbio|footnote)\{(?:[^{}]|\{[^{}]*\})*\}", "", text)
    text = re.sub(r"\\noindent(?:\{\})?", "", text)
    text = re.sub(r"(?s)\\begin\{(\w+)\}.*?\\end\{\1\}", _EMPTY_HEADING, text)
    text = re.sub(r"\\(?:sub)*section\*?\{[^}]*\}", _EMPTY_HEADING, text)
    text = re.sub(r"\\(?:emph|textit|textbf)\{([^{}]*)\}", r"\1", text)
    text = re.sub(r"\\([%&$#])", r"\1", text)
    for markup, character in _LATEX_CHARACTERS.items():
        text = text.replace(markup, character)
    return split_at_blank_lines(text)

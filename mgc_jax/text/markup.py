"""Markdown syntax in plain text: comments, fences, metadata and embedded images."""

import re

from mgc_jax.text.blocks import Block, ExcludedRange

_FENCE = re.compile(r"(?m)^ {0,3}(`{3,}|~{3,})([^`\n]*)$")
_LINK_COMMENT = re.compile(r"""(?m)^\[[^\[\]\n]{0,30}\]: *(?:#|<>) +[("'].*""")
_DATA_URI = r"data:[\w.+-]{1,30}/[\w.+-]{1,80}(?:;[\w=-]{1,40}){0,3},[\w+/=%-]{16,}+"
_WRAPPED_BASE64 = r"(?:\r?\n[A-Za-z0-9+/=]{40,}+)*+(?:\r?\n[A-Za-z0-9+/=]++(?=[)>]))?"
_EMBEDDED_IMAGE = re.compile(
    rf"(?:!\[[^\[\]\n]{{0,200}}\]\(|\[[^\[\]\n]{{1,100}}\]: *)?<?{_DATA_URI}{_WRAPPED_BASE64}>?\)?"
    r"|!\[[^\[\]\n]{0,200}\]\[[^\[\]\n]{1,100}\]"
)
_METADATA = re.compile(r"\ufeff?---\r?\n((?:.+\n){1,40}?)(?:---|\.\.\.)\r?$", re.MULTILINE)
_METADATA_LINE = re.compile(r"[a-z][\w-]*:.{0,200}|\s*- .{0,80}|\s+.{0,80}")


def find_fenced_blocks(text: str) -> tuple[list[Block], list[ExcludedRange]]:
    """Returns the contents of the closed code fences, and the fence lines themselves."""
    blocks: list[Block] = []
    delimiters: list[ExcludedRange] = []
    if "```" not in text and "~~~" not in text:
        return blocks, delimiters
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            blocks.append(Block(opening.end(), fence.start(), "code"))
            for line in (opening, fence):
                # An info string is a language name. A longer one is text, and is scored.
                end = line.end() if len(line[2].split()) <= 3 else line.end(1)
                delimiters.append(ExcludedRange(line.start(), end, "code"))
            opening = None
    return blocks, delimiters


def find_comments(text: str) -> list[ExcludedRange]:
    """Returns the HTML and link-style comments, which Markdown does not display."""
    comments = []
    if "]:" in text:
        comments = [ExcludedRange(*m.span(), "hidden") for m in _LINK_COMMENT.finditer(text)]
    end = 0
    while (start := text.find("<!--", end)) >= 0:
        if text[start - 1 : start] == "`":  # inline code displays the delimiter
            end = start + 4
            continue
        closing_index = text.find("-->", start + 2)
        if closing_index < 0:
            break
        end = closing_index + 3
        comments.append(ExcludedRange(start, end, "hidden"))
    return comments


def find_embedded_images(text: str) -> list[ExcludedRange]:
    """Returns the `data:` URIs, with the image syntax that refers to them."""
    if "data:" not in text:
        return []
    return [ExcludedRange(*match.span(), "code") for match in _EMBEDDED_IMAGE.finditer(text)]


def find_metadata(text: str) -> list[ExcludedRange]:
    """Returns a leading YAML header. Prose between two horizontal rules is not one."""
    header = _METADATA.match(text)
    if header and all(_METADATA_LINE.fullmatch(line) for line in header[1].splitlines()):
        return [ExcludedRange(*header.span(), "front_matter")]
    return []

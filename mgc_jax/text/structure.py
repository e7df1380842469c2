"""Finds the parts of a document that have the form of something other than the author's prose."""

import re
from collections.abc import Sequence

from mgc_jax.text import footnotes, numbering, quotations, references
from mgc_jax.text.blocks import Block, ExcludedRange, ExclusionKind
from mgc_jax.text.forms import count_words, is_prose, is_sentence
from mgc_jax.text.front_matter import find_front_matter
from mgc_jax.text.layout import LINE_BREAKS, MASK, Segment, join_lines, mask_ranges, split_lines
from mgc_jax.text.listings import find_listings

_TABLE_BORDER = re.compile(r"(?m)^\|.*\|[ \r]*$")


def find_numbering(text: str, blocks: Sequence[Block]) -> list[ExcludedRange]:
    """Returns what interrupts the prose: line and page numbers, and notes inside a line."""
    ranges = []
    for start, end, kind in blocks:
        if (kind == "footnote" or kind == "front_matter") and _is_inline(text, start, end):
            ranges.append(ExcludedRange(start, end, kind))
    if not blocks and not any(map(text.__contains__, LINE_BREAKS)):
        return []  # line and page numbers need several lines
    line_blocks = _get_line_blocks(text, blocks)
    text = mask_ranges(text, ranges)
    lines = split_lines(text, line_blocks)
    if line_numbers := numbering.find_line_numbers(text, lines):
        text = mask_ranges(text, line_numbers)
        lines = split_lines(text, line_blocks)
    return ranges + line_numbers + numbering.find_page_numbers(text, lines)


def find_structure(
    text: str, blocks: Sequence[Block], templates: Sequence[ExcludedRange]
) -> list[ExcludedRange]:
    """Returns candidate exclusions. `text` has hidden text and numbering masked."""
    lines = split_lines(text, _get_line_blocks(text, blocks))
    ranges = find_listings(lines)
    listing_starts = {listing.start for listing in ranges}
    prose_lines, follows_listing = [], False
    for line in lines:
        if line.start not in listing_starts:
            line = line._replace(follows_blank_line=True) if follows_listing else line
            prose_lines += references.split_inline_references(text, line)
        follows_listing = line.start in listing_starts
    paragraphs = join_lines(prose_lines, _starts_entry)
    kinds = _classify_paragraphs(text, paragraphs, templates)
    ranges += [ExcludedRange(paragraphs[i].start, paragraphs[i].end, x) for i, x in kinds.items()]

    body = mask_ranges(text, ranges)
    notes = [paragraphs[index] for index in sorted(kinds) if kinds[index] == "footnote"]
    ranges += footnotes.find_note_markers(body, notes)
    return ranges + _find_table_borders(body) + quotations.find_long_quotations(body)


def _is_inline(text: str, start: int, end: int) -> bool:
    """Returns whether `text[start:end]` shares a line with other text."""
    before = text[max(start - 20, 0) : start + 1]
    before = before[:-1] if before[-1:] not in LINE_BREAKS else before
    after = text[end - 1 : end + 20]
    after = after[1:] if after[:1] not in LINE_BREAKS else after
    padding = " \t>" + MASK
    adjacent = before.rstrip(padding)[-1:] + after.lstrip(padding)[:1]
    return any(character not in LINE_BREAKS for character in adjacent)


def _get_line_blocks(text: str, blocks: Sequence[Block]) -> list[Block]:
    """Returns the sorted blocks that give whole lines a kind. Table cells may share a line."""
    return sorted(
        block
        for block in blocks
        if block.kind not in ("paragraph", "hidden")
        if block.kind == "table" or not _is_inline(text, block.start, block.end)
    )


def _starts_entry(line: str) -> bool:
    return references.starts_reference(line) or footnotes.starts_note(line)


def _classify_paragraphs(
    text: str, paragraphs: Sequence[Segment], templates: Sequence[ExcludedRange]
) -> dict[int, ExclusionKind]:
    kinds: dict[int, ExclusionKind] = {}
    for index, paragraph in enumerate(paragraphs):
        if paragraph.kind == "table" and not _is_text_cell(paragraph.text):
            kinds[index] = "code"
    reference_indices = references.find_references(paragraphs)
    kinds.update(dict.fromkeys(reference_indices, "references"))
    note_indices = footnotes.find_notes(text, paragraphs, reference_indices)
    kinds.update(dict.fromkeys(note_indices, "footnote"))
    if templates:  # a cover page continues after a prompt
        remainder = mask_ranges(text, templates)
        for index, paragraph in enumerate(paragraphs):
            if paragraph.text and not remainder[paragraph.start : paragraph.end].strip(
                MASK + " \r\n"
            ):
                kinds[index] = "template"
    kinds.update(find_front_matter(paragraphs, kinds))
    for index in quotations.find_block_quotations(paragraphs, kinds):
        kinds.setdefault(index, "quotation")
    return kinds


def _is_text_cell(text: str) -> bool:
    return is_sentence(text) or (count_words(text) > 12 and is_prose(text))


def _find_table_borders(text: str) -> list[ExcludedRange]:
    """Returns the vertical bars of the Markdown table rows that are scored."""
    if "|" not in text:
        return []
    return [
        ExcludedRange(row.start() + offset, row.start() + offset + 1, "code")
        for row in _TABLE_BORDER.finditer(text)
        for offset, character in enumerate(row[0])
        if character == "|"
    ]

"""Cover pages, headings, captions, and assignment prompts that announce themselves."""

import itertools
import re
from collections.abc import Mapping, Sequence

from mgc_jax.text.blocks import ExclusionKind
from mgc_jax.text.forms import (
    compute_capitalised_fraction,
    count_words,
    has_sentence_end,
    is_sentence,
)
from mgc_jax.text.layout import LIST_ITEM, Segment

_FIELD = re.compile(
    r"(?i)[*_]*(?:(?:student|candidate|course|module|due|submission|essay|full)(?:'s)? )?"
    r"(?:name|id|number|no\.|student|author|course|class|module|unit|code|section|period|teacher"
    r"|instructor|professor|tutor|lecturer|supervisor|date|due|title|word count|words|e-?mail"
    r"|school|department|keywords|running head|signature|signed|submitted (?:by|to|on))[*_]* ?:"
)
_SUBMISSION = re.compile(
    r"(?i)(?:an? |this )?(?:(?:essay|paper|thesis|dissertation|report|assignment) )?(?:is )?"
    r"(?:submitted|presented|prepared) (?:in partial|to the|for the|as part|by)\b"
)
_DECLARATION = re.compile(
    r"(?i)(?:[\w ]{1,40}: )?(?:I,? (?:[\w ]{1,40}, )?(?:hereby )?(?:declare|certify|confirm|affirm"
    r"|pledge)|By (?:submitting|signing)|On my honou?r)\b.*"
    r"(?:my own|own work|plagiari|unauthori[sz]ed|academic (?:integrity|honesty))"
)
_CAPTION = re.compile(r"[*_]*(?:Table|Figure|Fig\.) \d{1,2}(?:\.\d+)?[*_]*(?:[.:]| [-–—]) ")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){4}\s*\d{1,3}$")
_PROMPT_LABEL = re.compile(
    r"(?i)[#*_ ]*(?:(?:essay|writing|assignment) )?"
    r"(?:prompt|assignment|task|instructions|directions|question)(?: \d{1,2})?[*_]* ?(?::[*_]*|$)"
)
_WRITING_INSTRUCTION = re.compile(
    r"(?:^|[.?!:] )(?:(?:In [^.?!]{1,60}, w|Please w|W)rite an? [^.?!]{0,40}"
    r"(?:essay|response|paper)\b|In an? [^.?!]{0,30}essay of "
    r"|Your (?:essay|response) (?:should|must))"
)
_ABBREVIATION = re.compile(r"\b(?:Dr|Prof|Mr|Mrs|Ms|Jr|Sr|Inc|Ltd|[A-Z])\.")
_BYLINE = re.compile(r"by\b|\S+@")
_SECTION_NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})*|[IVX]{1,4})[.)]?\s+")
_MARKDOWN_HEADING = re.compile(r"#{1,6}\s")
_MAX_HEADING_WORDS = 12
_MAX_TITLE_WORDS = 25
_MAX_HEADING_RUN = 3  # a longer run of short lines is a list or verse
_MAX_PROMPT_WORDS = 150


def find_front_matter(
    paragraphs: Sequence[Segment], kinds: Mapping[int, ExclusionKind]
) -> dict[int, ExclusionKind]:
    """Maps paragraph indices to `front_matter` or `template`, skipping those in `kinds`."""
    front_matter = _find_cover(paragraphs, kinds)
    candidates = []
    for index, paragraph in enumerate(paragraphs):
        if index in kinds or index in front_matter:
            continue
        if _is_self_evident(paragraph):
            front_matter[index] = "front_matter"
        else:
            candidates.append(index)
    run: list[int] = []
    for is_heading, group in itertools.groupby(candidates, lambda i: _is_heading(paragraphs[i])):
        if is_heading:
            run = list(group)
        elif 0 < len(run) <= _MAX_HEADING_RUN and _is_section(paragraphs, run, next(group)):
            front_matter.update(dict.fromkeys(run, "front_matter"))
    return front_matter


def _is_self_evident(paragraph: Segment) -> bool:
    """Recognises front matter that needs no context."""
    text = paragraph.text
    if len(text) > 800:
        return False
    if paragraph.kind == "front_matter" or _DECLARATION.match(text):
        return True
    word_count = count_words(text)
    if paragraph.kind == "heading" or _MARKDOWN_HEADING.match(text):
        is_question = text.endswith("?")
        return word_count <= _MAX_TITLE_WORDS and (is_question or not is_sentence(text))
    if word_count > _MAX_TITLE_WORDS:
        return False
    is_field = _FIELD.match(text) and not is_sentence(text)
    return bool(is_field or _CAPTION.match(text) or _CONTENTS_ENTRY.search(text))


def _is_heading(paragraph: Segment) -> bool:
    if len(paragraph.text) > 200 or paragraph.line_count > 1:
        return False
    number = _SECTION_NUMBER.match(paragraph.text)
    text = paragraph.text[number.end() if number else 0 :].strip("*_ ")
    if not text[:1].isupper() or LIST_ITEM.match(paragraph.text[:2].replace(".", "")):
        return False
    word_count = count_words(text)
    is_title_case = compute_capitalised_fraction(text) > 0.8
    if text.endswith(":"):
        return is_title_case and word_count <= 4 and not text.startswith(("Dear ", "To "))
    if text.endswith("?"):
        return is_title_case and word_count >= 3 and not text.isupper()
    if not (text[-1].isalnum() or text[-1] == ")") or has_sentence_end(text) or ". " in text[4:]:
        return False
    return word_count <= (_MAX_TITLE_WORDS if is_title_case else _MAX_HEADING_WORDS)


def _is_section(paragraphs: Sequence[Segment], run: Sequence[int], following_index: int) -> bool:
    """Returns whether the short lines `run` stand between a finished paragraph and a new one."""
    following = paragraphs[following_index].text
    if run[0] and paragraphs[run[0] - 1].text.endswith((":", ",")):
        return False
    if LIST_ITEM.match(following):
        return not LIST_ITEM.match(paragraphs[run[-1]].text)
    return not following[:1].islower() and count_words(following) > _MAX_HEADING_WORDS


def _find_cover(
    paragraphs: Sequence[Segment], kinds: Mapping[int, ExclusionKind]
) -> dict[int, ExclusionKind]:
    """Classifies the paragraphs before the first one of the author's prose."""
    cover: dict[int, ExclusionKind] = {}
    sentence_case_count = 0
    for index, paragraph in enumerate(paragraphs):
        if index in kinds or not any(map(str.isalnum, paragraph.text)):
            continue
        is_last = index == len(paragraphs) - 1
        if not is_last and _is_prompt(paragraph.text, paragraphs[index - 1].text if index else ""):
            cover[index] = "template"
        elif _is_self_evident(paragraph):
            cover[index] = "front_matter"
        elif not is_last and _is_cover_line(paragraph.text, paragraphs[index + 1].text):
            cover[index] = "front_matter"
            sentence_case_count += compute_capitalised_fraction(paragraph.text) < 0.6
            if sentence_case_count > _MAX_HEADING_RUN + 1:  # verse, or notes without punctuation
                return {}
        else:
            return cover
    return {}


def _is_prompt(text: str, previous_text: str) -> bool:
    if len(text) > 10 * _MAX_PROMPT_WORDS or count_words(text) > _MAX_PROMPT_WORDS:
        return False
    if _PROMPT_LABEL.match(text) or _WRITING_INSTRUCTION.search(text):
        return True
    # "Question 1" or "Assignment 2" is also the heading of an answer.
    is_label = _PROMPT_LABEL.fullmatch(previous_text) and not re.search(r"\d", previous_text)
    return bool(is_label) and ("?" in text or "prompt" in previous_text.lower())


def _is_cover_line(text: str, following_text: str) -> bool:
    if len(text) > 400:
        return False
    word_count = count_words(text)
    if _SUBMISSION.match(text):
        return word_count <= 50
    if text.endswith((",", ";")) or text.startswith(("Dear ", "- ", "* ", "• ")):
        return False
    is_title_case = compute_capitalised_fraction(text) > 0.7 and not text.isupper()
    if has_sentence_end(text):
        if text.endswith("?"):  # a title, unless it opens a dialogue
            is_reply = has_sentence_end(following_text) and count_words(following_text) < 25
            return 3 <= word_count <= 20 and not is_reply and not re.search(r"[.!?] ", text)
        return (
            is_title_case
            and word_count > 1
            and text[-1] == "."
            and bool(_ABBREVIATION.search(text))
        )
    if is_title_case and not text.split()[-1].islower():
        return True
    is_continued = following_text[:1].islower() and not _BYLINE.match(following_text)
    if text.endswith(":") or is_continued:
        return False
    return word_count <= 20 and ". " not in text[8:]

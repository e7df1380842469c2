"""Removes label leaks that are not part of the writing: preambles, refusals and truncation."""

import collections
import itertools
import re
from collections.abc import Iterator

import regex

from mgc_jax.config.schema import DataConfig
from mgc_jax.text.normalise import normalise
from mgc_jax.text.records import MACHINE, Document, RawCorpus

_PREAMBLE = re.compile(
    r"""^(?:(?:sure|certainly|of\ course|absolutely|okay)[^.!:]{0,60}[.!,]\ )?
    (?:here(?:'s|\ is|\ are)|below\ is)\ [^.:!?]{0,80}
    \b(?:rewrit|rephras|paraphras|revis|polish|refin|version|essay|story|text|summary|review)
    [^.:!?]{0,120}:\ ?
    |^(?:the\ )?(?:rewritten|rephrased|paraphrased|revised|polished)\ (?:text|version):\ ?""",
    re.IGNORECASE | re.VERBOSE,
)
_REFUSAL = re.compile(
    r"""as\ an\ ai\b
    |(?:(?:i'm\ sorry|i\ am\ sorry|i\ apologi[sz]e|sorry|unfortunately),?\ (?:but\ )?)?
    i(?:\ cannot|\ can't|\ won't|\ will\ not|(?:'m|\ am)\ (?:unable|not\ able)\ to)
    \ (?:assist|comply|fulfil|generate|rewrite|paraphrase|help\ (?:you\ )?with\ th
    |(?:provide|create|write|produce)\b[^.]{0,60}\b(?:content|request|story|explicit))""",
    re.IGNORECASE | re.VERBOSE,
)
_UP_TO_LAST_SENTENCE_END = re.compile(r""".*[.!?]["')\]]*(?= |$)""")
# The paper's Limitations B (other alphabets) and C (repeated or word-internal punctuation).
_PAPER_FILTERS = regex.compile(r"[\p{L}--[\p{Latin}\p{Common}]]|[!?]{3}|\pL[!?~^]+\pL", regex.V1)
_ELONGATED_WORD = re.compile(r"\b[a-z]{1,3}(?:–|--+)[a-z]+!")


def clean_split(
    corpus: RawCorpus, split: str, data: DataConfig, dropped: collections.Counter[str]
) -> Iterator[Document]:
    """Yields normalised documents. Only training rows are dropped, and counted in `dropped`.

    With `data.raw_text` it yields the same rows, with their texts as given.
    """
    groups = itertools.groupby(corpus.splits[split](), lambda d: d.pair_id or d.group or d.id)
    for _, members in groups:
        raw = list(members)
        group = [document._replace(text=_clean_text(document, corpus)) for document in raw]
        outputs = (
            [x._replace(text=replace_surrogates(x.text)) for x in raw] if data.raw_text else group
        )
        if split != "train":
            yield from outputs
        elif data.paper_filters and any(map(_matches_paper_filters, raw, group)):
            dropped["paper filters"] += len(group)
        else:
            for document, output in zip(group, outputs, strict=True):
                if not document.text:
                    dropped["empty"] += 1
                elif _is_chat_output(document, corpus) and is_refusal(document.text):
                    dropped["refusal"] += 1
                else:
                    yield output


def replace_surrogates(text: str) -> str:
    """Replaces lone surrogates, which JSON allows and neither UTF-8 nor a tokenizer does."""
    return text.encode(errors="replace").decode()


def _is_chat_output(document: Document, corpus: RawCorpus) -> bool:
    return corpus.from_chat_model and document.label == MACHINE


def _clean_text(document: Document, corpus: RawCorpus) -> str:
    text = normalise(document.text)
    if _is_chat_output(document, corpus):
        text = remove_preamble(text)
    return trim_to_whole_sentences(text) if corpus.cut_off else text


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.match(text))


def remove_preamble(text: str) -> str:
    return _PREAMBLE.sub("", text)


def trim_to_whole_sentences(text: str) -> str:
    match = _UP_TO_LAST_SENTENCE_END.match(text)
    return match[0] if match else text


def _matches_paper_filters(raw: Document, cleaned: Document) -> bool:
    return bool(_PAPER_FILTERS.search(cleaned.text) or _ELONGATED_WORD.search(raw.text))

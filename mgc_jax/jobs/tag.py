"""`mgc tag`: gives each sentence its discourse code."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.discourse.senses import get_code_names
from mgc_jax.files import write_text
from mgc_jax.jobs.row_formats import format_json_lines
from mgc_jax.text.records import Document
from mgc_jax.text.sentences import split_sentences


class TaggedText(NamedTuple):
    sentences: list[str]
    codes: list[str]  # code i relates sentence i - 1 to sentence i


def tag_texts(tagger: CachedTagger, normalised: Iterable[str]) -> list[TaggedText]:
    names = get_code_names(tagger.inventory)
    documents = [split_sentences(text) for text in normalised]
    return [
        TaggedText(sentences, [names[code] for code in codes])
        for sentences, codes in zip(documents, tagger.tag_documents(documents), strict=True)
    ]


def write_tagged_texts(
    path: Path, documents: Sequence[Document], tagged_texts: Sequence[TaggedText]
) -> None:
    pairs = zip(documents, tagged_texts, strict=True)
    rows = ({"id": document.id, **tagged._asdict()} for document, tagged in pairs)
    write_text(path, format_json_lines(rows))

"""The host's work before scoring: read, select, normalise, screen and tokenise. It needs no JAX."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from mgc_jax.batching.text_tokenizer import TextTokenizer
from mgc_jax.batching.tokenized import TokenizedText
from mgc_jax.readers import limits
from mgc_jax.readers.documents import UnreadDocument
from mgc_jax.results import DetectionOptions, Verdict
from mgc_jax.text.blocks import ExcludedRange
from mgc_jax.text.eligibility import get_abstention_reason
from mgc_jax.text.normalise import count_normalised_words, normalise
from mgc_jax.text.prose import Exclusion, Prose, select_body, select_prose
from mgc_jax.text.records import Document


class ScreenedText(NamedTuple):
    normalised: str = ""
    word_count: int = 0
    rejection: tuple[Verdict, str] | None = None  # the verdict and reason, if it is not scored
    excluded_ranges: tuple[ExcludedRange, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    warnings: tuple[str, ...] = ()
    tokenized: TokenizedText | None = None
    document: Document | None = None  # only if it was unread: the caller has the others


@dataclasses.dataclass(frozen=True)
class Screener:
    options: DetectionOptions
    selection_version: int  # of the calibration
    min_word_count: int  # of the calibration's texts
    text_tokenizer: TextTokenizer | None = None  # None if the method tokenises by itself

    @property
    def uses_templates(self) -> bool:
        """Whether `select_prose` applies the full selection, which reads templates."""
        return bool(self.selection_version) and not self.options.whole_document

    def select_prose(self, document: Document) -> Prose:
        """Applies the selection that the calibration's texts went through."""
        text, blocks, exclude_texts = document.text, document.blocks, self.options.exclude_texts
        if self.uses_templates:
            return select_prose(text, blocks, exclude_texts + document.templates)
        if self.options.whole_document:
            return select_prose(text, blocks, exclude_texts, whole_document=True)
        return select_body(text, blocks, exclude_texts)

    def get_abstention_reason(self, normalised: str, word_count: int) -> str | None:
        min_word_count = self.min_word_count
        reason = get_abstention_reason(normalised, word_count)
        if not reason and word_count < min_word_count / 2:  # short texts are noisier
            return (
                f"far shorter than the calibration texts, which have {min_word_count} words or more"
            )
        return reason

    def screen_documents(
        self, documents: Sequence[Document | UnreadDocument]
    ) -> list[ScreenedText]:
        screened = []
        for document in documents:
            if isinstance(document, UnreadDocument):
                parsed = document.read()
                screened.append(self._screen_document(parsed)._replace(document=parsed))
            else:
                screened.append(self._screen_document(document))
        if not self.text_tokenizer:
            return screened
        texts = [item.normalised for item in screened if not item.rejection]
        tokenized = iter(self.text_tokenizer.tokenize_texts(texts))
        return [x if x.rejection else x._replace(tokenized=next(tokenized)) for x in screened]

    def _screen_document(self, document: Document) -> ScreenedText:
        if document.error:
            return ScreenedText(rejection=("error", document.error))
        if limits.is_too_long(document.text):
            return ScreenedText(rejection=("error", f"the text {limits.TOO_LONG}"))
        prose = self.select_prose(document)
        normalised = normalise(prose.text)
        word_count = count_normalised_words(normalised)
        rejection: tuple[Verdict, str] | None = None
        if not normalised and not prose.excluded:
            rejection = "error", "the text is empty"
        elif reason := self.get_abstention_reason(normalised, word_count):
            rejection = "abstain", reason
        return ScreenedText(
            normalised,
            word_count,
            rejection,
            prose.excluded_ranges,
            prose.excluded,
            prose.warnings,
        )

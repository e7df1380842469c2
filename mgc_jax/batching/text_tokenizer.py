"""Splits and tokenises normalised texts. It needs no JAX, so a worker process can run it."""

import dataclasses
import itertools
from collections.abc import Sequence

from mgc_jax.batching.tokenized import TokenizedText
from mgc_jax.text.sentences import SPLITTERS, add_leading_whitespace
from mgc_jax.text.tokenizer import Tokenizer
from mgc_jax.text.word_cache import TOKEN_DTYPE


@dataclasses.dataclass(frozen=True)
class TextTokenizer:
    tokenizer: Tokenizer
    keep_whitespace: bool  # sentences keep their separators, so they form running text
    splitter: str

    def split_text(self, text: str) -> list[str]:
        sentences = SPLITTERS[self.splitter](text)
        return add_leading_whitespace(text, sentences) if self.keep_whitespace else sentences

    def tokenize_texts(self, texts: Sequence[str]) -> list[TokenizedText]:
        return self.tokenize_sentences([self.split_text(text) for text in texts])

    def tokenize_sentences(self, documents: Sequence[Sequence[str]]) -> list[TokenizedText]:
        packed = iter(self.tokenizer.encode_packed(list(itertools.chain.from_iterable(documents))))
        results = []
        for sentences in documents:
            parts = list(itertools.islice(packed, len(sentences)))
            token_counts = [len(part) // TOKEN_DTYPE.itemsize for part in parts]
            sentence_ends = list(itertools.accumulate(map(len, sentences)))
            results.append(TokenizedText(b"".join(parts), token_counts, sentence_ends))
        return results

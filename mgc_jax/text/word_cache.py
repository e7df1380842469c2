"""Caches the token ids of words. A lookup costs about a tenth of byte-pair encoding."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
import tokenizers

TOKEN_DTYPE = np.dtype("<i4")
_MAX_CACHE_CHARACTERS = 2_000_000  # about 250,000 words, or 40 MB
_WORDS_PER_TEXT = 100
_SPACE_SYMBOL = "Ġ"  # a space, in a byte-level vocabulary


def pack_token_ids(token_ids: Sequence[int]) -> bytes:
    return np.array(token_ids, TOKEN_DTYPE).tobytes()


def is_word_local(backend: tokenizers.Tokenizer) -> bool:
    """Returns whether the tokens of a space and a word are independent of the adjacent words."""
    model, pre_tokenizer = backend.model, backend.pre_tokenizer
    return (
        backend.normalizer is None
        and isinstance(pre_tokenizer, tokenizers.pre_tokenizers.ByteLevel)
        and pre_tokenizer.use_regex
        and not pre_tokenizer.add_prefix_space
        and isinstance(model, tokenizers.models.BPE)
        and not (model.dropout or model.continuing_subword_prefix or model.end_of_word_suffix)
        and backend.token_to_id(_SPACE_SYMBOL) is not None
        and all(token.special for token in backend.get_added_tokens_decoder().values())
    )


def _remove_final_marks(word: str) -> str:
    stem = word.rstrip('.,;:!?")')
    return stem if stem.isascii() and stem[-1:].isalnum() else word


class WordCache:
    """Encodes texts word by word, for a backend that `is_word_local`.

    Threads can share it, because entries are only added. When it `is_full`, replace it.
    """

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        self._backend = backend
        self._spaced_words: dict[str, bytes] = {}  # the tokens of " " + word
        self._first_words: dict[str, bytes] = {"": b""}  # the tokens of the word alone
        self._character_count = 0

    @property
    def is_full(self) -> bool:
        return self._character_count > _MAX_CACHE_CHARACTERS

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        """Returns the packed token ids of each text."""
        split_texts = [text.split(" ") for text in texts]
        first_words = [words.pop(0) for words in split_texts]
        self._add_first_words(self._reserve_words(first_words, self._first_words))
        later_words = itertools.chain.from_iterable(split_texts)
        self._add_spaced_words(self._reserve_words(later_words, self._spaced_words))
        get_spaced_word = self._spaced_words.__getitem__
        results = []
        for text, first_word, words in zip(texts, first_words, split_texts, strict=True):
            try:
                packed = self._first_words[first_word] + b"".join(map(get_spaced_word, words))
            except KeyError:  # the text has white space other than single spaces
                packed = pack_token_ids(self._encode_texts([text])[0])
            results.append(packed)
        return results

    def _reserve_words(self, words: Iterable[str], cached: dict[str, bytes]) -> list[str]:
        """Returns the new words without white space, and counts them toward the size limit."""
        new_words = set(itertools.filterfalse(cached.__contains__, words))
        cacheable = list(filter(str.isprintable, new_words - {""}))
        self._character_count += sum(map(len, cacheable))
        return cacheable

    def _add_first_words(self, words: list[str]) -> None:
        packed = map(pack_token_ids, self._encode_texts(words))
        self._first_words.update(dict(zip(words, packed, strict=True)))

    def _add_spaced_words(self, words: list[str]) -> None:
        """Builds "word," from "word" and ",", since the pre-tokenizer splits it there."""
        stems = [_remove_final_marks(word) for word in words]
        marks = [word[len(stem) :] for word, stem in zip(words, stems, strict=True)]
        self._add_first_words(self._reserve_words(marks, self._first_words))
        new_stems = list(set(stems).difference(self._spaced_words))
        self._spaced_words.update(dict(zip(new_stems, self._encode_words(new_stems), strict=True)))
        for word, stem, mark in zip(words, stems, marks, strict=True):
            self._spaced_words[word] = self._spaced_words[stem] + self._first_words[mark]

    def _encode_words(self, words: list[str]) -> list[bytes]:
        """Joins the words into texts, which avoids the backend's overhead per text."""
        texts = [" " + " ".join(group) for group in itertools.batched(words, _WORDS_PER_TEXT)]
        token_ids = list(itertools.chain.from_iterable(self._encode_texts(texts)))
        get_token, packed = self._backend.id_to_token, pack_token_ids(token_ids)
        offsets = [
            index * TOKEN_DTYPE.itemsize
            for index, token in enumerate(map(get_token, token_ids))
            if token and token[0] == _SPACE_SYMBOL
        ]
        return [packed[start:end] for start, end in itertools.pairwise([*offsets, len(packed)])]

    def _encode_texts(self, texts: list[str]) -> list[list[int]]:
        return [x.ids for x in self._backend.encode_batch_fast(texts, add_special_tokens=False)]

"""Text to token ids."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import tokenizers

from mgc_jax.errors import UserError
from mgc_jax.text.word_cache import WordCache, is_word_local, pack_token_ids

SPECIAL_TOKEN_COUNT = 2  # BOS and EOS, around every sequence


class Tokenizer:
    """A tokenizer that never truncates, pads or adds special tokens: callers add those."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # "</s>" in a user's text is text
        self._backend = backend
        self.bos_id, self.eos_id = backend.encode("").ids
        self.vocab_size: int = backend.get_vocab_size()
        self._word_cache = WordCache(backend) if is_word_local(backend) else None

    def __reduce__(self) -> tuple[type[Self], tuple[tokenizers.Tokenizer]]:
        """Omits the cache, and restores `encode_special_tokens`, which the backend drops."""
        return type(self), (self._backend,)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(tokenizers.Tokenizer.from_file(str(path)))
        except Exception as error:  # tokenizers raises no specific exception type
            raise UserError(f"Cannot read the tokenizer {path}: {error}. Restore it.") from None

    @classmethod
    def train_whitespace(cls, texts: Iterable[str], vocab_size: int) -> Self:
        """Builds the paper's tokenizer from the most frequent white-space separated words."""
        backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="[UNK]"))
        backend.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
        trainer = tokenizers.trainers.WordLevelTrainer(
            vocab_size=vocab_size, special_tokens=["[UNK]", "[CLS]", "[SEP]"], show_progress=False
        )
        backend.train_from_iterator(texts, trainer)
        special_tokens = [(token, backend.token_to_id(token)) for token in ("[CLS]", "[SEP]")]
        backend.post_processor = tokenizers.processors.TemplateProcessing(
            single="[CLS] $A [SEP]", special_tokens=special_tokens
        )
        return cls(backend)

    @functools.cached_property
    def mask_id(self) -> int:
        for name in ("<mask>", "[MASK]"):
            if (token_id := self._backend.token_to_id(name)) is not None:
                return int(token_id)
        raise UserError("This encoder's tokenizer has no mask token. Name a BERT or RoBERTa.")

    @property
    def special_token_ids(self) -> tuple[int, int]:
        return self.bos_id, self.eos_id

    def get_vocabulary(self) -> dict[str, int]:
        return dict(self._backend.get_vocab())

    def save(self, path: Path) -> None:
        self._backend.save(str(path), pretty=False)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encodings = self._backend.encode_batch_fast(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def encode_packed(self, texts: Sequence[str]) -> list[bytes]:
        """Returns the ids of `encode` as `TOKEN_DTYPE` bytes, which are faster to build."""
        if self._word_cache is None:
            return [pack_token_ids(token_ids) for token_ids in self.encode(texts)]
        if self._word_cache.is_full:
            self._word_cache = WordCache(self._backend)
        return self._word_cache.encode(texts)

    def get_offsets(self, text: str) -> list[tuple[int, int]]:
        """Returns the (start, end) character offsets of each token of `text`."""
        return list(self._backend.encode(text, add_special_tokens=False).offsets)

    def decode(self, ids: Iterable[int]) -> str:
        return str(self._backend.decode([int(i) for i in ids]))

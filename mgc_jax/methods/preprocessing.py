"""Converts normalised texts to the tokens and discourse codes that a model was trained on."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.artifacts.model_directory import (
    PREPROCESSING_FILE,
    TAGGER_DIRECTORY,
    TOKENIZER_FILE,
    PreprocessingManifest,
)
from mgc_jax.batching.text_tokenizer import TextTokenizer
from mgc_jax.batching.tokenized import DTYPES, TokenizedDocuments
from mgc_jax.discourse.cached_tagger import CachedTagger
from mgc_jax.errors import UserError
from mgc_jax.nn.hub import Pretrained
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.sentences import PUNKT_SPLITTER, SPLITTERS
from mgc_jax.text.tokenizer import Tokenizer


@dataclasses.dataclass(frozen=True)
class Preprocessor:
    tokenizer: Tokenizer
    tagger: CachedTagger | None = None
    keep_whitespace: bool = False  # sentences keep their separators, so they form running text
    splitter: str = PUNKT_SPLITTER

    @property
    def text_tokenizer(self) -> TextTokenizer:
        """The steps that need no device: all but tagging."""
        return TextTokenizer(self.tokenizer, self.keep_whitespace, self.splitter)

    def split_text(self, text: str) -> list[str]:
        return self.text_tokenizer.split_text(text)

    def tokenize_texts(self, texts: Sequence[str]) -> TokenizedDocuments:
        return self.tokenize_sentences([self.split_text(text) for text in texts])

    def tokenize_sentences(self, documents: Sequence[Sequence[str]]) -> TokenizedDocuments:
        tokenized = TokenizedDocuments.from_texts(self.text_tokenizer.tokenize_sentences(documents))
        if not self.tagger or not documents:
            return tokenized
        codes = np.concatenate(self.tagger.tag_documents(documents)).astype(DTYPES["codes"])
        return dataclasses.replace(tokenized, codes=codes)

    def decode_texts(self, documents: TokenizedDocuments) -> list[str]:
        """Inverts `tokenize_texts`, given `keep_whitespace`."""
        decode = self.tokenizer.decode
        return [decode(documents.get_document_tokens(index)) for index in range(len(documents))]

    def get_token_offsets(self, text: str) -> list[tuple[int, int]]:
        """Returns the character range of each token, given `keep_whitespace`."""
        offsets, position = [], 0
        for sentence in self.split_text(text):
            for start, end in self.tokenizer.get_offsets(sentence):
                offsets.append((position + start, position + end))
            position += len(sentence)
        return offsets

    def require_tokenizer_of(self, base: Pretrained) -> None:
        """Rejects a prepared corpus whose token ids mean something else to `base`."""
        if self.tokenizer.get_vocabulary() != base.load_tokenizer().get_vocabulary():
            raise UserError(
                f"The corpus was not prepared with the tokenizer of {base.name}. "
                "Prepare it again with this config."
            )

    def save(self, directory: Path) -> None:
        """Copies the tagger too, so that a later release cannot change the model's scores."""
        self.tokenizer.save(directory / TOKENIZER_FILE)
        inventory = None
        if self.tagger:
            self.tagger.copy_to(directory / TAGGER_DIRECTORY)
            inventory = self.tagger.inventory
        manifest = PreprocessingManifest(self.splitter, inventory, self.keep_whitespace)
        write_manifest(directory / PREPROCESSING_FILE, manifest)

    @classmethod
    def load(cls, directory: Path, runtime: Runtime) -> Self:
        description = "a finished model directory or a prepared corpus"
        manifest = read_manifest(directory / PREPROCESSING_FILE, PreprocessingManifest, description)
        if manifest.splitter is None or manifest.splitter not in SPLITTERS:
            raise UserError(f"{directory} needs the splitter {manifest.splitter}. Upgrade mgc_jax.")
        tagger = None
        if manifest.inventory:
            tagger = CachedTagger(runtime, directory / TAGGER_DIRECTORY, manifest.inventory)
        tokenizer = Tokenizer.load(directory / TOKENIZER_FILE)
        return cls(tokenizer, tagger, manifest.keep_whitespace, manifest.splitter)

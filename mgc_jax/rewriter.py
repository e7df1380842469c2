"""The public API of a trained MhBART: rewrites, per-token evidence and export."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import jax
from scipy.special import log_expit

import mgc_jax.ensemble  # noqa: F401  registers :fused
from mgc_jax.config.schema import Precision
from mgc_jax.errors import UserError
from mgc_jax.files import create_directory_atomically
from mgc_jax.methods.mhbart.config import MhBartConfig
from mgc_jax.methods.mhbart.method import MhBartMethod
from mgc_jax.methods.registry import read_model_config
from mgc_jax.nn.bart_export import export_bart
from mgc_jax.runtime.runtime import Runtime
from mgc_jax.text.inputs import iter_texts, require_text
from mgc_jax.text.normalise import normalise, normalise_with_offsets

MAX_BEAMS = 16


@dataclasses.dataclass(frozen=True)
class TokenScore:
    """A token, `text[start:end]` in the text as it was given."""

    start: int
    end: int
    log_probability: float  # of being copied; low where the text looks machine-written


class Rewriter:
    """A trained MhBART. Create one with `Rewriter.load`. It pickles as its directory."""

    def __init__(self, method: MhBartMethod, directory: Path) -> None:
        self.method, self.directory = method, directory.resolve()

    @classmethod
    def load(cls, path: str | os.PathLike[str], precision: Precision = "float32") -> Self:
        """Loads a rewriter.

        Args:
            path: The workdir of a finished `:mhbart` run.
            precision: "float32" or "bfloat16".

        Raises:
            UserError: If `path` is not such a run, or its files cannot be read.
        """
        config = read_model_config(Path(path))
        if not isinstance(config.model, MhBartConfig):
            raise UserError(
                f"{path} contains a {config.method} model, which cannot rewrite. Train one that "
                "can with `mgc train --config=paralfqa:mhbart`."
            )
        return cls(MhBartMethod.load(Path(path), config, Runtime(precision)), Path(path))

    def rewrite(self, texts: str | Iterable[str], beams: int = 1) -> list[str]:
        """Rewrites texts in a human style.

        Args:
            texts: One text, or any iterable of texts. They are normalised first.
            beams: 1 for greedy decoding, or the number of beams, up to 16.

        Returns:
            One rewrite per text.

        Raises:
            UserError: If `beams` is out of range, or an item is not a string.
        """
        if not 1 <= beams <= MAX_BEAMS:
            raise UserError(f"beams is {beams}. Give a number from 1 to {MAX_BEAMS}.")
        normalised = [normalise(text) for text in iter_texts(texts)]
        if not normalised:
            return []
        documents = self.method.preprocessor.tokenize_texts(normalised)
        return self.method.generator.rewrite(self.method.inference_params, documents, beams)

    def copy_scores(self, text: str) -> list[TokenScore]:
        """Scores how readily the model would keep each token, in one pass without decoding.

        Args:
            text: One text.

        Returns:
            The tokens in order. A token that is only a space has an empty range.

        Raises:
            UserError: If `text` is not a string.
        """
        method = self.method
        normalised, origins = normalise_with_offsets(require_text(text))
        documents = method.preprocessor.tokenize_texts([normalised])
        (log_odds,) = method.generator.predict_copy_log_odds(method.inference_params, documents)
        indices, scores = [*origins.tolist(), len(text)], []
        offsets = method.preprocessor.get_token_offsets(normalised)
        for (start, end), log_probability in zip(
            offsets, log_expit(log_odds).tolist(), strict=True
        ):
            original_end = indices[end - 1] + 1 if end > start else indices[start]
            scores.append(TokenScore(indices[start], original_end, log_probability))
        return scores

    def export(self, path: str | os.PathLike[str]) -> None:
        """Writes the BART for `transformers`, with any adapters merged.

        Args:
            path: A directory that does not exist yet, or is empty.

        Raises:
            UserError: If `path` is not empty, or cannot be written.
        """
        method = self.method
        with create_directory_atomically(Path(path), "the output") as directory:
            params = jax.device_get(method.inference_params)
            export_bart(directory, method.generator.config, params, method.preprocessor.tokenizer)

    def __repr__(self) -> str:
        precision = self.method.runtime.precision
        return f"Rewriter(path={str(self.directory)!r}, precision={precision!r})"

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Path, Precision]]:
        return self.load, (self.directory, self.method.runtime.precision)

"""DIPPER, the T5 paraphraser that made paraLFQA, run through transformers."""

import itertools
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from mgc_jax.errors import UserError
from mgc_jax.nn.hub import limit_hub_timeout
from mgc_jax.paraphrasing.replies import CUT_OFF, Reply, SamplingOptions
from mgc_jax.text.sentences import split_sentences

if TYPE_CHECKING:
    from transformers import BatchEncoding

_MODEL, _TOKENIZER = "kalpeshk2011/dipper-paraphraser-xxl", "google/t5-v1_1-xxl"
_REVISIONS = {
    _MODEL: "8c2c4ba919079d8ed1609ae5b5f0e14a08ed2d54",
    _TOKENIZER: "3db67ab1af984cf10548a73467f0e5bca2aaaeb2",
}
_PAPER_LEXICAL_DIVERSITY, _PAPER_ORDER_DIVERSITY = 60, 0  # its codes, 40 and 100, are similarities
_WINDOW_SENTENCES, _MAX_TOKENS, _TOP_P = 3, 512, 0.75
_CONTEXT_STEP_WORDS = 20


class Dipper:
    options = SamplingOptions()

    def __init__(
        self,
        name: str | None = None,
        lexical_diversity: int | None = None,
        order_diversity: int | None = None,
    ) -> None:
        """`name` is `MODEL[@REVISION]`. The defaults are DIPPER and the paper's diversities."""
        try:
            import torch
            import transformers
        except ImportError:
            raise UserError("--dipper needs PyTorch. Install the `dipper` extra.") from None
        lexical = _PAPER_LEXICAL_DIVERSITY if lexical_diversity is None else lexical_diversity
        order = _PAPER_ORDER_DIVERSITY if order_diversity is None else order_diversity
        self.name, self.prompt = name or _MODEL, f"lexical = {100 - lexical}, order = {100 - order}"
        model_name, revision = _split_revision(self.name)
        tokenizer_name, tokenizer_revision = _split_revision(
            _TOKENIZER if model_name == _MODEL else self.name
        )
        limit_hub_timeout()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                tokenizer_name, revision=tokenizer_revision
            )
            # 11 billion parameters take 44 GB in float32, and T5 overflows in float16.
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                model_name, revision=revision, dtype=torch.bfloat16
            )
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot load {self.name} ({type(error).__name__}). Check --llm and the network."
            ) from None
        self._model = model.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def paraphrase_text(self, text: str) -> Reply:
        import torch

        torch.manual_seed(zlib.crc32(text.encode(errors="surrogatepass")))
        outputs: list[str] = []
        for window in itertools.batched(split_sentences(" ".join(text.split())), _WINDOW_SENTENCES):
            inputs = self._encode_inputs(" ".join(outputs), " ".join(window))
            (tokens,) = self._model.generate(
                **inputs.to(self._model.device),
                do_sample=True,
                top_p=_TOP_P,
                top_k=0,
                max_length=_MAX_TOKENS,
            )
            outputs.append(str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip())
            if tokens[-1] != self._tokenizer.eos_token_id or not outputs[-1]:
                return Reply(" ".join(outputs), CUT_OFF)
        return Reply(" ".join(outputs))

    def _encode_inputs(self, prefix: str, sentences: str) -> "BatchEncoding":
        """Drops the first words of `prefix`, the rewrite so far, until the input fits."""
        context = prefix.split()[-_MAX_TOKENS:]
        while True:
            line = " ".join([self.prompt, *context, "<sent>", sentences, "</sent>"])
            inputs = self._tokenizer(line, return_tensors="pt", verbose=False)
            if inputs.input_ids.shape[1] <= _MAX_TOKENS or not context:
                return inputs
            context = context[_CONTEXT_STEP_WORDS:]


def _split_revision(reference: str) -> tuple[str, str]:
    if "@" in reference and not Path(reference).exists():
        name, _, revision = reference.rpartition("@")
        return name, revision
    return reference, _REVISIONS.get(reference, "main")

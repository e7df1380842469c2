"""The configs, texts and runtime that the options select for a workload."""

import dataclasses
import functools
from typing import Any

from benchmarks.plan import Options, TextKind
from benchmarks.real_texts import Pair, sample_real_pairs
from benchmarks.synthetic import MEDIAN_WORD_COUNTS, generate_pairs
from mgc_jax.config.schema import Config
from mgc_jax.recipes import load_config
from mgc_jax.runtime import platform
from mgc_jax.runtime.runtime import Runtime

_TINY_SETTINGS = {"encoder_layers": 3, "decoder_layers": 1, "width": 32, "feedforward": 64}
_PAPER_VOCABULARY_SIZE = 50_000


@dataclasses.dataclass(frozen=True)
class Inputs:
    options: Options

    @functools.cached_property
    def runtime(self) -> Runtime:
        if self.options.precision == "auto":
            return Runtime("float32" if platform.is_cpu() else "bfloat16")
        return Runtime(self.options.precision)

    def load_config(self, reference: str) -> Config[Any]:
        """Loads a bundled config. In a synthetic run, it names the synthetic checkpoints."""
        config = load_config(reference).config
        changes: dict[str, object] = {}
        for name, value in dataclasses.asdict(config.model).items():
            if self.options.is_synthetic and name in ("encoder", "bart") and value:
                changes[name] = str(self.options.temporary_directory / value.rpartition("/")[2])
            elif self.options.is_tiny and name in _TINY_SETTINGS:
                changes[name] = min(value, _TINY_SETTINGS[name])
        return dataclasses.replace(config, model=dataclasses.replace(config.model, **changes))

    def get_pairs(self, kind: TextKind, count: int) -> list[Pair]:
        if self.options.is_synthetic:
            return generate_pairs(kind, count)
        return sample_real_pairs(kind, count)

    def get_vocabulary_texts(self) -> list[str]:
        """Returns texts with enough distinct words for a tokenizer of the paper's size."""
        filler = " ".join(f"word{index}" for index in range(_PAPER_VOCABULARY_SIZE))
        pairs = [pair for kind in MEDIAN_WORD_COUNTS for pair in self.get_pairs(kind, 64)]
        return [filler, *(human for human, _ in pairs)]

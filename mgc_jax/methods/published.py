"""A third party's encoder classifier, from the Hub or a directory, without training."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import jax
import jax.numpy as jnp
import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.manifests import read_manifest, write_manifest
from mgc_jax.artifacts.prepared_corpus import Corpus
from mgc_jax.artifacts.workdir import Workdir
from mgc_jax.batching.text_windows import PackedWindows, TextWindows
from mgc_jax.config.schema import Config, ConfigSection
from mgc_jax.errors import UserError
from mgc_jax.methods.preprocessing import Preprocessor
from mgc_jax.nn.bert import BERT_MODEL_TYPES, BertConfig
from mgc_jax.nn.classifier import HeadConfig, SequenceClassifier
from mgc_jax.nn.hub import PICKLE_FILES, SAFETENSORS_FILES, HubConfig, Pretrained
from mgc_jax.nn.params import AbstractModel
from mgc_jax.runtime.inference import Predictor
from mgc_jax.runtime.runtime import Runtime

PUBLISHED_METHOD = "published"
_MANIFEST_FILE = "published.json"
_MAX_ROTARY_WINDOW_TOKENS = 2048  # at ModernBERT-base's 8,192, attention logits alone take 3 GB
_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+(@\S+)?")
_SHORT_NAMES = ("roberta-base-openai-detector", "roberta-large-openai-detector")
_KNOWN_MACHINE_CLASSES = {"openai-community/roberta-large-openai-detector": 0}
_LABEL_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NEGATIONS = frozenset({"free", "no", "non", "not", "without"})
_HUMAN_WORDS = frozenset({"human", "real", "authentic", "genuine"})
_MACHINE_WORDS = frozenset({"ai", "chatgpt", "fake", "gpt", "llm", "machine", "synthetic"})


@dataclasses.dataclass(frozen=True)
class PublishedConfig(ConfigSection):
    detector: str = "openai-community/roberta-large-openai-detector"  # as for --model


@dataclasses.dataclass(frozen=True)
class _Manifest:
    reference: str


class PublishedMethod:
    def __init__(self, reference: str, runtime: Runtime) -> None:
        """`reference` is a directory or a Hub name, followed by `:N` if class N means machine."""
        name, machine_class = _parse_reference(reference)
        base = Pretrained.resolve(f"openai-community/{name}" if name in _SHORT_NAMES else name)
        hub_config = base.read_config(*BERT_MODEL_TYPES)
        if not any("SequenceClassification" in x for x in hub_config.get("architectures", [])):
            raise UserError(
                f"{base.name} is not a classifier. Name a detector, or train one from it with "
                f"`mgc train --config=paralfqa:roberta --config.model.encoder={base.name}`."
            )
        config, head = BertConfig.from_hub(hub_config), HeadConfig.from_hub(hub_config)
        params = base.load_params(config.get_hub_names() | head.get_hub_names())
        num_classes = len(params["head.bias"])
        if machine_class is None:
            machine_class = find_machine_class(base.name, hub_config, num_classes)
        if machine_class >= num_classes:
            raise UserError(f"{base.name} has {num_classes} classes. Name one of them, from 0.")

        self.reference = f"{base.pinned_reference or Path(base.name).resolve()}:{machine_class}"
        self._machine_class, self._window_tokens = machine_class, config.transformer.max_length
        if config.has_rotary_positions:
            self._window_tokens = min(self._window_tokens, _MAX_ROTARY_WINDOW_TOKENS)
        self._model = AbstractModel(SequenceClassifier(config, num_classes, head=head))
        self._preprocessor = Preprocessor(base.load_tokenizer(), keep_whitespace=True)
        params = runtime.replicate(self._model.select_params(params, base.name))
        self._predictor = Predictor(runtime.jit_data_parallel(self._forward), params, runtime)

    @classmethod
    def fit(
        cls, config: Config[PublishedConfig], corpus: Corpus, workdir: Workdir, runtime: Runtime
    ) -> Self:
        return cls(config.model.detector, runtime)

    def predict_logits(self, texts: Sequence[str]) -> np.ndarray:
        documents = self._preprocessor.tokenize_texts(texts)
        windows = TextWindows(documents, self._window_tokens, self._preprocessor.tokenizer)
        logits = self._predictor.predict_sequences(windows.lengths, windows.width, windows.pack)
        return windows.average_by_document(logits)

    def save(self, directory: Path) -> None:
        write_manifest(directory / _MANIFEST_FILE, _Manifest(self.reference))

    @classmethod
    def load(cls, directory: Path, config: Config[PublishedConfig], runtime: Runtime) -> Self:
        return cls(read_manifest(directory / _MANIFEST_FILE, _Manifest).reference, runtime)

    def _forward(self, params: Params, batch: PackedWindows) -> jax.Array:
        logits_SC = self._model.merge_params(params)(batch.tokens, batch.starts_S)
        if logits_SC.shape[1] == 1:
            return logits_SC[:, 0]
        other_logits = jnp.delete(logits_SC, self._machine_class, axis=1)
        return logits_SC[:, self._machine_class] - jax.nn.logsumexp(other_logits, axis=1)


def is_published_reference(reference: str) -> bool:
    """Whether it is a directory that `transformers` wrote, or a Hub name and no mistyped path.

    `reference` is the string as given: on Windows, a `Path` would turn its slash around.
    """
    name = _parse_reference(reference)[0]
    path = Path(name)
    if path.exists():
        return any((path / file_name).exists() for file_name in SAFETENSORS_FILES + PICKLE_FILES)
    return name in _SHORT_NAMES or bool(_HUB_NAME.fullmatch(name) and not path.parent.is_dir())


def find_machine_class(name: str, hub_config: HubConfig, num_classes: int) -> int:
    """Never guesses, because the wrong class would flag the human texts."""
    labels = {int(index): label for index, label in hub_config.get("id2label", {}).items()}
    meanings = {index: _classify_label(label) for index, label in labels.items()}
    candidates = {index for index, meaning in meanings.items() if meaning == "machine"}
    if not candidates and num_classes == 2:
        candidates = {1 - index for index, meaning in meanings.items() if meaning == "human"}
    if len(candidates) == 1:
        return candidates.pop()
    if name in _KNOWN_MACHINE_CLASSES:
        return _KNOWN_MACHINE_CLASSES[name]
    raise UserError(
        f"{name} does not say which of its classes means machine (its labels are "
        f"{list(labels.values())}). Add its number from the model card, as in {name}:1."
    )


def _classify_label(label: str) -> Literal["human", "machine"] | None:
    """Matches whole words, so that "humanized" is not "human", and applies a negation."""
    words = {word.lower() for word in _LABEL_WORD.findall(label)}
    is_human = bool(words & _HUMAN_WORDS)
    # With any other word, as in "user-generated", "generated" can mean either class.
    is_generated = words - _NEGATIONS - {"content", "text"} == {"generated"}
    is_machine = is_generated or bool(words & _MACHINE_WORDS)
    if is_human == is_machine or "like" in words:
        return None
    return "machine" if is_machine != bool(words & _NEGATIONS) else "human"


def _parse_reference(reference: str) -> tuple[str, int | None]:
    name, _, number = reference.rpartition(":")
    return (name, int(number)) if name and number.isdecimal() else (reference, None)

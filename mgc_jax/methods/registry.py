"""The detection methods by name: one entry per method."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mgc_jax.artifacts import model_directory
from mgc_jax.config.schema import Config
from mgc_jax.config.validation import ConfigValues, parse_config
from mgc_jax.discourse.config import TAGGER_METHOD
from mgc_jax.errors import UserError
from mgc_jax.methods.dtransformer.config import DTRANSFORMER_PRESETS, DTransformerConfig
from mgc_jax.methods.dtransformer.method import DTransformerMethod
from mgc_jax.methods.mhbart.config import MHBART_PRESETS, MhBartConfig
from mgc_jax.methods.mhbart.method import MhBartMethod
from mgc_jax.methods.ngram import NgramConfig, NgramMethod
from mgc_jax.methods.protocol import Method
from mgc_jax.methods.published import PUBLISHED_METHOD, PublishedConfig, PublishedMethod
from mgc_jax.methods.roberta.config import ROBERTA_PRESETS, RobertaConfig
from mgc_jax.methods.roberta.method import RobertaMethod
from mgc_jax.runtime.runtime import Runtime


@dataclasses.dataclass(frozen=True)
class MethodEntry:
    """A method's registration.

    Attributes:
        name: The variant in `--config=FILE:NAME`, and the `method` of stored configs.
        config_class: The frozen dataclass of `config.model`, with a default for every field.
        method_class: Implements `Method`.
        presets: By name, the `model` and `train` values that differ from the defaults.
            The preset "" is the method's default.
        uses_training_loop: Whether `config.train` applies. If not, overriding it is an error.
        get_parent_models: From `config.model` to the finished runs whose parameters the method
            reuses, by setting name. Their training texts may not be held-out texts of this run.
    """

    name: str
    config_class: type[Any]
    method_class: type[Method]
    presets: Mapping[str, ConfigValues] = dataclasses.field(default_factory=lambda: {"": {}})
    uses_training_loop: bool = False
    get_parent_models: Callable[[Any], Mapping[str, str]] = lambda config: {}


_BUILT_IN_ENTRIES = (
    MethodEntry(
        "dtransformer",
        DTransformerConfig,
        DTransformerMethod,
        DTRANSFORMER_PRESETS,
        uses_training_loop=True,
    ),
    MethodEntry("mhbart", MhBartConfig, MhBartMethod, MHBART_PRESETS, uses_training_loop=True),
    MethodEntry(
        "roberta",
        RobertaConfig,
        RobertaMethod,
        ROBERTA_PRESETS,
        uses_training_loop=True,
        get_parent_models=RobertaConfig.get_parent_models,
    ),
    MethodEntry("ngram", NgramConfig, NgramMethod),
    MethodEntry(PUBLISHED_METHOD, PublishedConfig, PublishedMethod),
)
_entries = {entry.name: entry for entry in _BUILT_IN_ENTRIES}


def register_method(entry: MethodEntry) -> None:
    """Adds a method. Registering a name again replaces it, unless this package defines it."""
    current = _entries.get(entry.name)
    is_built_in = current is not None and current.method_class.__module__.startswith("mgc_jax.")
    if is_built_in or entry.name == TAGGER_METHOD or not entry.name.isidentifier():
        raise UserError(f"Cannot register a method named {entry.name!r}. Use a new identifier.")
    _entries[entry.name] = entry


def list_methods() -> list[MethodEntry]:
    return list(_entries.values())


def get_method(name: object) -> MethodEntry:
    if not isinstance(name, str) or name not in _entries:
        raise UserError(
            f"The method {name!r} is not one of {', '.join(_entries)}. For a method of your own, "
            "pass the file that registers it as --method-file, or import that file in Python."
        )
    return _entries[name]


def read_model_config(directory: Path) -> Config[Any]:
    """Returns the config of a finished detector run."""
    values = model_directory.read_config_values(directory, "a model directory")
    if values.get("method") == TAGGER_METHOD:
        raise UserError(f"{directory} contains a tagger, not a detector. Use it with `mgc tag`.")
    if not model_directory.is_finished(directory):
        raise UserError(f"The run in {directory} is not finished. Run its command again.")
    return parse_config(values, get_method(values.get("method")).config_class)


def require_normalised_training(config: Config[Any], directory: Path) -> None:
    """Keeps a model that may have learned formatting from giving verdicts on anyone's text."""
    if config.data.raw_text:
        raise UserError(
            f"{directory} was trained with config.data.raw_text=true, so it can flag a writer for "
            "their formatting. Measure it with `mgc evaluate`, or train it without that setting."
        )


def load_method(directory: Path, runtime: Runtime, allow_raw_text: bool = False) -> Method:
    config = read_model_config(directory)
    if not allow_raw_text:
        require_normalised_training(config, directory)
    return get_method(config.method).method_class.load(directory, config, runtime)

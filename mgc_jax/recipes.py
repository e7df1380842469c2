"""Builds and loads configs. The files in configs/ start from a method's preset with `recipe`."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

import mgc_jax.ensemble  # noqa: F401  registers :fused
from mgc_jax.config.config_file import find_config_file
from mgc_jax.config.schema import Config
from mgc_jax.config.validation import apply_override, parse_config
from mgc_jax.discourse.config import TAGGER_METHOD, TAGGER_PRESETS, TaggerConfig
from mgc_jax.errors import UserError
from mgc_jax.methods.registry import get_method, list_methods

_TAGGER_CORPUS = "gum"


class LoadedConfig(NamedTuple):
    config: Config[Any]
    default_workdir: Path


def recipe(corpus: str, variant: str = "") -> ConfigDict:
    """Returns a config that a config file may go on to modify.

    Args:
        corpus: The value of `config.data.corpus`.
        variant: `method` or `method,preset`. The default is DTransformer, or for "gum" the tagger.

    Raises:
        UserError: If there is no such variant for that corpus.
    """
    if corpus == _TAGGER_CORPUS:
        presets = {TAGGER_METHOD: dict(TAGGER_PRESETS)}
    else:
        presets = {entry.name: dict(entry.presets) for entry in list_methods()}
    method, _, preset = variant.partition(",")
    method = method or next(iter(presets))
    if preset not in presets.get(method, {}):
        variants = [f":{name},{x}".rstrip(",") for name in presets for x in presets[name]]
        raise UserError(f"There is no variant :{variant} here. Use one of {', '.join(variants)}.")
    values = {"method": method, "data": {"corpus": corpus}, **presets[method][preset]}
    config = _build_config_dict(_parse_values(values))
    for name, section in {**parts(config), method: config}.items():
        if name != TAGGER_METHOD and not get_method(name).uses_training_loop:
            del section.train  # so that overriding it is an error, and not silently ignored
    return config


def parts(config: ConfigDict) -> dict[str, ConfigDict]:
    """Returns, by method name, the sections that have a `model` and may have a `train`.

    These are the members of an ensemble, or else `config` itself.
    """
    sections = config.model.items()
    members = {name: x for name, x in sections if isinstance(x, ConfigDict) and "model" in x}
    return members or {config.method: config}


def load_config(reference: str, overrides: Mapping[str, object] | None = None) -> LoadedConfig:
    """Executes the config `FILE[:VARIANT]`, applies overrides by dotted name, and validates it."""
    config_file = find_config_file(reference)
    values = config_file.read_values()
    for name, value in (overrides or {}).items():
        apply_override(values, name, str(value) if isinstance(value, Path) else value)
    config = _parse_values(values)
    preset = config_file.variant.partition(",")[2]
    name_parts = [config_file.path.stem, config.method, preset, str(config.seed)]
    return LoadedConfig(config, Path("runs") / "-".join(filter(None, name_parts)))


def _build_config_dict(section: Any) -> ConfigDict:
    """Keeps a mapping setting as a plain dict, since a ConfigDict rejects keys with dots."""
    values = {}
    for field in dataclasses.fields(section):
        value = getattr(section, field.name)
        values[field.name] = _build_config_dict(value) if dataclasses.is_dataclass(value) else value
    return ConfigDict(values, convert_dict=not any(isinstance(x, dict) for x in values.values()))


def _parse_values(values: Mapping[str, Any]) -> Config[Any]:
    method = values.get("method")
    model_class = TaggerConfig if method == TAGGER_METHOD else get_method(method).config_class
    return parse_config(values, model_class)

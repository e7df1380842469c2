"""Converts a nested dictionary and its overrides to frozen config dataclasses."""

import difflib
import json
from collections.abc import Mapping
from typing import Any

import pydantic
from flax.traverse_util import flatten_dict

from mgc_jax.config.schema import Config
from mgc_jax.errors import UserError

type ConfigValues = dict[str, Any]  # unvalidated, as a config file or config.json gives them

_MAPPING_SETTINGS = (".generator_weights",)  # their keys are the user's, and can contain dots


def parse_config[M](values: Mapping[str, Any], model_class: type[M]) -> Config[M]:
    """Validates `values`. Leaves may be strings, as a command line gives them."""
    model = _parse_section(model_class, values.get("model", {}), "config.model")
    return _parse_section(Config, {**values, "model": model}, "config")


def _parse_section[T](section_class: type[T], values: Mapping[str, Any], prefix: str) -> T:
    try:
        return pydantic.TypeAdapter(section_class).validate_python(values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        name = ".".join([prefix, *map(str, first["loc"])])
        value = f" is {first['input']!r}" if first["loc"] else ""
        raise UserError(f"{name}{value}: {first['msg'].removeprefix('Value error, ')}.") from None


def apply_override(values: ConfigValues, name: str, value: object) -> None:
    """Sets the existing setting with the dotted `name`, or one key of a mapping, in place."""
    settings = flatten_dict(values, sep=".", is_leaf=lambda path, _: _is_mapping(".".join(path)))
    names = list(settings)
    for setting in filter(_is_mapping, names):
        if name.startswith(f"{setting}."):
            name, value = setting, {**settings[setting], name.removeprefix(f"{setting}."): value}
    *sections, key = name.split(".")
    if name not in names:
        same_key = [other for other in names if other.endswith(f".{key}")]
        similar = same_key or difflib.get_close_matches(name, names, n=1)
        hint = f"Did you mean config.{similar[0]}?" if similar else f"Use {', '.join(names)}."
        raise UserError(f"There is no setting config.{name}. {hint}")
    for section in sections:
        values = values[section]
    values[key] = _parse_mapping(name, value) if _is_mapping(name) else value


def _is_mapping(name: str) -> bool:
    return name.endswith(_MAPPING_SETTINGS)


def _parse_mapping(name: str, value: object) -> dict[str, object]:
    try:
        mapping = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        mapping = None
    if not isinstance(mapping, Mapping):
        raise UserError(
            f"config.{name} is {value!r}. Give a JSON object, or one key as --config.{name}.KEY=2."
        )
    return dict(mapping)

"""Versioned JSON manifests, validated against dataclasses."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pydantic

from mgc_jax.artifacts.migrations import migrate_manifest
from mgc_jax.errors import UserError
from mgc_jax.files import write_json
from mgc_jax.text.normalise import NORMALISER_VERSION

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

FORMAT_VERSION = 2
MODEL_DIRECTORY = "a finished model directory"


def write_manifest(path: Path, fields: "Mapping[str, object] | DataclassInstance") -> None:
    """Writes a dataclass or a mapping, with the format version."""
    values = fields if isinstance(fields, Mapping) else dataclasses.asdict(fields)
    write_json(path, {"format_version": FORMAT_VERSION, **values})


def read_manifest[T](path: Path, schema: type[T], description: str = MODEL_DIRECTORY) -> T:
    """Reads a manifest of any released version as `schema`.

    Args:
        path: The JSON file.
        schema: A dataclass, or another type that pydantic validates.
        description: What the file's directory is expected to be, for error messages.
    """
    version, fields = _read_versioned_fields(path, description)
    try:
        return pydantic.TypeAdapter(schema).validate_python(
            migrate_manifest(path.name, version, fields)
        )
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except KeyError as error:
        cause = f"{error.args[0]}: Field required"
    except (TypeError, ValueError, AttributeError) as error:
        cause = str(error)
    raise UserError(f"{path} is damaged ({cause}). Restore the file.")


def read_format_version(path: Path, description: str = MODEL_DIRECTORY) -> int:
    return _read_versioned_fields(path, description)[0]


def require_normaliser(version: object, path: Path) -> None:
    if version != NORMALISER_VERSION:
        raise UserError(
            f"{path} needs normaliser version {version}, and this release has version "
            f"{NORMALISER_VERSION}. Upgrade mgc_jax."
        )


def _read_versioned_fields(path: Path, description: str) -> tuple[int, dict[str, Any]]:
    if not path.is_file():
        raise UserError(f"{path.parent} is not {description}: it has no {path.name}.")
    try:
        fields = json.loads(path.read_bytes())
        version = fields.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged or not from mgc_jax. Check the path.") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise UserError(
            f"{path} has format version {version}, and this release reads versions up to "
            f"{FORMAT_VERSION}. Upgrade mgc_jax."
        )
    return version, fields

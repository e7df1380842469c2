"""Converts what format version 1 stored to version 2, in memory. Stored files never change."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mgc_jax.data.metadata import assign_pairs

type Fields = dict[str, Any]  # parsed JSON

VERSION_1_SUBDIRECTORIES = ("tagger", "similarity", "members")  # version 1 lists no method files
_PARAMETER_NAMES = {
    "words": "token_embeddings",
    "types": "token_type_embeddings",
    "positions": "position_embeddings",
    "codes": "code_embeddings",
    "stack": "transformer",
    "cross": "cross_attention",
    "widen": "fc1",
    "narrow": "fc2",
    "bridge": "projection",
}
_VERSION_1_PARAMETER_NAMES = {new: old for old, new in _PARAMETER_NAMES.items()}
_ARCHITECTURE_KEYS = {
    "stack": "transformer",
    "layers": "num_layers",
    "width": "hidden_size",
    "heads": "num_heads",
    "feedforward": "intermediate_size",
    "positions": "num_position_embeddings",
    "first_position": "position_offset",
    "epsilon": "layer_norm_eps",
    "vocabulary": "vocab_size",
    "types": "type_vocab_size",
    "start": "bos_id",
    "end": "eos_id",
    "padding": "pad_id",
}


def migrate_manifest(file_name: str, version: int, fields: Fields) -> Fields:
    migrate = _MANIFEST_MIGRATIONS.get(file_name) if version == 1 else None
    return migrate(fields) if migrate else fields


def migrate_parameter_name(name: str) -> str:
    return ".".join(_PARAMETER_NAMES.get(part, part) for part in name.split("."))


def get_version_1_parameter_name(name: str) -> str:
    return ".".join(_VERSION_1_PARAMETER_NAMES.get(part, part) for part in name.split("."))


def migrate_document_columns(columns: Mapping[str, Sequence[Any]]) -> Fields:
    """Derives `pair` from version 1's `group`, which could also be an author or a prompt."""
    ids, keys = columns["id"], list[object](columns["group"])
    rows_by_group = set(zip(keys, assign_pairs(keys, columns["label"]), strict=True))
    if len(rows_by_group) > len(set(keys)):  # some group has several human texts
        for index in range(len(ids) - 1):  # a paired row was stored as two adjacent documents
            name = ids[index].removesuffix("-human")
            if name != ids[index] and ids[index + 1].startswith(f"{name}-"):
                keys[index] = keys[index + 1] = f"row {index}"
    return {**columns, "pair": assign_pairs(keys, columns["label"])}


def _migrate_config(fields: Fields) -> Fields:
    return fields | {"normaliser_version": 1}


def _migrate_network(fields: Fields) -> Fields:
    return fields | {"architecture": _rename_keys(fields["architecture"])}


def _rename_keys(values: Fields) -> Fields:
    return {
        _ARCHITECTURE_KEYS.get(key, key): _rename_keys(value) if isinstance(value, dict) else value
        for key, value in values.items()
    }


def _migrate_preprocessing(fields: Fields) -> Fields:
    return {
        "splitter": fields["splitter"],
        "inventory": fields.get("inventory"),
        "keep_whitespace": fields.get("running_text", False),
    }


def _migrate_calibration(fields: Fields) -> Fields:
    """Each length bin becomes a stratum. `with_shorter` applied a bin to all longer texts too."""
    starts = fields["starts"]
    strata = [
        {
            "population": "",
            "scores": scores,
            "min_word_count": max(start, fields["shortest"]),
            "max_word_count": end and end - 1,
            "applies_from": start,
            "applies_below": None if fields.get("with_shorter") else end,
        }
        for start, end, scores in zip(starts, [*starts[1:], None], fields["scores"], strict=True)
    ]
    return {"population": fields["population"], "strata": strata, "selection_version": 0}


def _migrate_corpus(fields: Fields) -> Fields:
    calibration = fields["calibration"]
    return fields | {
        "normaliser_version": 1,
        "source": None,
        "calibration": {
            "indices": {calibration["split"]: calibration["texts"]},
            "population": calibration["population"],
            "selection_version": 0,
        },
    }


_MANIFEST_MIGRATIONS: dict[str, Callable[[Fields], Fields]] = {
    "config.json": _migrate_config,
    "network.json": _migrate_network,
    "preprocessing.json": _migrate_preprocessing,
    "calibration.json": _migrate_calibration,
    "corpus.json": _migrate_corpus,
}

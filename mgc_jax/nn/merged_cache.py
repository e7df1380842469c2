"""Caches a base model with its adapters merged, in a file that later processes map into memory.

Reading the base and merging takes about as long as all the rest of a short `mgc detect`.
"""

import contextlib
import hashlib
import json
import math
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mgc_jax.array_types import Params
from mgc_jax.artifacts.model_directory import StoredNetwork, read_network
from mgc_jax.errors import UserError
from mgc_jax.files import create_directory_atomically, get_cache_directory, write_json
from mgc_jax.nn import lora
from mgc_jax.nn.hub_names import HubNames
from mgc_jax.nn.model_params import ModelParams

_MAX_ENTRY_COUNT = 2
_ALIGNMENT = 16  # float32 values; XLA uses an array in place if it is aligned to 64 bytes
_INDEX_FILE, _VALUES_FILE = "index.json", "values.bin"


def load_merged_params[Architecture](
    directory: Path,
    architecture_class: type[Architecture],
    get_hub_names: Callable[[Architecture], HubNames],
) -> ModelParams[Architecture]:
    """Returns the network of `ModelParams.load`, with neither adapters nor a separate base."""
    network = read_network(directory, architecture_class)
    if network.base is None:
        return ModelParams(network.architecture, dict(network.params), {}, None)
    key = _compute_key(network)
    # A missing, damaged or unwritable cache only costs time.
    with contextlib.suppress(OSError, ValueError):
        return ModelParams(network.architecture, _map_entry(key), {}, None)
    stored = ModelParams.load(directory, architecture_class, get_hub_names)
    params = stored.frozen | stored.trainable
    with contextlib.suppress(OSError, ValueError, UserError):
        _write_entry(key, params)
        params = _map_entry(key)
    return ModelParams(network.architecture, params, {}, None)


def _compute_key[Architecture](network: StoredNetwork[Architecture]) -> str:
    digest = hashlib.sha256(f"{network.base} {network.architecture}".encode())
    for name, value in sorted(network.params.items()):
        digest.update(name.encode())
        digest.update(np.asarray(value).data)
    return digest.hexdigest()


def _map_entry(key: str) -> Params:
    directory = get_cache_directory("merged") / key
    index = json.loads((directory / _INDEX_FILE).read_bytes())
    values = np.asarray(np.memmap(directory / _VALUES_FILE, np.float32, "r"))
    with contextlib.suppress(OSError):
        os.utime(directory)
    return {
        name: values[offset : offset + math.prod(shape)].reshape(shape)
        for name, (offset, shape) in index.items()
    }


def _write_entry(key: str, params: Params) -> None:
    """Writes the merged parameters, after evicting the least recently used entries."""
    root = get_cache_directory("merged")
    shutil.rmtree(root / key, ignore_errors=True)
    entries = sorted(root.iterdir(), key=os.path.getmtime, reverse=True)
    for entry in entries[_MAX_ENTRY_COUNT - 1 :]:
        shutil.rmtree(entry, ignore_errors=True)
    with create_directory_atomically(root / key, "MGC_CACHE_DIR") as directory:
        index, offset = {}, 0
        with (directory / _VALUES_FILE).open("wb") as file:
            for name, value in lora.merge_adapters(params):
                index[name] = offset, value.shape
                padding = np.zeros(-value.size % _ALIGNMENT, np.float32)
                file.writelines([np.ascontiguousarray(value).data, padding.data])
                offset += value.size + padding.size
            file.flush()
            os.fsync(file.fileno())
        write_json(directory / _INDEX_FILE, index)

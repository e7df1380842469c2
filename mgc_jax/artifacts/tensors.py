"""Reads and writes safetensors files."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import ml_dtypes  # noqa: F401  registers bfloat16 with NumPy
import numpy as np
import safetensors.numpy

from mgc_jax.array_types import Array
from mgc_jax.errors import UserError


@contextlib.contextmanager
def _open_tensors(path: Path) -> Iterator[safetensors.safe_open]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            yield file
    except (safetensors.SafetensorError, OSError) as error:
        raise UserError(f"Cannot read the tensors in {path} ({error}). Restore the file.") from None


def read_tensor_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    with _open_tensors(path) as file:
        return {name: tuple(file.get_slice(name).get_shape()) for name in list(file.keys())}


def read_tensors(
    path: Path, names: Iterable[str] | None = None, dtype: type[np.generic] = np.float32
) -> dict[str, np.ndarray]:
    """Returns the tensors `names`, by default all, converted to `dtype`."""
    with _open_tensors(path) as file:
        names = file.keys() if names is None else names
        return {name: np.asarray(file.get_tensor(name), dtype) for name in names}


def write_tensors(path: Path, tensors: Mapping[str, Array]) -> None:
    arrays = {name: np.ascontiguousarray(value) for name, value in tensors.items()}
    path.touch()
    mode = path.stat().st_mode  # safetensors would leave the file readable by its owner only
    try:
        safetensors.numpy.save_file(arrays, path, metadata={"format": "pt"})
    except safetensors.SafetensorError as error:
        raise UserError(f"Cannot write {path}: {error}.") from None
    path.chmod(mode)

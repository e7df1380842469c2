"""Parameters as one flat dictionary, which jit, Optax, Orbax and safetensors all accept."""

import zlib
from collections.abc import Mapping

import numpy as np
from flax import nnx

from mgc_jax.array_types import Array, Params
from mgc_jax.errors import UserError

type Shapes = Mapping[str, tuple[int, ...]]


class AbstractModel[Model: nnx.Module]:
    """A module's structure and parameter shapes. `jax.jit` over a dictionary beats `nnx.jit`."""

    def __init__(self, model: Model) -> None:
        self._graph_def, state = nnx.split(model)
        self._paths, self.shapes = {}, dict[str, tuple[int, ...]]()
        for path, variable in nnx.to_flat_state(state):
            name = ".".join(map(str, path))
            self._paths[name], self.shapes[name] = path, variable.get_value().shape

    def merge_params(self, params: Mapping[str, Array]) -> Model:
        flat_state = {path: nnx.Param(params[name]) for name, path in self._paths.items()}
        return nnx.merge(self._graph_def, nnx.from_flat_state(flat_state))

    def select_params(self, params: Mapping[str, Array], origin: str) -> Params:
        """Returns exactly this model's parameters. `origin` names their source in errors."""
        require_shapes(params, self.shapes, origin)
        return {name: params[name] for name in self.shapes}


def require_shapes(params: Mapping[str, Array], shapes: Shapes, origin: str) -> None:
    for name, expected in shapes.items():
        if name not in params:
            raise UserError(f"{origin}: parameter {name} of shape {expected} is missing.")
        if params[name].shape != expected:
            raise UserError(
                f"{origin}: parameter {name} has shape {params[name].shape}, expected {expected}."
            )


def initialise_params(shapes: Shapes, seed: int, initialiser: str = "normal") -> Params:
    """Each parameter depends only on the seed and its name, so ablations share initial values."""

    def sample_param(name: str, shape: tuple[int, ...]) -> np.ndarray:
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        match name.rpartition(".")[2]:
            case "bias" | "lora_up":
                return np.zeros(shape)
            case "scale":
                return np.ones(shape)
            case "lora_down":
                return rng.normal(0, shape[-1] ** -0.5, shape)
            case _ if initialiser == "kaiming":
                return rng.uniform(-1, 1, shape) * (6 / shape[-1]) ** 0.5
            case _:
                return rng.normal(0, 0.02, shape)

    return {name: sample_param(name, shape).astype(np.float32) for name, shape in shapes.items()}

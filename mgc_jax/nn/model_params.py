"""A fine-tuned model's parameters: the trainable ones, on top of a frozen pretrained base."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from mgc_jax.array_types import Params
from mgc_jax.artifacts.model_directory import StoredNetwork, read_network, write_network
from mgc_jax.errors import UserError
from mgc_jax.nn import lora
from mgc_jax.nn.hub import Pretrained
from mgc_jax.nn.hub_names import HubNames
from mgc_jax.nn.params import AbstractModel, initialise_params, require_shapes
from mgc_jax.runtime.runtime import Runtime


def merge_and_replicate(params: Params, runtime: Runtime) -> Params:
    """Returns the parameters on every local device, with their adapters merged."""
    return {name: runtime.replicate(value) for name, value in lora.merge_adapters(params)}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class ModelParams[Architecture]:
    architecture: Architecture  # a frozen dataclass
    trainable: Params
    frozen: Params
    base: str | None  # the pinned Hub reference of `frozen`; if None, they are saved too

    @classmethod
    def from_scratch(
        cls, architecture: Architecture, model: AbstractModel[Any], seed: int, initialiser: str
    ) -> Self:
        return cls(architecture, initialise_params(model.shapes, seed, initialiser), {}, None)

    @classmethod
    def from_pretrained(
        cls,
        architecture: Architecture,
        model: AbstractModel[Any],
        seed: int,
        base: Pretrained,
        hub_names: HubNames,
        initialiser: str = "normal",
        freeze: bool = False,
        overrides: Params | None = None,
    ) -> Self:
        """Loads the parameters `hub_names` from `base`, and initialises the others.

        The loaded parameters are frozen if `freeze` is set or the model has adapters.
        Those in `overrides` start from the given values, and are trainable.
        """
        overrides = overrides or {}
        pretrained = base.load_params({n: x for n, x in hub_names.items() if n not in overrides})
        new_shapes = {n: x for n, x in model.shapes.items() if n not in hub_names}
        new_params = initialise_params(new_shapes, seed, initialiser) | overrides
        params = model.select_params(pretrained | new_params, base.name)
        if freeze or any(map(lora.is_adapter, params)):
            return cls(architecture, new_params, pretrained, base.pinned_reference)
        return cls(architecture, params, {}, None)

    @classmethod
    def load(
        cls,
        directory: Path,
        architecture_class: type[Architecture],
        get_hub_names: Callable[[Architecture], HubNames],
    ) -> Self:
        architecture, params, base = read_network(directory, architecture_class)
        frozen: Params = {}
        if base:
            names = {n: x for n, x in get_hub_names(architecture).items() if n not in params}
            frozen = Pretrained.resolve(base).load_params(names)
        return cls(architecture, dict(params), frozen, base)

    def save(self, directory: Path) -> None:
        write_network(directory, StoredNetwork(self.architecture, self._stored_params, self.base))

    def warm_start(self, directory: Path, setting: str, optional_prefix: str = "") -> Self:
        """Returns a copy with the trained parameters of a finished run of the same network.

        Parameters under `optional_prefix` keep their initial values if that run has none of them.
        """
        origin = f"config.model.{setting}={directory}"
        _, params, base = read_network(directory, type(self.architecture))
        if base != self.base:
            raise UserError(f"{origin}: its base model is {base}, expected {self.base}.")
        if optional_prefix and not any(name.startswith(optional_prefix) for name in params):
            optional = {n: x for n, x in self.trainable.items() if n.startswith(optional_prefix)}
            params = {**params, **optional}
        require_shapes(params, {n: x.shape for n, x in self._stored_params.items()}, origin)
        if unexpected := sorted(params.keys() - self._stored_params.keys()):
            raise UserError(f"{origin}: this run's network has no parameter {unexpected[0]}.")
        return self.with_trainable({name: params[name] for name in self.trainable})

    def with_trainable(self, trainable: Params) -> Self:
        return dataclasses.replace(self, trainable=trainable)

    def get_inference_params(self, model: AbstractModel[Any], runtime: Runtime) -> Params:
        """Returns the parameters of `model`, which has no adapters, on every local device."""
        params = self.frozen | self.trainable
        adapters = {name: value for name, value in params.items() if lora.is_adapter(name)}
        selected = model.select_params(params, "The model directory")
        return merge_and_replicate(selected | adapters, runtime)

    @property
    def _stored_params(self) -> Params:
        return self.trainable if self.base else self.frozen | self.trainable

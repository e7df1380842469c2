"""Gives PyTorch modules this project's parameters, adapters, precision and optimiser."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import Self, cast

import numpy as np
import torch
import torch.fx.experimental._config
import transformers
from torch import nn

from benchmarks.peers.padding import DEVICE, Variant
from benchmarks.plan import Engine
from mgc_jax.array_types import Array, Params
from mgc_jax.config.schema import Precision, TrainConfig
from mgc_jax.nn.hub_names import HubNames

type TensorFunction = Callable[..., torch.Tensor]

torch._dynamo.config.recompile_limit = 64  # past the limit, PyTorch silently runs eagerly
# Dimensions that are equal by chance would share a symbol, and recompile once they differ.
torch.fx.experimental._config.use_duck_shape = False


class Peer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self._compiled_methods: dict[tuple[Engine, str], TensorFunction] = {}

    def bind_engine(self, method: TensorFunction, variant: Variant) -> TensorFunction:
        """Returns one of this module's methods, on the engine of `variant`."""
        if variant.engine == "onednn":
            return getattr(self._onednn_copy, method.__name__)
        if variant.engine in ("eager", "nested") or self.training:  # `Trainer` compiles each layer
            return method
        key = variant.engine, method.__name__
        if key not in self._compiled_methods:
            self._compiled_methods[key] = self._compile_method(method, variant.engine)
        return self._compiled_methods[key]

    def to_inference(self, precision: Precision) -> Self:
        return self.to(DEVICE, getattr(torch, precision)).eval().requires_grad_(False)

    def _compile_method(self, method: TensorFunction, engine: Engine) -> TensorFunction:
        if engine == "compiled":
            return torch.compile(method, dynamic=True, options={"freezing": DEVICE == "cpu"})
        from benchmarks.peers.onnx_runtime import export_method  # a GPU's run does not need it

        return export_method(self, method.__name__)

    @functools.cached_property
    def _onednn_copy(self) -> Self:
        """A copy whose transformers model multiplies with oneDNN, which can beat MKL on AMD."""
        module = copy.copy(self)
        module._modules = dict(self._modules)
        with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated
            from torch.utils.mkldnn import to_mkldnn

            for name, child in self.named_children():
                if isinstance(child, transformers.PreTrainedModel):
                    module._modules[name] = to_mkldnn(copy.deepcopy(child))
        return module


class LoraLinear(nn.Linear):
    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__(linear.in_features, linear.out_features, device="meta")
        self.weight, self.bias = linear.weight, linear.bias
        self.lora_down = nn.Parameter(torch.empty(rank, linear.in_features))
        self.lora_up = nn.Parameter(torch.empty(linear.out_features, rank))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x) + x @ self.lora_down.T @ self.lora_up.T


def to_tensor(array: Array) -> torch.Tensor:
    return torch.tensor(np.asarray(array))


def load_hub_params(model: nn.Module, params: Params, hub_names: HubNames) -> None:
    """Sets every parameter of a transformers model. If `params` has adapters, only those train."""
    rank = next((len(x) for name, x in params.items() if name.endswith("lora_down")), 0)
    if rank:
        model.requires_grad_(False)
        for parent in list(model.modules()):
            for child_name, child in list(parent.named_children()):
                if isinstance(child, nn.Linear):
                    setattr(parent, child_name, LoraLinear(child, rank))
    names = {hub_name: name for name, aliases in hub_names.items() for hub_name in aliases}
    for hub_name, parameter in model.named_parameters():
        module_name, _, leaf = hub_name.rpartition(".")
        if leaf.startswith("lora_"):
            name = names[f"{module_name}.weight"].removesuffix("weight") + leaf
        else:
            name = names[hub_name]
        parameter.data = to_tensor(params[name])


def load_module[M: nn.Linear | nn.LayerNorm](module: M, params: Params, name: str) -> M:
    weight_name = "scale" if isinstance(module, nn.LayerNorm) else "weight"
    module.weight.data = to_tensor(params[f"{name}.{weight_name}"])
    module.bias.data = to_tensor(params[f"{name}.bias"])
    return module


def build_linear(params: Params, name: str) -> nn.Linear:
    out_features, in_features = params[f"{name}.weight"].shape
    return load_module(nn.Linear(in_features, out_features), params, name)


class Trainer:
    def __init__(self, peer: Peer, config: TrainConfig, precision: Precision) -> None:
        self.peer, self._clip_norm, self._precision = peer.to(DEVICE), config.clip_norm, precision
        self._trainable = [x for x in peer.parameters() if x.requires_grad]
        for parameter in peer.parameters():
            if not parameter.requires_grad:
                parameter.data = parameter.data.to(getattr(torch, precision))
        # Equal layers share one compilation. A whole model's backward pass takes minutes.
        # `Module.compile` would silently skip the layers that torch.nn itself defines.
        for layers in [x for x in peer.modules() if isinstance(x, nn.ModuleList)]:
            for index, layer in enumerate(list(layers)):
                layers[index] = cast(nn.Module, torch.compile(layer, dynamic=True))
        self._optimiser = torch.optim.Adam(self._trainable, config.learning_rate, fused=True)

    def compute_loss(self, variant: Variant, *inputs: object) -> torch.Tensor:
        with (
            torch.autocast(DEVICE, torch.bfloat16, self._precision == "bfloat16"),
            torch.compiler.set_stance("default" if variant.engine == "compiled" else "force_eager"),
        ):
            return self.peer(variant, *inputs)

    def step(self, variant: Variant, *inputs: object) -> float:
        self._optimiser.zero_grad()
        loss = self.compute_loss(variant, *inputs)
        loss.backward()
        if self._clip_norm:
            nn.utils.clip_grad_norm_(self._trainable, self._clip_norm)
        self._optimiser.step()
        return loss.item()  # waits for the whole stream, including the optimiser's kernels

"""Runs a method of a PyTorch module in ONNX Runtime, after a stock `torch.onnx.export`."""

import logging
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import onnxruntime
import torch
from torch import nn


class _MethodModule(nn.Module):
    """Calls a method with the given arguments, in which it replaces the tensors."""

    def __init__(self, module: nn.Module, name: str, arguments: Sequence[object]) -> None:
        super().__init__()
        self.module, self._name, self._arguments = module, name, arguments

    def forward(self, tensors: list[torch.Tensor]) -> torch.Tensor:
        remaining = iter(tensors)
        arguments = [next(remaining) if torch.is_tensor(x) else x for x in self._arguments]
        return getattr(self.module, self._name)(*arguments)


def export_method(module: nn.Module, name: str) -> Callable[..., torch.Tensor]:
    """Returns a function that exports on its first call, which fixes the non-tensor arguments."""
    sessions: list[onnxruntime.InferenceSession] = []

    def run_session(*arguments: object) -> torch.Tensor:
        tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
        if not sessions:
            sessions.append(_create_session(_MethodModule(module, name, arguments), tensors))
        names = [node.name for node in sessions[0].get_inputs()]
        inputs = {key: tensor.numpy() for key, tensor in zip(names, tensors, strict=True)}
        return torch.from_numpy(sessions[0].run(None, inputs)[0])

    return run_session


def _create_session(module: nn.Module, tensors: list[torch.Tensor]) -> onnxruntime.InferenceSession:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists torchvision's operators
    # A batch of one sequence could be exported with a constant size.
    examples = [torch.cat([tensor, tensor]) for tensor in tensors]
    shapes = [dict.fromkeys(range(tensor.ndim), torch.export.Dim.AUTO) for tensor in tensors]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = torch.get_num_threads()
    # Threads that spin after a call would slow whatever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        path = Path(directory) / "model.onnx"
        torch.onnx.export(module.eval(), (examples,), path, dynamic_shapes=(shapes,), verbose=False)
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

"""Builds an ONNX graph, one node at a time."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import onnx
from jax.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET_VERSION = 18
_IR_VERSION = 8  # the oldest that has this opset, so that older runtimes load the file

type Operand = str | np.ndarray  # the name of a tensor, or a constant
type Dimension = object  # an int, or a symbolic dimension of `jax.export`


class UnsupportedOperationError(Exception):
    """The traced function has an operation without an ONNX conversion."""


def get_onnx_dtype(dtype: DTypeLike) -> np.dtype:
    """Widens JAX's int32, because ONNX's shapes and indices are int64."""
    return np.dtype(np.int64 if np.issubdtype(dtype, np.integer) else dtype)


def get_tensor_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(get_onnx_dtype(dtype))


class GraphBuilder:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, np.ndarray] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []
        self._dimensions: dict[str, str] = {}  # the tensor of each symbolic dimension, shape [1]
        self._unexpanded: dict[str, Operand] = {}  # the operand of each Expand node
        self._counter = itertools.count()

    def add_input(self, name: str, shape: Sequence[Dimension], dtype: DTypeLike) -> str:
        self._inputs.append(_describe_tensor(name, shape, dtype))
        for axis, size in enumerate(shape):
            if not isinstance(size, int) and str(size) not in self._dimensions:
                self._dimensions[str(size)] = self.add_node("Shape", name, start=axis, end=axis + 1)
        return name

    def add_output(
        self, name: str, operand: Operand, shape: Sequence[Dimension], dtype: DTypeLike
    ) -> None:
        self._nodes.append(helper.make_node("Identity", [self._get_name(operand)], [name], name))
        self._outputs.append(_describe_tensor(name, shape, dtype))

    def add_node(self, operator: str, *operands: Operand, **attributes: object) -> str:
        """Returns the name of the node's one output."""
        inputs = [self._get_name(operand) for operand in operands]
        name = f"{operator}_{next(self._counter)}"
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(itertools.starmap(helper.make_attribute, attributes.items()))
        self._nodes.append(node)
        return name

    def add_elementwise_node(self, operator: str, *operands: Operand) -> str:
        """Skips the operands' Expand nodes where the operator broadcasts them implicitly."""
        names = [operand for operand in operands if isinstance(operand, str)]
        expanded = [name for name in names if name in self._unexpanded]
        if len(expanded) == len(names):  # no other operand is known to have the result's shape
            return self.add_node(operator, *operands)
        compact = [self._unexpanded.get(x, x) if isinstance(x, str) else x for x in operands]
        return self.add_node(operator, *compact)

    def add_expansion(self, operand: Operand, shape: Sequence[Dimension]) -> str:
        name = self.add_node("Expand", operand, self.add_shape(shape))
        self._unexpanded[name] = operand
        return name

    def add_shape(self, shape: Sequence[Dimension]) -> Operand:
        """Returns a vector with the sizes, which the graph computes if they are symbolic."""
        if all(isinstance(size, int) for size in shape):
            return np.array(shape, np.int64)
        return self.add_node("Concat", *map(self._add_dimension, shape), axis=0)

    def build_model(self) -> onnx.ModelProto:
        """Returns the model, without the nodes and constants on which no output depends."""
        required, nodes = {output.name for output in self._outputs}, []
        for node in reversed(self._nodes):
            if node.output[0] in required:
                nodes.append(node)
                required.update(node.input)
        model = helper.make_model(
            helper.make_graph(nodes[::-1], "main", self._inputs, self._outputs),
            opset_imports=[helper.make_opsetid("", OPSET_VERSION)],
            ir_version=_IR_VERSION,
            producer_name="mgc_jax",
        )
        for name, value in self._constants.items():
            if name in required:
                model.graph.initializer.append(numpy_helper.from_array(value, name))
        return model

    def _get_name(self, operand: Operand) -> str:
        if isinstance(operand, str):
            return operand
        name = f"constant_{next(self._counter)}"
        self._constants[name] = operand.astype(get_onnx_dtype(operand.dtype), copy=False)
        return name

    def _add_dimension(self, size: Dimension) -> Operand:
        """Supports the products of the inputs' dimensions, which print as `12*batch*length`."""
        expression = str(size)
        if expression.isdecimal():
            return np.array([int(expression)])
        if expression not in self._dimensions:
            factors = expression.split("*")
            if len(factors) == 1:
                raise UnsupportedOperationError(f"an array with the dimension {expression}")
            multiply = functools.partial(self.add_node, "Mul")
            product = functools.reduce(multiply, map(self._add_dimension, factors))
            self._dimensions[expression] = self._get_name(product)
        return self._dimensions[expression]


def _describe_tensor(
    name: str, shape: Sequence[Dimension], dtype: DTypeLike
) -> onnx.ValueInfoProto:
    sizes = [size if isinstance(size, int) else str(size) for size in shape]
    return helper.make_tensor_value_info(name, get_tensor_type(dtype), sizes)

"""The ONNX nodes of each JAX primitive that the encoders use."""

from collections.abc import Callable, Sequence

import numpy as np
from jax.extend.core import JaxprEqn, Literal, Var

from mgc_jax.exporting.graph import (
    Dimension,
    GraphBuilder,
    Operand,
    UnsupportedOperationError,
    get_tensor_type,
)

type Rule = Callable[[GraphBuilder, JaxprEqn, Sequence[Operand]], Operand | list[Operand]]

_ELEMENTWISE_OPERATORS = {
    "abs": "Abs",
    "add": "Add",
    "and": "And",
    "cos": "Cos",
    "div": "Div",
    "eq": "Equal",
    "erf": "Erf",
    "exp": "Exp",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "logistic": "Sigmoid",
    "lt": "Less",
    "max": "Max",
    "min": "Min",
    "mul": "Mul",
    "neg": "Neg",
    "not": "Not",
    "or": "Or",
    "sin": "Sin",
    "sqrt": "Sqrt",
    "sub": "Sub",
    "tanh": "Tanh",
}
_REDUCTIONS = {"reduce_max": "ReduceMax", "reduce_min": "ReduceMin", "reduce_sum": "ReduceSum"}
IDENTITIES = frozenset({"optimization_barrier", "stop_gradient"})


def convert_primitive(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> list[Operand]:
    """Adds the nodes of `equation`, and returns its outputs."""
    name = equation.primitive.name
    if name in _ELEMENTWISE_OPERATORS:
        return [graph.add_elementwise_node(_ELEMENTWISE_OPERATORS[name], *operands)]
    if name in _REDUCTIONS:
        axes = np.array(equation.params["axes"])
        return [graph.add_node(_REDUCTIONS[name], operands[0], axes, keepdims=0)]
    if name not in _RULES:
        raise UnsupportedOperationError(f"the JAX primitive {name}")
    outputs = _RULES[name](graph, equation, operands)
    return outputs if isinstance(outputs, list) else [outputs]


def get_shape(variable: Var | Literal) -> tuple[Dimension, ...]:
    return tuple(variable.aval.shape)  # type: ignore[attr-defined]


def _convert_not_equal(graph: GraphBuilder, _: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    return graph.add_node("Not", graph.add_elementwise_node("Equal", *operands))


def _convert_rsqrt(graph: GraphBuilder, _: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    return graph.add_node("Reciprocal", graph.add_node("Sqrt", *operands))


def _convert_square(graph: GraphBuilder, _: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    return graph.add_node("Mul", operands[0], operands[0])


def _convert_select(graph: GraphBuilder, _: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    condition, if_false, if_true = operands
    return graph.add_elementwise_node("Where", condition, if_true, if_false)


def _convert_cast(graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    return graph.add_node("Cast", *operands, to=get_tensor_type(equation.params["new_dtype"]))


def _convert_reshape(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    return graph.add_node("Reshape", operands[0], graph.add_shape(get_shape(equation.outvars[0])))


def _convert_transpose(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    return _transpose(graph, operands[0], equation.params["permutation"])


def _convert_broadcast(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    operand, shape = operands[0], equation.params["shape"]
    axes = equation.params["broadcast_dimensions"]
    if new_axes := tuple(axis for axis in range(len(shape)) if axis not in axes):
        if isinstance(operand, np.ndarray):
            operand = np.expand_dims(operand, new_axes)
        else:
            operand = graph.add_node("Unsqueeze", operand, np.array(new_axes))
    sizes = dict(zip(axes, get_shape(equation.invars[0]), strict=True))
    if all(sizes.get(axis, 1) == size for axis, size in enumerate(shape)):
        return operand
    return graph.add_expansion(operand, shape)


def _convert_dimension(graph: GraphBuilder, equation: JaxprEqn, _: Sequence[Operand]) -> Operand:
    return graph.add_node("Squeeze", graph.add_shape([equation.params["dim"]]))


def _convert_iota(graph: GraphBuilder, equation: JaxprEqn, _: Sequence[Operand]) -> Operand:
    shape, axis = equation.params["shape"], equation.params["dimension"]
    size = graph.add_node("Squeeze", graph.add_shape([shape[axis]]))
    values = graph.add_node("Range", np.array(0), size, np.array(1))
    values = graph.add_node("Cast", values, to=get_tensor_type(equation.params["dtype"]))
    vector_shape = np.array([-1 if index == axis else 1 for index in range(len(shape))])
    return graph.add_expansion(graph.add_node("Reshape", values, vector_shape), shape)


def _convert_slice(graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]) -> Operand:
    starts, limits = equation.params["start_indices"], equation.params["limit_indices"]
    axes, strides = np.arange(len(starts)), equation.params["strides"] or [1] * len(starts)
    bounds = graph.add_shape(starts), graph.add_shape(limits)
    return graph.add_node("Slice", operands[0], *bounds, axes, np.array(strides))


def _convert_split(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> list[Operand]:
    sizes, axes = np.array(equation.params["sizes"]), np.array([equation.params["axis"]])
    return [
        graph.add_node("Slice", operands[0], np.array([end - size]), np.array([end]), axes)
        for size, end in zip(sizes, sizes.cumsum(), strict=True)
    ]


def _convert_concatenate(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    return graph.add_node("Concat", *operands, axis=equation.params["dimension"])


def _convert_gather(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    """Supports `table[indices]`, and static slices, which JAX gathers if a shape is symbolic."""
    table, indices = operands
    numbers, slice_sizes = equation.params["dimension_numbers"], equation.params["slice_sizes"]
    axes = numbers.start_index_map
    sizes = [slice_sizes[axis] for axis in axes]
    is_static = isinstance(indices, np.ndarray) and all(isinstance(x, int) for x in sizes)
    if is_static and np.ndim(indices) == 1:
        sliced = graph.add_node("Slice", table, indices, np.add(indices, sizes), np.array(axes))
        return _convert_reshape(graph, equation, [sliced])
    table_shape, indices_shape = map(get_shape, equation.invars)
    if not (
        axes == numbers.collapsed_slice_dims == (0,)
        and slice_sizes == (1, *table_shape[1:])
        and all(axis >= len(indices_shape) - 1 for axis in numbers.offset_dims)
    ):
        raise UnsupportedOperationError(f"a gather with {numbers}")
    return graph.add_node("Gather", table, graph.add_node("Squeeze", indices, np.array([-1])))


def _convert_product(
    graph: GraphBuilder, equation: JaxprEqn, operands: Sequence[Operand]
) -> Operand:
    """Supports products of matrices, with any batch axes."""
    numbers = equation.params["dimension_numbers"]
    (left_contracted, right_contracted), (left_batch, right_batch) = numbers
    left_free, right_free = (
        [axis for axis in range(len(get_shape(variable))) if axis not in (*contracted, *batch)]
        for variable, contracted, batch in zip(equation.invars, *numbers, strict=True)
    )
    if not len(left_contracted) == len(left_free) == len(right_free) == 1:
        raise UnsupportedOperationError(f"a dot_general with the dimension numbers {numbers}")
    left = _transpose(graph, operands[0], [*left_batch, *left_free, *left_contracted])
    right = _transpose(graph, operands[1], [*right_batch, *right_contracted, *right_free])
    return graph.add_node("MatMul", left, right)


def _transpose(graph: GraphBuilder, operand: Operand, permutation: Sequence[int]) -> Operand:
    if list(permutation) == sorted(permutation):
        return operand
    return graph.add_node("Transpose", operand, perm=list(permutation))


_RULES: dict[str, Rule] = {
    "broadcast_in_dim": _convert_broadcast,
    "concatenate": _convert_concatenate,
    "convert_element_type": _convert_cast,
    "dim_as_value": _convert_dimension,
    "dot_general": _convert_product,
    "gather": _convert_gather,
    "iota": _convert_iota,
    "ne": _convert_not_equal,
    "reshape": _convert_reshape,
    "rsqrt": _convert_rsqrt,
    "select_n": _convert_select,
    "slice": _convert_slice,
    "split": _convert_split,
    "square": _convert_square,
    "squeeze": _convert_reshape,
    "transpose": _convert_transpose,
}

"""Converts a JAX function to an ONNX model, by interpreting its jaxpr."""

from collections.abc import Callable, Mapping, Sequence

import jax
import numpy as np
import onnx
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal, Var

from mgc_jax.array_types import Params
from mgc_jax.exporting.graph import GraphBuilder, Operand
from mgc_jax.exporting.primitives import IDENTITIES, convert_primitive, get_shape

type Tensors = dict[str, jax.Array]

# The parameter that holds the function, for each primitive that only calls one.
_CALLED_JAXPRS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr", "custom_vjp_call": "call_jaxpr"}


def convert_to_onnx(
    function: Callable[[Params, Tensors], Tensors],
    params: Params,
    inputs: Mapping[str, jax.ShapeDtypeStruct],
) -> onnx.ModelProto:
    """Returns the model of `function(params, inputs)`, in which `params` are constants.

    Args:
        function: Maps the inputs to the outputs, both by name.
        params: The function's first argument.
        inputs: Their shapes may be symbolic. Integers become int64.

    Raises:
        UnsupportedOperationError: If `function` has an operation without a conversion.
    """
    jaxpr, outputs = jax.make_jaxpr(function, return_shape=True)(params, dict(inputs))
    graph = GraphBuilder()
    names = {name: graph.add_input(name, x.shape, x.dtype) for name, x in inputs.items()}
    arguments = jax.tree.leaves((jax.tree.map(np.asarray, params), names))
    results = _convert_jaxpr(graph, jaxpr, arguments)
    for (name, output), result in zip(sorted(outputs.items()), results, strict=True):
        graph.add_output(name, result, output.shape, output.dtype)
    return graph.build_model()


def _convert_jaxpr(
    graph: GraphBuilder, closed: ClosedJaxpr, arguments: Sequence[Operand]
) -> list[Operand]:
    jaxpr = closed.jaxpr
    values: dict[Var, Operand] = dict(zip(jaxpr.invars, arguments, strict=True))
    values.update(zip(jaxpr.constvars, map(np.asarray, closed.consts), strict=True))

    def get_operand(variable: Var | Literal) -> Operand:
        if isinstance(variable, Literal):
            return np.asarray(variable.val, variable.aval.dtype)  # type: ignore[attr-defined]
        return values[variable]

    for equation in jaxpr.eqns:
        outputs = _convert_equation(graph, equation, [get_operand(x) for x in equation.invars])
        values.update(zip(equation.outvars, outputs, strict=True))
    return [get_operand(variable) for variable in jaxpr.outvars]


def _convert_equation(
    graph: GraphBuilder, equation: JaxprEqn, operands: list[Operand]
) -> list[Operand]:
    primitive = equation.primitive
    if primitive.name in IDENTITIES:
        return operands
    if primitive.name in _CALLED_JAXPRS:
        return _convert_jaxpr(graph, equation.params[_CALLED_JAXPRS[primitive.name]], operands)
    if _is_constant(equation, operands):  # such as a transposed weight
        result = primitive.bind(*operands, **equation.params)
        return [np.asarray(x) for x in (result if primitive.multiple_results else [result])]
    return convert_primitive(graph, equation, operands)


def _is_constant(equation: JaxprEqn, operands: Sequence[Operand]) -> bool:
    sizes = [size for variable in equation.outvars for size in get_shape(variable)]
    return (
        equation.primitive.name != "dim_as_value"
        and all(isinstance(operand, np.ndarray) for operand in operands)
        and all(isinstance(size, int) for size in sizes)
    )

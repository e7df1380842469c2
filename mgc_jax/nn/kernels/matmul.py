"""Linear projections, with and without a low-rank adapter, and embedding lookup."""

import jax
import jax.numpy as jnp

from mgc_jax.array_types import Array
from mgc_jax.runtime import platform

_MAX_MEMORY_BOUND_ROWS = 64  # up to here, reading the weight limits the product
# Eigen is slow on a transposed weight. Up to here, transposing the rows instead costs less.
_MAX_TRANSPOSED_EIGEN_ROWS = 768
_MIN_LOW_PRECISION_SIZE = 8  # a smaller head costs nothing, so it keeps its precision
_MIN_MERGED_ROWS = 768  # from here, adding to the weight moves fewer bytes than to the output


def gather_rows(table: Array, indices: Array) -> jax.Array:
    """Returns `table[indices]`. Its gradient accumulates in float32; bfloat16 would lose terms."""
    return jnp.asarray(table, jnp.float32)[indices].astype(table.dtype)


def project(x: jax.Array, weight: jax.Array) -> jax.Array:
    """Returns `x @ weight.T`, for a weight of shape [out_features, in_features]."""
    rows = x.reshape(-1, x.shape[-1])
    is_exported = jax.export.is_symbolic_dim(rows.shape[0])  # another runtime chooses the kernel
    if platform.is_cpu() and not is_exported and min(weight.shape) >= _MIN_LOW_PRECISION_SIZE:
        result = _project_on_cpu(rows, weight)
    else:
        result = rows @ weight.T
    return result.reshape(*x.shape[:-1], -1)


def project_with_adapter(
    x: jax.Array, weight: jax.Array, down: jax.Array, up: jax.Array
) -> jax.Array:
    """Returns `project(x, weight + up @ down)`. Only `down` and `up` may be trained."""
    if x.size < _MIN_MERGED_ROWS * x.shape[-1]:
        return project(x, weight) + project(project(x, down), up)
    return _project_merged(x, weight, down, up)


def compute_matmul(left: jax.Array, right: jax.Array) -> jax.Array:
    """The fast CPU kernels need an untransposed left operand and a float32 result."""
    left_operand, right_operand = (x.astype(_get_operand_dtype(x)) for x in (left, right))
    product = jnp.matmul(left_operand, right_operand, preferred_element_type=jnp.float32)
    return product.astype(left.dtype)


def transpose_in_memory(x: jax.Array) -> jax.Array:
    """Returns `x.mT` as a copy. As a layout change, it would send products to slow kernels."""
    return _to_row_major(_to_row_major(x).astype(_get_operand_dtype(x)).mT)


def _to_row_major(x: jax.Array) -> jax.Array:
    return jax.lax.optimization_barrier(x.ravel()).reshape(x.shape)


def _get_operand_dtype(x: jax.Array) -> jnp.dtype:
    # The option is thread-local, and part of the key of jit's cache.
    is_bfloat16 = jax.config.jax_default_matmul_precision == "bfloat16"
    return jnp.dtype(jnp.bfloat16) if is_bfloat16 else x.dtype


@jax.custom_vjp
def _project_on_cpu(rows: jax.Array, weight: jax.Array) -> jax.Array:
    is_float32 = _get_operand_dtype(weight) == jnp.float32
    is_eigen = is_float32 and platform.has_fast_eigen()
    if len(rows) <= (_MAX_TRANSPOSED_EIGEN_ROWS if is_eigen else _MAX_MEMORY_BOUND_ROWS):
        # XLA streams the left operand and repacks the right one, so the weight goes left: 8 rows
        # then cost little more than one. The barriers keep XLA from undoing that.
        columns = jax.lax.optimization_barrier(rows.T)
        return jax.lax.optimization_barrier(weight @ columns).T
    if is_float32:
        return compute_matmul(rows, weight.T)
    return compute_matmul(rows, transpose_in_memory(weight))  # bfloat16 needs it untransposed


def _project_on_cpu_fwd(
    rows: jax.Array, weight: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
    return _project_on_cpu(rows, weight), (rows, weight)


def _project_on_cpu_bwd(
    residuals: tuple[jax.Array, jax.Array], grad: jax.Array
) -> tuple[jax.Array, jax.Array]:
    rows, weight = residuals
    if weight.shape[0] <= weight.shape[1]:  # transpose the smaller operand
        weight_grad = compute_matmul(transpose_in_memory(grad), rows)
    else:
        weight_grad = transpose_in_memory(compute_matmul(transpose_in_memory(rows), grad))
    return compute_matmul(grad, weight), weight_grad.astype(weight.dtype)


_project_on_cpu.defvjp(_project_on_cpu_fwd, _project_on_cpu_bwd)


@jax.custom_vjp
def _project_merged(x: jax.Array, weight: jax.Array, down: jax.Array, up: jax.Array) -> jax.Array:
    return _project_merged_fwd(x, weight, down, up)[0]


def _project_merged_fwd(
    x: jax.Array, weight: jax.Array, down: jax.Array, up: jax.Array
) -> tuple[jax.Array, tuple[jax.Array, ...]]:
    merged = weight + up @ down
    return project(x, merged), (x, merged, down, up)


def _project_merged_bwd(
    residuals: tuple[jax.Array, ...], grad: jax.Array
) -> tuple[jax.Array, None, jax.Array, jax.Array]:
    x, merged, down, up = residuals
    _, input_vjp = jax.vjp(lambda x: project(x, merged), x)
    _, adapter_vjp = jax.vjp(lambda down, up: project(project(x, down), up), down, up)
    down_grad, up_grad = adapter_vjp(grad)
    return input_vjp(grad)[0], None, down_grad, up_grad


_project_merged.defvjp(_project_merged_fwd, _project_merged_bwd)

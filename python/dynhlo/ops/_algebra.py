"""Linear algebra, convolutions and normalization."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from .._api import FFT_TYPES, TRANSPOSITIONS
from .._builder import alike, as_op, building, emit
from .._native import choice, options
from .._op import Op, Operand
from .._shape import type_code
from ._arguments import Ints, Padding, axes, axis, counted, exactly, ints, window

__all__ = [
    "batch_norm_grad", "batch_norm_inference", "batch_norm_training", "cholesky", "conv", "dot",
    "dot_general", "fft", "ragged_dot", "scaled_dot", "triangular_solve",
]  # fmt: skip

_Pairs = tuple[Ints, Ints]


def _dot_options(lhs: Op, rhs: Op, contracting: _Pairs, batch: _Pairs, dtype: DTypeLike) -> Any:
    fields: dict[str, Any] = {"result_type": None if dtype is None else type_code(dtype)}
    for role, (left, right) in {"contracting": contracting, "batch": batch}.items():
        fields[f"lhs_{role}"], fields[f"{role}_count"] = axes(lhs, left)
        fields[f"rhs_{role}"], _ = axes(rhs, exactly(len(left), right, f"{role}[1]"))
    return options("dot_options", **fields)


@building
def dot(lhs: Operand, rhs: Operand) -> Op:
    """Contracts the last dimension of `lhs` with the first of `rhs`."""
    return emit("dot", *alike(lhs, rhs))


@building
def dot_general(
    lhs: Operand,
    rhs: Operand,
    contracting: _Pairs,
    batch: _Pairs = ((), ()),
    *,
    dtype: DTypeLike = None,
) -> Op:
    """`contracting` and `batch` each have dimensions of `lhs`, and then those of `rhs`.

    The result has the batch dimensions, then the others of `lhs`, then the others of `rhs`.
    """
    lhs, rhs = alike(lhs, rhs)
    return emit("dot_general", lhs, rhs, _dot_options(lhs, rhs, contracting, batch, dtype))


@building
def ragged_dot(
    lhs: Operand,
    rhs: Operand,
    group_sizes: Operand,
    contracting: _Pairs,
    batch: _Pairs = ((), ()),
    *,
    lhs_ragged_dimension: int = 0,
    rhs_group_dimension: int | None = 0,
    dtype: DTypeLike = None,
) -> Op:
    """A dot in which a dimension of `lhs` falls into groups."""
    lhs, rhs = alike(lhs, rhs)
    settings = _dot_options(lhs, rhs, contracting, batch, dtype)
    ragged = axis(lhs, lhs_ragged_dimension)
    group = -1 if rhs_group_dimension is None else axis(rhs, rhs_group_dimension)
    return emit("ragged_dot", lhs, rhs, as_op(group_sizes), settings, ragged, group)


@building
def scaled_dot(
    lhs: Operand,
    rhs: Operand,
    lhs_scale: Operand,
    rhs_scale: Operand,
    contracting: _Pairs,
    batch: _Pairs = ((), ()),
    *,
    dtype: DTypeLike = None,
) -> Op:
    """A dot of operands that are first multiplied, block by block, by their scales."""
    lhs, rhs = alike(lhs, rhs)
    settings = _dot_options(lhs, rhs, contracting, batch, dtype)
    return emit("scaled_dot", lhs, rhs, as_op(lhs_scale), as_op(rhs_scale), settings)


@building
def conv(
    x: Operand,
    kernel: Operand,
    strides: Ints | None = None,
    padding: Padding = None,
    *,
    base_dilations: Ints | None = None,
    window_dilations: Ints | None = None,
    reversals: Sequence[bool] | None = None,
    input_dims: Ints | None = None,
    kernel_dims: Ints | None = None,
    output_dims: Ints | None = None,
    feature_group_count: int = 1,
    batch_group_count: int = 1,
    dtype: DTypeLike = None,
) -> Op:
    """A convolution. `padding` is "same", "valid", or a (low, high) pair per spatial dimension.

    The `_dims` list dimensions by role, and default to NCHW and OIHW. NHWC is (0, 3, 1, 2), and
    HWIO is (3, 2, 0, 1).
    """
    x, kernel = alike(x, kernel)
    sliding = window(
        max(x.ndim - 2, 0),
        padding,
        reversals,
        strides=strides,
        base_dilations=base_dilations,
        window_dilations=window_dilations,
    )
    settings = options(
        "conv_options",
        input_dims=ints(x.ndim, input_dims, "input_dims"),
        kernel_dims=ints(x.ndim, kernel_dims, "kernel_dims"),
        output_dims=ints(x.ndim, output_dims, "output_dims"),
        feature_group_count=feature_group_count,
        batch_group_count=batch_group_count,
        result_type=None if dtype is None else type_code(dtype),
    )
    return emit("conv", x, kernel, sliding, settings)


@building
def fft(x: Operand, kind: str, lengths: Ints) -> Op:
    """The "fft", "ifft", "rfft" or "irfft" of as many last dimensions as there are lengths."""
    return emit("fft", as_op(x), choice(kind.lower(), FFT_TYPES), *counted(lengths))


@building
def cholesky(a: Operand, *, lower: bool = True) -> Op:
    """The lower or upper Cholesky factor of each matrix."""
    return emit("cholesky", as_op(a), lower)


@building
def triangular_solve(
    a: Operand,
    b: Operand,
    *,
    left_side: bool = True,
    lower: bool = True,
    unit_diagonal: bool = False,
    transpose_a: str = "no_transpose",
) -> Op:
    """Solves a x = b, or else x a = b. `transpose_a` may be "transpose" or "adjoint"."""
    transposition = choice(transpose_a, TRANSPOSITIONS)
    return emit("triangular_solve", *alike(a, b), left_side, lower, unit_diagonal, transposition)


@building
def batch_norm_inference(
    x: Operand,
    scale: Operand,
    offset: Operand,
    mean: Operand,
    variance: Operand,
    epsilon: float,
    feature_dimension: int,
) -> Op:
    """Normalizes x by a given mean and variance per feature."""
    x = as_op(x)
    operands = alike(x, scale, offset, mean, variance)
    return emit("batch_norm_inference", *operands, epsilon, axis(x, feature_dimension))


@building
def batch_norm_training(
    x: Operand, scale: Operand, offset: Operand, epsilon: float, feature_dimension: int
) -> Op:
    """The tuple of x normalized, its mean and its variance."""
    x = as_op(x)
    operands = alike(x, scale, offset)
    return emit("batch_norm_training", *operands, epsilon, axis(x, feature_dimension))


@building
def batch_norm_grad(
    x: Operand,
    scale: Operand,
    mean: Operand,
    variance: Operand,
    gradient: Operand,
    epsilon: float,
    feature_dimension: int,
) -> Op:
    """The tuple of the gradients of x, the scale and the offset."""
    x = as_op(x)
    operands = alike(x, scale, mean, variance, gradient)
    return emit("batch_norm_grad", *operands, epsilon, axis(x, feature_dimension))

"""Constants, and ops that move data by sizes known when building."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import DTypeLike

from .._builder import alike, as_op, building, c_shape, current, emit
from .._native import integers, options
from .._nested import Function, reducer
from .._op import Op, Operand
from .._shape import ShapeLike, shape_at, type_code
from ._arguments import (
    Ints,
    Operands,
    Size,
    axes,
    axis,
    counted,
    each_like,
    exactly,
    ints,
    place,
    places,
    several,
    size,
)

__all__ = [
    "Indexing", "broadcast", "broadcast_in_dim", "collapse", "concat_in_dim", "constant",
    "dynamic_reshape", "dynamic_slice", "dynamic_update_slice", "gather", "iota", "max_value",
    "min_value", "pad", "pad_in_dim", "reshape", "rev", "scatter", "slice", "slice_in_dim",
    "transpose",
]  # fmt: skip


def constant(value: Operand, dtype: DTypeLike = None) -> Op:
    """A copy of a number or an array. Without a type, Python's numbers are s32 and f32."""
    return current().constant(value, dtype)


@building
def min_value(dtype: DTypeLike) -> Op:
    """A scalar with a real type's least value: minus infinity, where the type has it."""
    return emit("min_value", type_code(dtype))


@building
def max_value(dtype: DTypeLike) -> Op:
    """A scalar with a real type's greatest value: infinity, where the type has it."""
    return emit("max_value", type_code(dtype))


@building
def iota(shape: ShapeLike, dimension: int = 0) -> Op:
    """An array of a static shape that counts from 0 along one dimension."""
    declared = c_shape(shape)
    return emit("iota", declared, place(len(shape_at(declared).dims), dimension))


@building
def broadcast(x: Operand, sizes: Ints) -> Op:
    """Repeats x along new leading dimensions."""
    return emit("broadcast", as_op(x), *counted(sizes))


@building
def broadcast_in_dim(x: Operand, sizes: Ints, dimensions: Ints) -> Op:
    """Repeats x to `sizes`. Its dimension i becomes `dimensions[i]`."""
    x = as_op(x)
    return emit("broadcast_in_dim", x, *counted(sizes), places(x, len(sizes), dimensions))


@building
def reshape(x: Operand, sizes: Ints) -> Op:
    """The elements under new sizes or bounds. One may be -1, for what is left."""
    return emit("reshape", as_op(x), *counted(sizes))


@building
def collapse(x: Operand, first: int, count: int) -> Op:
    """Merges `count` dimensions, from `first` on, into one."""
    x = as_op(x)
    return emit("collapse", x, axis(x, first), count)


@building
def dynamic_reshape(x: Operand, sizes: Sequence[Size], shape: ShapeLike) -> Op:
    """Reshapes to the bounds of `shape`, with an s32 scalar per dimension for its size."""
    return emit("dynamic_reshape", as_op(x), [size(n) for n in sizes], len(sizes), c_shape(shape))


@building
def transpose(x: Operand, permutation: Ints) -> Op:
    """The result's dimension i is dimension `permutation[i]` of x."""
    x = as_op(x)
    return emit("transpose", x, *axes(x, permutation))


@building
def rev(x: Operand, dimensions: Ints) -> Op:
    """Reverses dimensions, each within its actual size."""
    x = as_op(x)
    return emit("rev", x, *axes(x, dimensions))


@building
def slice(x: Operand, starts: Ints, limits: Ints, strides: Ints | None = None) -> Op:
    """Takes start:limit:stride in each dimension, within its bound."""
    rank = len(starts)
    ends, steps = ints(rank, limits, "limits"), ints(rank, strides, "strides")
    return emit("slice", as_op(x), integers(starts), ends, steps, rank)


@building
def slice_in_dim(x: Operand, start: int, limit: int, stride: int = 1, dimension: int = 0) -> Op:
    """Slices one dimension, and leaves the others as they are."""
    x = as_op(x)
    return emit("slice_in_dim", x, start, limit, stride, axis(x, dimension))


@building
def dynamic_slice(x: Operand, starts: Sequence[Size], sizes: Ints) -> Op:
    """A window of fixed sizes at run-time starts, which are moved to keep it inside x."""
    positions = alike(*exactly(len(sizes), starts, "starts"))
    return emit("dynamic_slice", as_op(x), positions, *counted(sizes))


@building
def dynamic_update_slice(x: Operand, update: Operand, starts: Sequence[Size]) -> Op:
    """x with `update` written at run-time starts, which are moved to keep it inside."""
    return emit("dynamic_update_slice", *alike(x, update), alike(*starts), len(starts))


@building
def concat_in_dim(operands: Sequence[Operand], dimension: int = 0) -> Op:
    """Joins arrays along a dimension."""
    parts = several(alike(*operands))
    return emit("concat_in_dim", parts, len(parts), axis(parts[0], dimension))


@building
def pad(
    x: Operand,
    value: Operand,
    low: Ints | None = None,
    high: Ints | None = None,
    interior: Ints | None = None,
) -> Op:
    """Puts a scalar before, after and between elements. Negative `low` and `high` remove some."""
    x, value = alike(x, value)
    ends = ints(x.ndim, low, "low"), ints(x.ndim, high, "high")
    return emit("pad", x, value, *ends, ints(x.ndim, interior, "interior"), x.ndim)


@building
def pad_in_dim(x: Operand, value: Operand, dimension: int, low: int, high: int) -> Op:
    """Pads the ends of one dimension."""
    x, value = alike(x, value)
    return emit("pad_in_dim", x, value, axis(x, dimension), low, high)


@dataclass(frozen=True)
class Indexing:
    """How gather and scatter, which mirror each other, read their indices."""

    window_dims: Ints
    """XLA's offset_dims, or update_window_dims."""
    collapsed_dims: Ints
    """XLA's collapsed_slice_dims, or inserted_window_dims."""
    index_map: Ints
    """XLA's start_index_map, or scatter_dims_to_operand_dims."""
    index_vector_dim: int
    _: KW_ONLY
    operand_batching_dims: Ints = ()
    index_batching_dims: Ints = ()
    indices_are_sorted: bool = False
    unique_indices: bool = False

    def _options(self) -> Any:
        batching = len(self.operand_batching_dims)
        return options(
            "indexing",
            window_dims=integers(self.window_dims),
            window_dim_count=len(self.window_dims),
            collapsed_dims=integers(self.collapsed_dims),
            collapsed_dim_count=len(self.collapsed_dims),
            index_map=integers(self.index_map),
            index_map_count=len(self.index_map),
            operand_batching_dims=integers(self.operand_batching_dims),
            index_batching_dims=ints(batching, self.index_batching_dims, "index_batching_dims"),
            batching_dim_count=batching,
            index_vector_dim=self.index_vector_dim,
            indices_are_sorted=self.indices_are_sorted,
            unique_indices=self.unique_indices,
        )


@building
def gather(x: Operand, indices: Operand, indexing: Indexing, slice_sizes: Ints) -> Op:
    """A window of x at each index."""
    return emit("gather", as_op(x), as_op(indices), indexing._options(), *counted(slice_sizes))


@building
def scatter(
    inputs: Operands,
    indices: Operand,
    updates: Operands,
    indexing: Indexing,
    combiner: Function | str | None = None,
) -> Op:
    """Combines a window of each update into its input at each index, or else overwrites it."""
    arrays = several(inputs)
    windows = each_like(updates, arrays, "updates")
    combine = None if combiner is None else reducer(combiner, arrays)
    return emit(
        "scatter", arrays, as_op(indices), windows, len(arrays), combine, indexing._options()
    )

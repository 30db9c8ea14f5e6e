"""Ops whose sizes are known only at run time.

A size is an int or an integer scalar. `sizes` has one per dimension, in a sequence or in an integer
vector. Each result gets the tightest bounds that value inference finds.
"""

from typing import Any

from numpy.typing import DTypeLike

from .._builder import alike, as_op, building, c_shape, emit, pack, unpack
from .._op import Op, Operand
from .._shape import ShapeLike, type_code
from . import _arguments
from ._arguments import Ints, Size, Sizes, axis, optional_vector, place, places, vector
from ._movement import Indexing

__all__ = [
    "argsort", "assert_", "boolean_mask", "broadcast_like", "broadcast_to", "check_range",
    "conform", "gather_windows", "get_dimension_size", "iota_to", "nonzero", "pad_by", "range",
    "remove_dynamic_dimension", "repeat", "reshape_to", "resize", "resize_like", "searchsorted",
    "segment_reduce", "set_all_dimension_sizes", "set_bound",
    "set_dimension_bound", "set_dimension_size", "set_dimension_size_with_rebound", "shape_vector",
    "size_at", "size_vector", "slice_range", "slice_range_in_dim", "slice_window", "take", "tie",
    "tile", "unique", "update_window", "zeros_like",
]  # fmt: skip


@building
def get_dimension_size(x: Operand, dimension: int) -> Op:
    """A dimension's actual size, as s32: `x.size(dimension)`."""
    x = as_op(x)
    return emit("get_dimension_size", x, axis(x, dimension))


@building
def set_dimension_size(x: Operand, size: Size, dimension: int) -> Op:
    """Gives a dimension an s32 size, and keeps its bound. Growing adds zeros."""
    x = as_op(x)
    return emit("set_dimension_size", x, _arguments.size(size), axis(x, dimension))


@building
def remove_dynamic_dimension(x: Operand, dimension: int) -> Op:
    """Grows a dimension to its bound with zeros, and makes it static."""
    x = as_op(x)
    return emit("remove_dynamic_dimension", x, axis(x, dimension))


@building
def shape_vector(x: Operand, *, dtype: DTypeLike = "s32") -> Op:
    """The vector of x's actual sizes."""
    return emit("shape_vector", as_op(x), type_code(dtype))


@building
def size_vector(sizes: Sizes) -> Op:
    """A vector of integer scalars: s32 if they all are, and else s64."""
    return vector(sizes)


@building
def size_at(sizes: Sizes, index: int) -> Op:
    """One entry of a vector, as a scalar."""
    return emit("size_at", vector(sizes), index)


@building
def set_bound(size: Size, bound: int) -> Op:
    """An integer scalar, with the promise that it is at most `bound`. A run checks the promise."""
    return emit("set_bound", _arguments.size(size), bound)


@building
def assert_(predicate: Operand, message: str, *values: Size) -> None:
    """Fails the run unless a scalar holds. In `message`, {0}, {1}... stand for integer `values`."""
    emit("assert", as_op(predicate), message, [_arguments.size(x) for x in values], len(values))


@building
def check_range(x: Operand, low: Size, high: Size, message: str) -> Op:
    """The integers x, which a run checks to lie from `low` to `high`. In
    `message`, {0}, {1} and {2} stand for the three. Unlike `assert_`, XLA accepts it."""
    return emit("check_range", as_op(x), _arguments.size(low), _arguments.size(high), message)


@building
def set_dimension_size_with_rebound(x: Operand, size: Size, dimension: int) -> Op:
    """`set_dimension_size` that first slices x to the size's upper bound, if that is lower."""
    x = as_op(x)
    return emit("set_dimension_size_with_rebound", x, _arguments.size(size), axis(x, dimension))


@building
def set_all_dimension_sizes(x: Operand, sizes: Sizes) -> Op:
    """The same for every dimension."""
    return emit("set_all_dimension_sizes", as_op(x), vector(sizes))


@building
def set_dimension_bound(x: Operand, dimension: int, bound: int) -> Op:
    """Makes a dimension dynamic with a higher or lower bound, and keeps its size and contents."""
    x = as_op(x)
    return emit("set_dimension_bound", x, axis(x, dimension), bound)


@building
def conform(x: Any, shape: ShapeLike) -> Any:
    """Gives an array or tuple exactly the bounds and `<=` marks of `shape`."""
    return unpack(emit("conform", pack(x), c_shape(shape)), x)


@building
def resize(x: Operand, sizes: Sizes) -> Op:
    """Cuts x, or extends it with zeros."""
    return emit("resize", as_op(x), vector(sizes))


@building
def resize_like(x: Operand, like: Operand) -> Op:
    """The same, to exactly the bounds, `<=` marks and actual sizes of `like`."""
    return emit("resize_like", as_op(x), as_op(like))


@building
def tie(x: Operand, other: Operand) -> Op:
    """Cuts each dimension of x to the size of `other`'s, if that is less."""
    return emit("tie", as_op(x), as_op(other))


@building
def broadcast_to(x: Operand, sizes: Sizes, dimensions: Ints | None = None) -> Op:
    """Repeats x to `sizes`. Its dimensions become `dimensions`, or else the last ones."""
    x, sizes = as_op(x), vector(sizes)
    return emit("broadcast_to", x, sizes, places(x, sum(sizes.shape.dims), dimensions))


@building
def broadcast_like(x: Operand, like: Operand, dimensions: Ints | None = None) -> Op:
    """The same, to exactly the bounds, `<=` marks and actual sizes of `like`."""
    like = as_op(like)
    x = as_op(x, like.shape.type)
    return emit("broadcast_like", x, like, places(x, like.ndim, dimensions))


@building
def zeros_like(like: Any) -> Any:
    """Zeros with the shape and actual sizes of an array or tuple."""
    return unpack(emit("zeros_like", pack(like)), like)


@building
def iota_to(sizes: Sizes, dimension: int = 0, *, dtype: DTypeLike = "s32") -> Op:
    """An array that counts from 0 along one dimension."""
    sizes = vector(sizes)
    return emit("iota_to", type_code(dtype), sizes, place(sum(sizes.shape.dims), dimension))


@building
def range(start: Operand, limit: Operand | None = None, step: Operand = 1) -> Op:
    """start, start + step... up to but excluding `limit`. With one argument, it starts at 0."""
    return emit("range", *(alike(0, start, step) if limit is None else alike(start, limit, step)))


@building
def reshape_to(x: Operand, sizes: Sizes) -> Op:
    """x's actual elements under new sizes, of which one may be -1."""
    return emit("reshape_to", as_op(x), vector(sizes))


@building
def tile(x: Operand, multiples: Sizes) -> Op:
    """Repeats x along each dimension."""
    return emit("tile", as_op(x), vector(multiples))


@building
def pad_by(
    x: Operand,
    value: Operand,
    low: Sizes | None = None,
    high: Sizes | None = None,
    interior: Sizes | None = None,
) -> Op:
    """`pad` by run-time amounts."""
    return emit("pad_by", *alike(x, value), *map(optional_vector, (low, high, interior)))


@building
def slice_range(x: Operand, starts: Sizes, limits: Sizes, strides: Sizes | None = None) -> Op:
    """Takes start:limit:stride in each dimension. Starts and limits are clamped to 0..size."""
    return emit("slice_range", as_op(x), vector(starts), vector(limits), optional_vector(strides))


@building
def slice_range_in_dim(
    x: Operand,
    start: Size | None,
    limit: Size | None,
    stride: Size | None = None,
    dimension: int = 0,
) -> Op:
    """The same in one dimension, where negative positions count from the actual end."""
    x = as_op(x)
    given = [None if n is None else _arguments.size(n) for n in (start, limit, stride)]
    return emit("slice_range_in_dim", x, *given, axis(x, dimension))


@building
def slice_window(x: Operand, starts: Sizes, sizes: Sizes) -> Op:
    """A window. Its starts are moved to keep it inside x, and what still lies outside is 0."""
    return emit("slice_window", as_op(x), vector(starts), vector(sizes))


@building
def update_window(x: Operand, update: Operand, starts: Sizes) -> Op:
    """x with `update` written at starts that are moved to keep it inside. The rest is dropped."""
    return emit("update_window", *alike(x, update), vector(starts))


@building
def take(x: Operand, indices: Operand, dimension: int = 0) -> Op:
    """Picks positions along a dimension. They are clamped to its actual size."""
    x = as_op(x)
    return emit("take", x, as_op(indices, "s32"), axis(x, dimension))


@building
def gather_windows(x: Operand, indices: Operand, indexing: Indexing, slice_sizes: Sizes) -> Op:
    """`gather` with run-time slice sizes."""
    return emit(
        "gather_windows", as_op(x), as_op(indices), indexing._options(), vector(slice_sizes)
    )


@building
def nonzero(x: Operand) -> Op:
    """The coordinates of the elements that are not zero: s32[<=count, rank]."""
    return emit("nonzero", as_op(x))


@building
def boolean_mask(x: Operand, mask: Operand, dimension: int = 0) -> Op:
    """Keeps the slices of x where `mask`, which covers dimensions from `dimension` on, holds."""
    x = as_op(x)
    return emit("boolean_mask", x, as_op(mask), axis(x, dimension))


@building
def unique(x: Operand) -> Op:
    """A vector's distinct values, in order of appearance, and each element's place among them."""
    return emit("unique", as_op(x))


@building
def repeat(x: Operand, counts: Operand, dimension: int = 0, *, bound: int = 0) -> Op:
    """Repeats each slice along a dimension, by one count or by a count for each.

    `bound` is the most that the counts may add up to, which is needed if none can be inferred.
    """
    x = as_op(x)
    return emit("repeat", x, as_op(counts, "s32"), axis(x, dimension), bound)


@building
def argsort(x: Operand, dimension: int = -1, *, descending: bool = False) -> Op:
    """The s32 positions that sort x. Equal elements keep their order, and NaNs are greatest."""
    x = as_op(x)
    return emit("argsort", x, axis(x, dimension), descending)


@building
def searchsorted(sorted: Operand, values: Operand, *, right: bool = False) -> Op:
    """How many elements of an ascending vector are below each value, or if `right` not above."""
    return emit("searchsorted", *alike(sorted, values), right)


@building
def segment_reduce(x: Operand, ids: Operand, count: Size, opcode: str = "add") -> Op:
    """Reduces each slice `x[i]` into segment `ids[i]` of `count`, by an opcode of `reduce_by`.

    Ids that are out of range are dropped, and an empty segment holds the opcode's identity.
    """
    return emit("segment_reduce", as_op(x), as_op(ids, "s32"), _arguments.size(count), opcode)

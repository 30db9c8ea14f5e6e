"""Sizes, and rearranging one array."""

from typing import Any

from .. import ops
from .._builder import building
from .._errors import InvalidError, UnsupportedError
from .._op import Axes, Op
from . import basics, reductions
from .basics import array, as_sizes, implements, places_in, sizes_of, with_new_axes
from .indexing import subscript


@implements("shape")
def shape(a: Op) -> tuple[Any, ...]:
    return tuple(a.shape)


@implements("ndim")
def ndim(a: Op) -> int:
    return a.ndim


@implements("size")
def size(a: Op, axis: Axes = None) -> Any:
    return basics.element_count(a, axis)


@implements("reshape")
@building
def reshape(a: Op, shape: Any = None, *, newshape: Any = None) -> Op:
    wanted = newshape if shape is None else shape
    if isinstance(wanted, Op) and wanted.ndim:
        return ops.reshape_to(a, wanted)
    sizes = as_sizes(wanted)
    is_static = not a.shape.dynamic and not any(isinstance(n, Op) for n in sizes)
    return ops.reshape(a, sizes) if is_static else ops.reshape_to(a, sizes)


@implements("ravel")
def ravel(a: Op, order: str | None = "C") -> Op:
    if order not in ("C", None):  # "K" follows an array's memory, which an op does not have.
        raise UnsupportedError(f"numpy.ravel on ops does not take the `order` {order!r}")
    return basics.flat(a)


@implements("transpose")
def transpose(a: Op, axes: Axes = None) -> Op:
    return ops.transpose(a, range(a.ndim)[::-1] if axes is None else places_in(a.ndim, axes))


@implements("swapaxes")
def swapaxes(a: Op, axis1: int, axis2: int) -> Op:
    order, [i], [j] = list(range(a.ndim)), places_in(a.ndim, axis1), places_in(a.ndim, axis2)
    order[i], order[j] = j, i
    return ops.transpose(a, order)


@implements("moveaxis")
def moveaxis(a: Op, source: Axes, destination: Axes) -> Op:
    moved = places_in(a.ndim, source)
    order = [d for d in range(a.ndim) if d not in moved]
    for place, d in sorted(zip(places_in(a.ndim, destination), moved, strict=True)):
        order.insert(place, d)
    return ops.transpose(a, order)


@implements("expand_dims")
def expand_dims(a: Op, axis: Any) -> Op:
    return with_new_axes(a, places_in(a.ndim + len(as_sizes(axis)), axis))


@implements("squeeze")
def squeeze(a: Op, axis: Axes = None) -> Op:
    dropped = places_in(a.ndim, axis)
    if axis is None:
        ranges = [a.size_range(d) for d in dropped]
        if any(least <= 1 <= most and least < most for least, most in ranges):
            raise UnsupportedError(f"numpy.squeeze of {a.shape} needs an axis, to fix its rank")
        dropped = [d for d in dropped if ranges[d] == (1, 1)]
    for d in dropped:
        if d not in a.shape.dynamic and a.shape.dims[d] != 1:
            raise InvalidError(f"dimension {d} of {a.shape} cannot be squeezed out")
        a = basics.with_size_checked(a, d, 1, 1, f"squeeze: dimension {d} has size {{0}}, not 1")
    return ops.reshape_to(a, [a.size(d) for d in range(a.ndim) if d not in dropped])


@implements("flip")
def flip(m: Op, axis: Axes = None) -> Op:
    return ops.rev(m, places_in(m.ndim, axis))


@implements("roll")
def roll(a: Op, shift: Any, axis: Any = None) -> Op:
    if axis is None:
        return ops.reshape_to(roll(basics.flat(a), shift, 0), sizes_of(a))
    shifts, axes = as_sizes(shift), as_sizes(axis)
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    axes = axes * len(shifts) if len(axes) == 1 else axes
    for by, d in zip(shifts, axes, strict=True):
        n = a.size(d).astype("s64")
        a = ops.take(a, (ops.iota_to([a.size(d)], dtype="s64") - by % n) % n, d)
    return a


@implements("broadcast_to")
def broadcast_to(array: Op, shape: Any) -> Op:
    return ops.broadcast_to(array, [basics.not_negative(n, "a size") for n in as_sizes(shape)])


@implements("broadcast_arrays")
def broadcast_arrays(*args: Any) -> tuple[Op, ...]:
    return tuple(basics.broadcast([array(x) for x in args]))


@implements("meshgrid")
def meshgrid(*xi: Any, indexing: str = "xy") -> tuple[Op, ...]:
    if indexing not in ("xy", "ij"):
        raise InvalidError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    lines = [basics.flat(array(x)) for x in xi]
    order = list(range(len(lines)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    sizes = [lines[i].size(0) for i in order]
    return tuple(ops.broadcast_to(x, sizes, [d]) for x, d in zip(lines, order, strict=True))


@implements("diagonal")
def diagonal(a: Op, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Op:
    x, row, column = moveaxis(a, (axis1, axis2), (-2, -1)), max(-offset, 0), max(offset, 0)
    steps = ops.iota_to([ops.min(x.size(-2) - row, x.size(-1) - column)])
    return subscript(x, (..., steps + row, steps + column))


@implements("trace")
def trace(a: Op, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None) -> Any:
    return reductions.sum_(diagonal(a, offset, axis1, axis2), -1, dtype)


def distance_above_diagonal(rows: Any, columns: Any) -> Op:
    return ops.iota_to([rows, columns], 1) - ops.iota_to([rows, columns], 0)


@implements("diag")
def diag(v: Op, k: int = 0) -> Op:
    if v.ndim == 2:
        return diagonal(v, k)
    n = basics.of_rank(v, 1, "a diagonal").size(0) + abs(k)
    columns = ops.pad_in_dim(v, array(0, v.dtype), 0, max(k, 0), max(-k, 0))
    return ops.select(distance_above_diagonal(n, n) == k, columns, array(0, v.dtype))


@implements("tril")
def tril(m: Op, k: int = 0) -> Op:
    above = distance_above_diagonal(m.size(-min(m.ndim, 2)), m.size(-1))
    return ops.select(above <= k, m, array(0, m.dtype))


@implements("triu")
def triu(m: Op, k: int = 0) -> Op:
    above = distance_above_diagonal(m.size(-min(m.ndim, 2)), m.size(-1))
    return ops.select(above >= k, m, array(0, m.dtype))

"""numpy's indexing, on actual sizes."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from .._builder import as_op, building, ops_in
from .._op import Op
from .._shape import is_integer
from . import basics
from .basics import with_new_axes

_FARTHEST = 2**62  # Past the end of any dimension, and safe to negate.


def _normalized(item: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an op of integers or of pred."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return int(item)
    if isinstance(item, tuple) or (isinstance(item, list) and any(True for _ in ops_in(item))):
        item = basics.array(item)
    op = as_op(item, "s32" if isinstance(item, list) and not item else None)
    if not (is_integer(op.shape.type) or (op.shape.type == "pred" and op.ndim)):
        raise IndexError(f"an index is an integer, a slice or a mask, not {op.shape}")
    return op


def _is_mask(item: Any) -> bool:
    return isinstance(item, Op) and item.shape.type == "pred"


def _width(item: Any) -> int:
    """How many dimensions of the operand an item indexes."""
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _position(value: Any) -> Op | int | None:
    if value is None or isinstance(value, Op):
        return value
    return max(-_FARTHEST, min(operator.index(value), _FARTHEST))


def _slice(x: Op, item: slice, d: int) -> Op:
    start, stop, step = _position(item.start), _position(item.stop), _position(item.step)
    if isinstance(step, int) and step == 0:
        raise ValueError("a slice's step cannot be zero")
    if isinstance(step, int) and step < 0:
        x, step = ops.rev(x, [d]), -step
        start, stop = (None if end is None else -1 - end for end in (start, stop))
    if start is None and stop is None and step is None:
        return x
    return ops.slice_range_in_dim(x, start, stop, step, d)


def _checked(x: Op, item: int | Op, d: int) -> Op:
    """Positions that lie inside a dimension, counted from its start."""
    if isinstance(item, int):
        if not -x.shape.dims[d] <= item < x.shape.dims[d]:
            raise IndexError(f"{item} is out of range for dimension {d} of {x.shape}")
        item = as_op(item, "s32" if abs(item) < 2**31 else "s64")
    size = x.size(d) if x.shape.dims[d] < 2**31 else as_op(x.shape.dims[d], "s64")
    message = f"index {{0}} is out of range for dimension {d}, whose indices are {{1}} to {{2}}"
    item = ops.check_range(item, -size, size - 1, message)
    if item.shape.type[0] == "s":
        item = item if item.dtype.itemsize >= size.dtype.itemsize else item.astype(size.dtype)
        item = ops.select(item < 0, item + size.astype(item.dtype), item)
    return item


def coordinates(mask: Op) -> list[Op]:
    found = ops.nonzero(mask)
    return [ops.collapse(ops.slice_in_dim(found, d, d + 1, 1, 1), 0, 2) for d in range(mask.ndim)]


def positions_along(x: Op, d: int) -> Op:
    """With a dynamic size, since a static iota would be cut to fit another index."""
    positions = ops.iota_to([x.size(d)])
    return positions if positions.shape.dynamic else ops.set_dimension_size(positions, x.size(d), 0)


def _fitted_mask(x: Op, mask: Op, d: int) -> Op:
    for k in range(mask.ndim):
        if mask.shape.dims[k] != x.shape.dims[d + k] and not (
            k in mask.shape.dynamic or d + k in x.shape.dynamic
        ):
            raise IndexError(f"{mask.shape} cannot mask {x.shape} from dimension {d}")
        message = f"the mask has size {{0}} where dimension {d + k} has size {{1}}"
        mask = basics.with_size_checked(mask, k, x.size(d + k), x.size(d + k), message)
    return mask


def _arrays_of(x: Op, item: Op, d: int) -> dict[int, Op]:
    """An array of positions for each dimension that an item indexes."""
    return dict(enumerate(coordinates(_fitted_mask(x, item, d)) if _is_mask(item) else [item], d))


def _broadcast_and_checked(x: Op, arrays: dict[int, Op]) -> dict[int, Op]:
    pairs = zip(arrays, basics.broadcast(list(arrays.values())), strict=True)
    return {d: _checked(x, positions, d) for d, positions in pairs}


def _index_vectors(columns: Sequence[Op]) -> Op:
    wide = "s32" if all(column.shape.type == "s32" for column in columns) else "s64"
    return ops.concat_in_dim([with_new_axes(x.astype(wide), [x.ndim]) for x in columns], -1)


def _gather(x: Op, arrays: dict[int, Op], place: int) -> Op:
    """The arrays' dimensions start at `place` in the result."""
    indices = _index_vectors(list(_broadcast_and_checked(x, arrays).values()))
    rank = indices.ndim - 1
    windows = [d if d < place else d + rank for d in range(x.ndim - len(arrays))]
    sizes: list[Any] = [1 if d in arrays else x.size(d) for d in range(x.ndim)]
    return ops.gather_windows(x, indices, ops.Indexing(windows, [*arrays], [*arrays], rank), sizes)


def _element(x: Op, index: Any) -> Op:
    count, number = len(x.shape.elements), operator.index(index)
    if not -count <= number < count:
        raise IndexError(f"{x.shape} has no element {number}")
    return ops.get_tuple_element(x, number % count)


class _Index(NamedTuple):
    items: list[Any]
    """They cover every dimension, and hold no Ellipsis."""
    arrays_lead: bool
    """In numpy, the arrays' dimensions come first if anything parts two arrays or integers."""


def _parsed(x: Op, index: Any) -> _Index:
    items = [_normalized(item) for item in (index if isinstance(index, tuple) else [index])]
    skipped = x.ndim - sum(map(_width, items))
    dots = [i for i, item in enumerate(items) if item is ...] or [len(items)]
    if skipped < 0 or len(dots) > 1:
        raise IndexError(f"too many indices for {x.shape}")
    picks = [i for i, item in enumerate(items) if isinstance(item, int | Op)]
    items[dots[0] : dots[0] + 1] = [slice(None)] * skipped
    return _Index(items, bool(picks) and picks[-1] - picks[0] >= len(picks))


def _is_array(item: Any) -> bool:
    return isinstance(item, Op) and item.ndim > 0


@building
def subscript(x: Op, index: Any) -> Op:
    if x.shape.type == "tuple":
        return _element(x, index)
    items, arrays_lead = _parsed(x, index)
    has_several = sum(map(_is_array, items)) > 1
    d, picked = 0, range(0)
    arrays: dict[int, Op] = {}
    for item in items:
        if item is None:
            x, d = with_new_axes(x, [d]), d + 1
        elif isinstance(item, slice):
            x, d = _slice(x, item, d), d + 1
        elif has_several and _is_array(item):
            arrays |= _arrays_of(x, item, d)
            d += _width(item)
        else:
            following = x.ndim - d - _width(item)
            is_mask = _is_mask(item)
            x = ops.boolean_mask(x, item, d) if is_mask else ops.take(x, _checked(x, item, d), d)
            picked, d = range(d, x.ndim - following) or picked, x.ndim - following
    if arrays:
        return _gather(x, arrays, 0 if arrays_lead else min(arrays))
    if picked and arrays_lead:
        return ops.transpose(x, [*picked, *(d for d in range(x.ndim) if d not in picked)])
    return x


def subscript_along(x: Op, item: Any, d: int) -> Op:
    return subscript(x, (*[slice(None)] * d, item))


class _Axis(NamedTuple):
    """A dimension of `x[index]`."""

    size: int | Op
    is_whole: bool = False


def _scatter(x: Op, index: _Index, values: Op, opcode: str | None) -> Op:
    """Whole dimensions are the scatter's window. The others get a position for each update."""
    axes: list[_Axis] = []
    arrays: dict[int, Op] = {}
    columns: dict[int, tuple[Op, list[int]]] = {}  # With the axes that they run along.
    d, place = 0, 0 if index.arrays_lead else None
    for item in index.items:
        if item is None:
            axes.append(_Axis(1))
        elif isinstance(item, slice) and item.start is item.stop is item.step is None:
            axes.append(_Axis(x.size(d), is_whole=True))
        elif isinstance(item, slice):
            positions = _slice(ops.iota_to([x.size(d)]), item, 0)
            columns[d] = positions, [len(axes)]
            axes.append(_Axis(positions.size(0)))
        elif _is_array(item):
            arrays |= _arrays_of(x, item, d)
            place = len(axes) if place is None else place
        else:
            columns[d] = _checked(x, item, d), []
        d += _width(item)
    if arrays and place is not None:
        arrays = _broadcast_and_checked(x, arrays)
        added = [_Axis(size) for size in basics.sizes_of(arrays[min(arrays)])]
        axes[place:place] = added
        for _, along in columns.values():
            along[:] = [k + len(added) * (k >= place) for k in along]
        columns |= {d: (at, [*range(place, place + len(added))]) for d, at in arrays.items()}

    indexed, spread = sorted(columns), [k for k, axis in enumerate(axes) if not axis.is_whole]
    sizes = [axes[k].size for k in spread]
    grids = [
        ops.broadcast_to(at, sizes, [spread.index(k) for k in along])
        for at, along in map(columns.__getitem__, indexed)
    ]
    indices = _index_vectors(grids) if grids else ops.broadcast_to(0, [*sizes, 0])
    windows = [k for k, axis in enumerate(axes) if axis.is_whole]
    spare = [1] * (values.ndim - len(axes))  # Values may have more dimensions in front, of size 1.
    updates = ops.broadcast_to(values, [*spare, *(axis.size for axis in axes)])
    if spare:
        updates = ops.reshape_to(updates, [axis.size for axis in axes])
    how = ops.Indexing(windows, indexed, indexed, len(spread))
    return ops.scatter(x, indices, updates, how, opcode)


_COMBINERS = {"add": ops.add, "multiply": ops.mul, "maximum": ops.max, "minimum": ops.min}


@building
def updated(x: Op, index: Any, values: Any, opcode: str | None) -> Op:
    parsed = _parsed(x, index)
    if opcode and basics.kind(basics.array(values).dtype) > basics.kind(x.dtype):
        raise TypeError(f"{x.shape} cannot hold its {opcode} with {basics.array(values).shape}")
    new = basics.array(values, x.dtype)
    if new.ndim or not (isinstance(index, Op) and _is_mask(index)):
        return _scatter(x, parsed, new, opcode)
    # A select makes no size depend on the mask, so vmap needs no loop for it.
    mask = with_new_axes(_fitted_mask(x, index, 0), range(index.ndim, x.ndim))
    return ops.select(mask, _COMBINERS[opcode](x, new) if opcode else new, x)

"""numpy's indexing, on actual sizes."""

import operator
from typing import Any

import numpy as np

from . import ops
from ._builder import as_op, building
from ._op import Op
from ._operators import with_new_axes
from ._shape import is_integer

_FARTHEST = 2**62  # Past the end of any dimension, and safe to negate.


def _normalized(item: Any) -> Any:
    """None, Ellipsis, a slice, an int, or an op of integers or of pred."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return int(item)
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


def _pick(x: Op, item: int | Op, d: int) -> Op:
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
    return ops.take(x, item, d)


def _element(x: Op, index: Any) -> Op:
    count, number = len(x.shape.elements), operator.index(index)
    if not -count <= number < count:
        raise IndexError(f"{x.shape} has no element {number}")
    return ops.get_tuple_element(x, number % count)


@building
def subscript(x: Op, index: Any) -> Op:
    if x.shape.type == "tuple":
        return _element(x, index)
    items = [_normalized(item) for item in (index if isinstance(index, tuple) else [index])]
    picks = [i for i, item in enumerate(items) if isinstance(item, int | Op)]
    arrays = [i for i in picks if isinstance(items[i], Op) and items[i].ndim]
    skipped = x.ndim - sum(map(_width, items))
    if skipped < 0 or sum(item is ... for item in items) > 1:
        raise IndexError(f"too many indices for {x.shape}")
    if len(arrays) > 1:
        raise IndexError("only one index can be an array; ops.gather takes several")

    d, picked = 0, range(0)
    for item in items:
        if item is ...:
            d += skipped
        elif item is None:
            x, d = with_new_axes(x, [d]), d + 1
        elif isinstance(item, slice):
            x, d = _slice(x, item, d), d + 1
        else:
            following = x.ndim - d - _width(item)
            x = ops.boolean_mask(x, item, d) if _is_mask(item) else _pick(x, item, d)
            picked, d = range(d, x.ndim - following) or picked, x.ndim - following
    # In numpy, an array's dimensions come first if a slice parts it from an integer.
    if arrays and picks[-1] - picks[0] >= len(picks):
        return ops.transpose(x, [*picked, *(d for d in range(x.ndim) if d not in picked)])
    return x

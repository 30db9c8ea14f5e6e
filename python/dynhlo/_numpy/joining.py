"""Joining, splitting, repeating and padding."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from .. import ops
from .._errors import InvalidError, UnsupportedError
from .._op import Op
from . import basics
from .basics import along, array, implements, places_in, with_new_axes
from .indexing import subscript_along


def _with_rank(x: Op, rank: int) -> Op:
    return with_new_axes(x, range(rank - x.ndim))


def _parts(arrays: Iterable[Any]) -> list[Op]:
    if not (parts := [array(x) for x in arrays]):
        raise InvalidError("there must be an array to join")
    return parts


@implements("concatenate")
def concatenate(arrays: Iterable[Any], axis: int | None = 0, *, dtype: Any = None) -> Op:
    parts = [array(x if axis is not None else basics.flat(x), dtype) for x in _parts(arrays)]
    return ops.concat_in_dim(basics.promoted(*parts), axis or 0)


@implements("stack")
def stack(arrays: Iterable[Any], axis: int = 0, *, dtype: Any = None) -> Op:
    parts = [with_new_axes(x, places_in(x.ndim + 1, axis)) for x in _parts(arrays)]
    return concatenate(parts, axis, dtype=dtype)


@implements("vstack")
def vstack(tup: Iterable[Any], *, dtype: Any = None) -> Op:
    return concatenate([_with_rank(x, 2) for x in _parts(tup)], dtype=dtype)


@implements("hstack")
def hstack(tup: Iterable[Any], *, dtype: Any = None) -> Op:
    parts = [_with_rank(x, 1) for x in _parts(tup)]
    return concatenate(parts, int(parts[0].ndim > 1), dtype=dtype)


@implements("column_stack")
def column_stack(tup: Iterable[Any]) -> Op:
    return concatenate([with_new_axes(x, range(x.ndim, 2)) for x in _parts(tup)], 1)


@implements("append")
def append(arr: Any, values: Any, axis: int | None = None) -> Op:
    return concatenate([arr, values], axis)


@implements("atleast_1d")
def atleast_1d(ary: Op) -> Op:
    return _with_rank(ary, 1)


@implements("atleast_2d")
def atleast_2d(ary: Op) -> Op:
    return _with_rank(ary, 2)


@implements("split")
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Op]:
    x, d = along(ary, axis)
    if isinstance(indices_or_sections, int | np.integer):
        count = int(indices_or_sections)
        if count < 1:
            raise InvalidError(f"an array cannot be split into {count} parts")
        sizes: list[Any] = basics.sizes_of(x)
        sizes[d : d + 1] = count, x.size(d) // count
        message = f"split: a size of {{0}} does not divide into {count} parts"
        x = basics.with_size_checked(x, d, 0, sizes[d + 1] * count, message)
        return [ops.take(ops.reshape_to(x, sizes), i, d) for i in range(count)]
    ends = pairwise([None, *indices_or_sections, None])
    return [subscript_along(x, slice(start, stop), d) for start, stop in ends]


@implements("tile")
def tile(A: Any, reps: Any) -> Op:
    counts = [basics.not_negative(n, "a count") for n in basics.as_sizes(reps)]
    x = _with_rank(array(A), len(counts))
    return ops.tile(x, [1] * (x.ndim - len(counts)) + counts)


@implements("repeat")
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Op:
    x, d = along(a, axis)
    counts = array(repeats)
    counts = counts if basics.kind(counts.dtype) else counts.astype("s32")
    return ops.repeat(x, counts, d, bound=basics.LAST_RESORT_BOUND)


def _pairs(given: Any, rank: int) -> Any:
    """A pair for each dimension, from one value, one pair, or those."""

    def numbered(value: Any) -> Any:
        if isinstance(value, list | tuple | np.ndarray):
            return [numbered(part) for part in value]
        values.append(value)
        return len(values) - 1

    values: list[Any] = []
    return [[values[i] for i in pair] for pair in np.broadcast_to(numbered(given), (rank, 2))]


@implements("pad")
def pad(array: Op, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Op:
    if mode != "constant":
        raise UnsupportedError(f"numpy.pad does not take the mode {mode!r} on ops")
    x, fillers = array, _pairs(constant_values, array.ndim)
    for d, widths in enumerate(_pairs(pad_width, x.ndim)):
        for end, width, filler in zip(("low", "high"), widths, fillers[d], strict=True):
            amounts = [
                basics.not_negative(width, "a width") if k == d else 0 for k in range(x.ndim)
            ]
            x = ops.pad_by(x, basics.array(filler, x.dtype), **{end: amounts})
    return x


@implements("diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Op:
    x, d = along(a, axis)
    if not basics.not_negative(n, "an order"):
        return x
    edge = [1 if k == d else x.size(k) for k in range(x.ndim)]
    parts = [array(part) for part in (prepend, x, append) if part is not None]
    x = concatenate([part if part.ndim else ops.broadcast_to(part, edge) for part in parts], d)
    for _ in range(n):
        later, earlier = subscript_along(x, slice(1, None), d), subscript_along(x, slice(-1), d)
        x = later - earlier if basics.kind(x.dtype) else later != earlier
    return x

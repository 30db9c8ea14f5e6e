"""Selecting, sorting, searching, counting and sets."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .. import ops
from .._errors import InvalidError, UnsupportedError
from .._op import Axes, Op
from . import basics, joining, reductions, shapes
from .basics import along, array, flat, implements, is_nan, kind, of_rank, promoted, truth
from .indexing import coordinates, positions_along, subscript, subscript_along


@implements("where")
def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise InvalidError("where takes both of x and y, or neither")
    return nonzero(condition) if x is None else ops.select(truth(condition), *promoted(x, y))


@implements("select")
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Op:
    *choices, result = promoted(*choicelist, default)
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = ops.select(array(condition), choice, result)
    return result


@implements("nonzero")
def nonzero(a: Any) -> tuple[Op, ...]:
    if not (mask := truth(a)).ndim:
        raise InvalidError("nonzero takes no scalar")
    return tuple(column.astype("s64") for column in coordinates(mask))


@implements("flatnonzero")
def flatnonzero(a: Op) -> Op:
    return nonzero(flat(a))[0]


@implements("argwhere")
def argwhere(a: Op) -> Op:
    return ops.nonzero(a).astype("s64")


@implements("take")
def take(a: Any, indices: Any, axis: int | None = None) -> Op:
    x, d = along(a, axis)
    positions = array(indices, "s64" if isinstance(indices, list) and not indices else None)
    return subscript_along(x, positions if kind(positions.dtype) else positions.astype("s32"), d)


@implements("take_along_axis")
def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Op:
    x, d = along(arr, axis)
    if kind((positions := of_rank(indices, x.ndim, "indices")).dtype) != 1:
        raise IndexError(f"indices must be integers, not {positions.shape}")
    index = [
        positions if k == d else basics.with_new_axes(positions_along(x, k), range(1, x.ndim - k))
        for k in range(x.ndim)
    ]
    return subscript(x, tuple(index))


@implements("compress")
def compress(condition: Any, a: Any, axis: int | None = None) -> Op:
    return take(a, nonzero(of_rank(condition, 1, "a condition"))[0], axis)


@implements("extract")
def extract(condition: Any, arr: Any) -> Op:
    return compress(flat(array(condition)), arr)


@implements("delete")
def delete(arr: Any, obj: Any, axis: int | None = None) -> Op:
    x, d = along(arr, axis)
    kept = ops.broadcast_to(True, [x.size(d)]).at[obj].set(False)
    return ops.boolean_mask(x, kept, d)


@implements("sort")
def sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Op:
    x, d = along(a, axis)
    if basics.kind(x.dtype) == 3 or (basics.kind(x.dtype) == 2 and x.dtype.itemsize == 1):
        return take_along_axis(x, ops.argsort(x, d), d)
    # HLO's order of floats starts with the NaNs that have a sign.
    return ops.sort(ops.select(is_nan(x), math.nan, x) if basics.kind(x.dtype) == 2 else x, d)


@implements("argsort")
def argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Op:
    return ops.argsort(*along(a, axis)).astype("s64")


@implements("lexsort")
def lexsort(keys: Iterable[Any], axis: int = -1) -> Op:
    first, *others = map(array, keys)
    order = argsort(first, axis)
    for key in others:
        for d in range(first.ndim):
            size = first.size(d)
            key = basics.with_size_checked(key, d, size, size, "lexsort: keys of sizes {0} and {1}")
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order


@implements("searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Op:
    if side not in ("left", "right"):
        raise InvalidError(f"side is 'left' or 'right', not {side!r}")
    ordered = of_rank(a if sorter is None else take(a, sorter), 1, "a sorted array")
    return ops.searchsorted(*promoted(ordered, array(v)), right=side == "right").astype("s64")


@implements("digitize")
def digitize(x: Any, bins: Any, right: bool = False) -> Op:
    edges, side = of_rank(bins, 1, "bins"), "left" if right else "right"
    falls, rises = (reductions.reduce(f(edges[1:], edges[:-1]), "or", 0) for f in (ops.lt, ops.gt))
    turns = ops.check_range((falls & rises).astype("s64"), 0, 0, "digitize: bins are not monotonic")
    found = searchsorted(ops.select(falls, edges[::-1], edges), x, side) + turns
    return ops.select(falls, edges.size(0) - found, found)


@implements("bincount")
def bincount(x: Any, weights: Any = None, minlength: Any = 0) -> Op:
    ids = of_rank(x, 1, "what is counted")
    if kind(ids.dtype) > 1:
        raise TypeError(f"bincount counts integers, not {ids.shape}")
    message = "bincount: {0} is not from {1} to {2}"
    ids = ops.check_range(ids.astype("s64"), 0, basics.LAST_RESORT_BOUND - 1, message)
    least = array(basics.not_negative(minlength, "minlength"), "s64")
    count = ops.max(ops.reduce(ids, -1, "maximum", [0]) + 1, least)
    terms = ops.broadcast_like(1, ids) if weights is None else array(weights, "f64")
    return ops.segment_reduce(of_rank(terms, 1, "weights"), ids, count)


def _starts_of_runs(ordered: Op, equal_nan: bool) -> Op:
    positions = ops.iota_to([ordered.size(0)])
    before = ops.take(ordered, positions - 1)
    differs = (ordered != before) & ~is_nan(before) if equal_nan else ordered != before
    return ops.or_(differs, positions == 0)


@implements("unique")
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    x = array(ar)
    if axis is not None and x.ndim != 1:
        raise UnsupportedError("numpy.unique does not take `axis` on ops")
    line, _ = along(x, axis)
    order = ops.argsort(line) if return_index or return_inverse else None
    ordered = sort(line) if order is None else ops.take(line, order)
    leads = _starts_of_runs(ordered, equal_nan)
    [starts] = coordinates(leads)
    runs = ops.cumsum(leads).astype("s64") - 1
    results = [ops.take(ordered, starts)]
    if order is not None and return_index:
        results.append(ops.take(order, starts).astype("s64"))
    if order is not None and return_inverse:
        inverse = ops.segment_reduce(runs, order, line.size(0))
        results.append(inverse if x.ndim == 1 else ops.reshape_to(inverse, basics.sizes_of(x)))
    if return_counts:
        results.append(ops.segment_reduce(ops.broadcast_like(1, runs), runs, starts.size(0)))
    return tuple(results) if len(results) > 1 else results[0]


@implements("isin")
def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Op:
    x, members = promoted(array(element), flat(array(test_elements)))
    members = sort(members)
    place = ops.searchsorted(members, x)
    found: Op = (place < members.size(0)) & (ops.take(members, place) == x)
    return ~found if invert else found


@implements("union1d")
def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(joining.concatenate([ar1, ar2], None))


@implements("intersect1d")
def intersect1d(ar1: Any, ar2: Any) -> Op:
    x, y = promoted(array(ar1), array(ar2))
    return ops.boolean_mask(distinct := unique(x), isin(distinct, y))


@implements("setdiff1d")
def setdiff1d(ar1: Any, ar2: Any) -> Op:
    return ops.boolean_mask(distinct := unique(ar1), isin(distinct, ar2, invert=True))


@implements("median")
def median(a: Op, axis: Axes = None, *, keepdims: bool = False) -> Op:
    reduced = basics.places_in(a.ndim, axis)
    x = shapes.moveaxis(basics.inexact(a), reduced, range(len(reduced)))
    x = sort(ops.collapse(x, 0, len(reduced)) if reduced else x[None], 0)
    n = x.size(0)
    low, high, last = (
        basics.at_least_single(ops.take(x, i)) for i in ((n - 1) // 2, n // 2, n - 1)
    )
    middle = ops.select(n % 2 == 1, high, (low + high) / 2)
    result = ops.select(is_nan(last) | (n == 0), math.nan, middle).astype(x.dtype)
    return basics.with_new_axes(result, reduced if keepdims else [])

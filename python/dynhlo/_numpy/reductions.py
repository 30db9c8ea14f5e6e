"""Reductions, statistics and running totals."""

import math
from typing import Any

import numpy as np

from .. import ops
from .._builder import building
from .._errors import InvalidError, UnsupportedError
from .._op import Axes, Op
from . import basics, ufuncs
from .basics import array, implements, is_nan, kind, places_in, truth, with_new_axes

OPCODES: dict[np.ufunc, str] = {
    np.add: "add",
    np.multiply: "multiply",
    np.maximum: "maximum",
    np.minimum: "minimum",
    np.logical_and: "and",
    np.logical_or: "or",
    np.logical_xor: "xor",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
}


@building
def reduce(x: Op, opcode: str, axis: Axes, keepdims: bool = False) -> Op:
    """In the type of x, and from the opcode's identity."""
    dimensions = places_in(x.ndim, axis)
    return with_new_axes(ops.reduce_by(x, opcode, dimensions), dimensions if keepdims else [])


def _identity(opcode: str, x: Op) -> Op:
    return ops.reduce_by(np.zeros(0, x.dtype), opcode, [0])


def _operand(ufunc: np.ufunc, value: Any, dtype: Any, method: str) -> Op:
    """In the type that numpy reduces it in."""
    if ufunc not in OPCODES:
        raise UnsupportedError(f"the ufunc {ufunc.__name__}.{method} is not supported on ops")
    x = array(value)
    dtype = ufunc.reduce(np.zeros(1, x.dtype)).dtype if dtype is None else basics.numpy_type(dtype)
    return x.astype(dtype) if kind(dtype) else truth(x)


def _kept(x: Op, where: Any) -> Op:
    return ops.broadcast_like(array(where), x)


def ufunc_reduce(
    ufunc: np.ufunc,
    a: Any,
    axis: Axes = 0,
    dtype: Any = None,
    *,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Op:
    x, opcode = _operand(ufunc, a, dtype, "reduce"), OPCODES[ufunc]
    if ufunc.identity is None and initial is None:
        if where is not True:
            raise InvalidError(f"a {opcode} needs `initial` if it has `where`")
        x = basics.not_empty(x, places_in(x.ndim, axis), f"a {opcode}")
    if where is not True:
        x = ops.select(_kept(x, where), x, _identity(opcode, x))
    result = reduce(x, opcode, axis, keepdims)
    return result if initial is None else ufuncs.apply(ufunc, result, array(initial, x.dtype))


def ufunc_accumulate(ufunc: np.ufunc, a: Any, axis: int | None = 0, dtype: Any = None) -> Op:
    x, d = basics.along(_operand(ufunc, a, dtype, "accumulate"), axis)
    if ufunc is np.add and kind(x.dtype):
        return ops.cumsum(x, d).astype(x.dtype)
    window = [max(bound, 1) if k == d else 1 for k, bound in enumerate(x.shape.dims)]
    opcode, padding = OPCODES[ufunc], [(n - 1, 0) for n in window]
    return ops.reduce_window(x, _identity(opcode, x), opcode, window, padding=padding)


def _reduction(ufunc: np.ufunc, *names: str) -> Any:
    @implements(*names)
    def function(
        a: Any,
        axis: Axes = None,
        dtype: Any = None,
        *,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Op:
        return ufunc_reduce(ufunc, a, axis, dtype, keepdims=keepdims, initial=initial, where=where)

    return function


sum_ = _reduction(np.add, "sum")
max_ = _reduction(np.maximum, "max", "amax")
min_ = _reduction(np.minimum, "min", "amin")
_reduction(np.multiply, "prod")
_reduction(np.logical_and, "all")
_reduction(np.logical_or, "any")


@implements("cumsum")
def cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Op:
    return ufunc_accumulate(np.add, a, axis, dtype)


@implements("cumprod")
def cumprod(a: Any, axis: int | None = None, dtype: Any = None) -> Op:
    return ufunc_accumulate(np.multiply, a, axis, dtype)


@implements("ptp")
def ptp(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    return max_(a, axis, keepdims=keepdims) - min_(a, axis, keepdims=keepdims)


@implements("count_nonzero")
def count_nonzero(a: Any, axis: Axes = None, *, keepdims: bool = False) -> Op:
    return reduce(truth(a).astype("s64"), "add", axis, keepdims)


@implements("allclose")
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Op:
    return reduce(ufuncs.isclose(a, b, rtol, atol, equal_nan), "and", None)


@implements("array_equal")
def array_equal(a1: Any, a2: Any) -> Op:
    x, y = array(a1), array(a2)
    if x.ndim != y.ndim:
        return array(False)
    same_sizes = reduce(ops.shape_vector(x) == ops.shape_vector(y), "and", None)
    return same_sizes & reduce(ops.tie(x, y) == ops.tie(y, x), "and", None)


def _position_of_best(find: Any, name: str) -> None:
    @implements(name)
    def function(a: Op, axis: int | None = None, *, keepdims: bool = False) -> Op:
        x, d = basics.along(a, axis)
        found = find(basics.not_empty(x, [d], name), d, dtype="s64")
        return with_new_axes(found, places_in(a.ndim, axis) if keepdims else [])


_position_of_best(ops.arg_max, "argmax")
_position_of_best(ops.arg_min, "argmin")


def _count(x: Op, axis: Axes, keepdims: bool, where: Any) -> Any:
    if where is not True:
        return count_nonzero(_kept(x, where), axis, keepdims=keepdims)
    return array(basics.element_count(x, axis))


def _quotient(x: Op, axis: Axes, keepdims: bool, where: Any, ddof: Any = 0) -> Op:
    count = _count(x, axis, keepdims, where)
    divisor = ops.max(count - ddof, 0) if ddof else count
    return ufunc_reduce(np.add, x, axis, keepdims=keepdims, where=where) / divisor.astype(x.dtype)


@implements("mean")
def mean(
    a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Op:
    x = array(a, dtype)
    wide = basics.at_least_single(basics.inexact(x))  # A count would overflow in f16.
    result = _quotient(wide, axis, keepdims, where)
    return result if dtype is None and kind(x.dtype) < 2 else result.astype(x.dtype)


def _squared_magnitude(x: Op) -> Op:
    return ufuncs.real(x * ops.conj(x))


@implements("var")
def var(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
) -> Op:
    x = basics.inexact(array(a, dtype))
    wide = basics.at_least_single(x)
    squares = _squared_magnitude(wide - _quotient(wide, axis, True, where))
    return _quotient(squares, axis, keepdims, where, ddof).astype(ufuncs.real(x).dtype)


@implements("std")
def std(
    a: Any,
    axis: Axes = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
) -> Op:
    return ops.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where))


@implements("nansum")
def nansum(a: Op, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return sum_(a, axis, dtype, keepdims=keepdims, where=~is_nan(a))


@implements("nanmean")
def nanmean(a: Op, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Op:
    return mean(a, axis, dtype, keepdims=keepdims, where=~is_nan(a))


def _extreme_of_numbers(opcode: str, name: str) -> None:
    @implements(name)
    def function(a: Op, axis: Axes = None, *, keepdims: bool = False) -> Op:
        x = basics.not_empty(a, places_in(a.ndim, axis), name)
        found = reduce(ops.select(is_nan(x), _identity(opcode, x), x), opcode, axis, keepdims)
        if kind(x.dtype) < 2:
            return found
        return ops.select(reduce(is_nan(x), "and", axis, keepdims), math.nan, found)


_extreme_of_numbers("maximum", "nanmax")
_extreme_of_numbers("minimum", "nanmin")


@implements("linalg.norm")
def norm(x: Op, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> Op:
    x, rank = basics.inexact(x), len(places_in(x.ndim, axis))
    if ord is None or (ord, rank) in ((2, 1), ("fro", 2)):
        return ops.sqrt(reduce(_squared_magnitude(x), "add", axis, keepdims))
    if rank != 1 or isinstance(ord, str):
        raise UnsupportedError(f"numpy.linalg.norm of order {ord!r} over {rank} axes, on ops")
    size = abs(x)
    if math.isinf(ord):
        ufunc, initial = (np.maximum, 0) if ord > 0 else (np.minimum, None)
        return ufunc_reduce(ufunc, size, axis, keepdims=keepdims, initial=initial)
    if ord in (0, 1):
        return reduce(size if ord else (x != 0).astype(size.dtype), "add", axis, keepdims)
    return ops.pow(reduce(ops.pow(size, ord), "add", axis, keepdims), 1 / ord)

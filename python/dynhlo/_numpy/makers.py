"""New arrays. Those that take no array come here when they are given `like=op`."""

from typing import Any

from .. import ops
from .._op import Op
from . import basics
from .basics import array, implements
from .shapes import broadcast_to, distance_above_diagonal


@implements("full")
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Op:
    return broadcast_to(array(fill_value, dtype), shape)


@implements("zeros", "empty")
def zeros(shape: Any, dtype: Any = None) -> Op:
    return full(shape, 0.0, dtype)


@implements("ones")
def ones(shape: Any, dtype: Any = None) -> Op:
    return full(shape, 1.0, dtype)


@implements("full_like")
def full_like(a: Op, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> Op:
    value = array(fill_value, a.dtype if dtype is None else dtype)
    return ops.broadcast_like(value, a) if shape is None else broadcast_to(value, shape)


@implements("zeros_like", "empty_like")
def zeros_like(a: Op, dtype: Any = None, *, shape: Any = None) -> Op:
    return full_like(a, 0, dtype, shape=shape)


@implements("ones_like")
def ones_like(a: Op, dtype: Any = None, *, shape: Any = None) -> Op:
    return full_like(a, 1, dtype, shape=shape)


@implements("copy")
def copy(a: Op, order: str = "K") -> Op:
    return a


@implements("array", "asarray")
def asarray(a: Any, dtype: Any = None) -> Op:
    return array(a, dtype)


@implements("astype")
def astype(x: Op, dtype: Any) -> Op:
    return x.astype(dtype)


@implements("arange")
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Op:
    given = basics.promoted(*((0, start) if stop is None else (start, stop)), step)
    wide = "f64" if basics.kind(given[0].dtype) > 1 else "s64"
    return array(ops.range(*(x.astype(wide) for x in given)), dtype)


@implements("eye")
def eye(N: Any, M: Any = None, k: int = 0, dtype: Any = float) -> Op:
    rows, columns = (basics.not_negative(n, "a size") for n in (N, N if M is None else M))
    return array(distance_above_diagonal(rows, columns) == k, dtype)

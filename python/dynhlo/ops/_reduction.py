"""Reductions, windows and sorting. Several inputs give a tuple.

A reducer is an opcode such as "add", or a function of two scalars for each input: first all the
accumulated ones, and then all the new ones.
"""

from ctypes import c_int32
from typing import Any

from numpy.typing import DTypeLike

from .._builder import alike, as_op, building, current, emit
from .._native import integers
from .._nested import Function, computation, reducer
from .._op import Op, Operand
from .._shape import TYPE_CODES, Shape, type_code
from ._arguments import Ints, Operands, Padding, axes, axis, each_like, several, window

__all__ = [
    "arg_max", "arg_min", "cumsum", "map", "reduce", "reduce_by", "reduce_window", "scan",
    "select_and_scatter", "sort", "top_k",
]  # fmt: skip


@building
def map(function: Function, *operands: Operand) -> Op:
    """Applies a function of scalars to each element."""
    arrays = several(operands)
    mapped = computation(function, [Shape(x.shape.type) for x in arrays], "mapped")
    return emit("map", arrays, len(arrays), mapped)


@building
def reduce(inputs: Operands, initial: Any, function: Function | str, dimensions: Ints) -> Op:
    """Reduces dimensions away, starting from a scalar per input."""
    arrays = several(inputs)
    starts, combine = each_like(initial, arrays, "initial"), reducer(function, arrays)
    return emit("reduce", arrays, starts, len(arrays), combine, *axes(arrays[0], dimensions))


@building
def reduce_by(x: Operand, opcode: str, dimensions: Ints) -> Op:
    """Reduces by "add", "multiply", "maximum", "minimum", "and", "or" or "xor"."""
    x = as_op(x)
    return emit("reduce_by", x, opcode, *axes(x, dimensions))


@building
def arg_max(x: Operand, dimension: int = -1, *, dtype: DTypeLike = "s32") -> Op:
    """The position of the first greatest element or NaN along a dimension; 0 if it is empty."""
    x = as_op(x)
    return emit("arg_max", x, type_code(dtype), axis(x, dimension))


@building
def arg_min(x: Operand, dimension: int = -1, *, dtype: DTypeLike = "s32") -> Op:
    """The position of the first least element or NaN along a dimension; 0 if it is empty."""
    x = as_op(x)
    return emit("arg_min", x, type_code(dtype), axis(x, dimension))


@building
def cumsum(x: Operand, dimension: int = -1, *, reverse: bool = False) -> Op:
    """Running sums along a dimension, from its start, or from its actual end if `reverse`.

    Masks and narrow integers widen to 32 bits.
    """
    x = as_op(x)._widened()
    return emit("cumsum", x, axis(x, dimension), reverse)


@building
def reduce_window(
    inputs: Operands,
    initial: Any,
    function: Function | str,
    sizes: Ints,
    strides: Ints | None = None,
    padding: Padding = None,
    *,
    base_dilations: Ints | None = None,
    window_dilations: Ints | None = None,
) -> Op:
    """Reduces each window. `padding` is "same", "valid", or a (low, high) pair per dimension."""
    arrays = several(inputs)
    starts, combine = each_like(initial, arrays, "initial"), reducer(function, arrays)
    sliding = window(
        len(sizes),
        padding,
        sizes=sizes,
        strides=strides,
        base_dilations=base_dilations,
        window_dilations=window_dilations,
    )
    return emit("reduce_window", arrays, starts, len(arrays), combine, sliding)


@building
def select_and_scatter(
    x: Operand,
    source: Operand,
    initial: Operand,
    select: Function,
    scatter: Function | str,
    sizes: Ints,
    strides: Ints | None = None,
    padding: Padding = None,
) -> Op:
    """Selects an element of x in each window, and scatters that window's `source` to its place."""
    x, source, initial = alike(x, source, initial)
    sliding = window(len(sizes), padding, sizes=sizes, strides=strides)
    choose, combine = reducer(select, [x]), reducer(scatter, [source])
    return emit("select_and_scatter", x, choose, sliding, source, initial, combine)


@building
def sort(
    operands: Operands,
    dimension: int = -1,
    *,
    descending: bool = False,
    comparator: Function | None = None,
    stable: bool = True,
) -> Op:
    """Sorts operands together: by the first, or by a comparator of two scalars of each in turn."""
    arrays = several(operands)
    if comparator is None:
        types = integers([TYPE_CODES[x.shape.type] for x in arrays], c_int32)
        order = current()._call("comparator", types, len(types), descending)
    elif descending:
        raise TypeError("sort takes `descending` or `comparator`, not both")
    else:
        scalars = [Shape(x.shape.type) for x in arrays for _ in (0, 1)]
        order = computation(comparator, scalars, "comparator")
    return emit("sort", arrays, len(arrays), order, axis(arrays[0], dimension), stable)


@building
def top_k(x: Operand, k: int, *, largest: bool = True) -> Op:
    """The k largest or smallest values along the last dimension, and their positions."""
    return emit("top_k", as_op(x), k, largest)


def _without(shape: Shape, dimension: int) -> Shape:
    dynamic = tuple(d - (d > dimension) for d in shape.dynamic if d != dimension)
    return Shape(shape.type, shape.dims[:dimension] + shape.dims[dimension + 1 :], dynamic)


@building
def scan(
    body: Function,
    inputs: Operands,
    carries: Operands,
    dimension: int = 0,
    *,
    reverse: bool = False,
) -> Op:
    """Runs `body(*slices, *carries)` on each slice along a dimension.

    The body and the op both give their outputs, and then the carried values.
    """
    arrays, carried = several(inputs), several(carries)
    d = axis(arrays[0], dimension)
    shapes = [_without(x.shape, d) for x in arrays] + [x.shape for x in carried]
    step = computation(body, shapes, "scan_body")
    return emit("scan", arrays + carried, len(shapes), len(carried), step, d, reverse)

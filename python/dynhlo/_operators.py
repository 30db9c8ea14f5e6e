"""What Op's operators and methods mean, where HLO's ops differ from numpy's."""

from collections.abc import Sequence
from typing import Any

from . import ops
from ._builder import alike, building
from ._errors import InvalidError
from ._inspect import dimension_of
from ._op import Axes, Op, Operand
from ._shape import is_integer


@building
def true_divide(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    if is_integer(x.shape.type):
        raise InvalidError(f"/ takes floats, not {x.shape.type}; use //, or astype first")
    return ops.div(x, y)


def _truncated_remainder(x: Op, y: Op) -> tuple[Op, Op]:
    """HLO's remainder, and where its sign is not that of y, as Python's is."""
    rest = ops.rem(x, y)
    return rest, ops.and_(ops.ne(rest, 0), ops.ne(rest < 0, y < 0))


def _never_negative(*values: Op) -> bool:
    """Spares sizes the correction of signs, which would loosen their bounds."""
    return all(
        x.shape.type[0] == "u" or (x.shape.type[0] == "s" and not x.ndim and x.lower_bound() >= 0)
        for x in values
    )


@building
def floor_divide(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    if _never_negative(x, y):
        return ops.div(x, y)
    rest, differs = _truncated_remainder(x, y)
    if is_integer(x.shape.type):
        return ops.div(x, y) - differs.astype(x.dtype)
    return ops.select(y == 0, x / y, ops.round((x - rest) / y) - differs.astype(x.dtype))


@building
def modulo(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    if _never_negative(x, y):
        return ops.rem(x, y)
    rest, differs = _truncated_remainder(x, y)
    return ops.select(differs, rest + y, rest)


@building
def shift_right(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    return (ops.shift_right_logical if x.shape.type[0] == "u" else ops.shift_right_arithmetic)(x, y)


def _repeated_to(x: Op, other: Op, d: int) -> Op:
    """x, with the other's size in a dimension in which its own turns out to be 1."""
    least, most = x.size_range(d)
    own, wanted = x.size(d), other.size(d)
    excess = own - wanted
    are_equal = excess.lower_bound() == excess.upper_bound() == 0
    if are_equal or not least <= 1 <= most or other.size_range(d) == (1, 1):
        return x
    sizes = [x.size(k) for k in range(x.ndim)]
    sizes[d] = ops.select(own == 1, wanted, own)
    return ops.broadcast_to(x, sizes)


@building
def matmul(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    if y.ndim <= 2:
        return ops.dot_general(x, y, ([-1], [0]))
    if x.ndim == 1:
        return ops.dot_general(x, y, ([0], [-2]))
    if x.ndim == 2:
        return ops.transpose(ops.dot_general(x, y, ([1], [-2])), [*range(1, y.ndim - 1), 0, -1])
    x, y = with_new_axes(x, range(y.ndim - x.ndim)), with_new_axes(y, range(x.ndim - y.ndim))
    for d in range(x.ndim - 2):
        x, y = _repeated_to(x, y, d), _repeated_to(y, x, d)
    return ops.dot_general(x, y, ([-1], [-2]), (range(x.ndim - 2), range(x.ndim - 2)))


def reshape(x: Op, sizes: Sequence[Any]) -> Op:
    if len(sizes) == 1 and isinstance(sizes[0], Sequence):
        sizes = sizes[0]
    elif len(sizes) == 1 and isinstance(sizes[0], Op) and sizes[0].ndim:
        return ops.reshape_to(x, sizes[0])
    is_static = not x.shape.dynamic and not any(isinstance(size, Op) for size in sizes)
    return ops.reshape(x, sizes) if is_static else ops.reshape_to(x, sizes)


def with_new_axes(x: Op, places: Sequence[int]) -> Op:
    """x with dimensions of size 1 at these places of the result."""
    if not places:
        return x
    # A broadcast would make filler, which adapts to a size of 0. A plain reshape cannot tell a new
    # dimension from a `<=1`, and knows no sizes in an array that is empty at its bounds.
    is_plain = all(x.shape.dims) and all(x.shape.dims[d] > 1 for d in x.shape.dynamic)
    sizes: list[Any] = [n if is_plain else x.size(d) for d, n in enumerate(x.shape.dims)]
    for place in sorted(places):
        sizes.insert(place, 1)
    return (ops.reshape if is_plain else ops.reshape_to)(x, sizes)


def _dimensions(x: Op, axis: Axes) -> list[int]:
    listed = range(x.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
    return [dimension_of(x.shape, d) for d in listed]


def reduce(x: Op, opcode: str, axis: Axes, keepdims: bool) -> Op:
    dimensions = _dimensions(x, axis)
    return with_new_axes(ops.reduce_by(x, opcode, dimensions), dimensions if keepdims else [])


def mean(x: Op, axis: Axes, keepdims: bool) -> Op:
    if is_integer(x.shape.type) or x.shape.type == "pred":
        raise InvalidError(f"mean takes floats, not {x.shape.type}; use astype first")
    wide = x.astype("f32") if x.dtype.itemsize < 4 else x  # A count would overflow in f16.
    total = reduce(wide, "add", axis, keepdims)
    for d in _dimensions(x, axis):
        total = total / x.size(d).astype(wide.dtype)
    return total.astype(x.dtype)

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


@building
def matmul(x: Operand, y: Operand) -> Op:
    x, y = alike(x, y)
    if y.ndim <= 2:
        return ops.dot_general(x, y, ([-1], [0]))
    if x.ndim == 1:
        return ops.dot_general(x, y, ([0], [-2]))
    if x.ndim == 2:
        return ops.transpose(ops.dot_general(x, y, ([1], [-2])), [*range(1, y.ndim - 1), 0, -1])
    if x.ndim != y.ndim:
        raise InvalidError(f"{x.shape} @ {y.shape} has unequal batch dimensions; broadcast first")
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
    kept = [d for d in range(x.ndim + len(places)) if d not in places]
    sizes = dict(zip(kept, x.shape.dims, strict=True))
    dims = [sizes.get(d, 1) for d in range(x.ndim + len(places))]
    return ops.broadcast_in_dim(x, dims, kept) if places else x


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

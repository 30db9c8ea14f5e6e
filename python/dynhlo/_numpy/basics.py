"""What numpy's functions share: their table, types, axes and checks."""

import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from .. import ops
from .._builder import as_op, ops_in
from .._errors import InvalidError
from .._inspect import dimension_of
from .._op import Axes, Op
from .._shape import DType, dtype_of, type_name

F = TypeVar("F", bound=Callable[..., Any])
FUNCTIONS: dict[object, Callable[..., Any]] = {}
LAST_RESORT_BOUND = 2**30  # For a size that comes from unbounded data, as in the StableHLO reader.
_LARGEST_SIZE = 2**31 - 1


def implements(*names: str) -> Callable[[F], F]:
    """Enters a function under those of numpy's names that this release of numpy has."""

    def enter(function: F) -> F:
        for name in names:
            if hasattr(np, name.partition(".")[0]):
                FUNCTIONS[attrgetter(name)(np)] = function
        return function

    return enter


def array(value: Any, dtype: Any = None) -> Op:
    """What `np.asarray` would give, also of lists that hold ops."""
    if isinstance(value, list | tuple) and any(True for _ in ops_in(value)):
        value = ops.concat_in_dim([with_new_axes(x, [0]) for x in promoted(*value)])
    if isinstance(value, Op):
        return value if dtype is None else value.astype(dtype)
    if inspect.ismethod(value) and value.__func__ is Op.size:
        raise TypeError("an op's `size` is a method; np.size(x) counts its elements")
    elements = np.asarray(value, None if dtype is None else numpy_type(dtype))
    if elements.dtype.kind in "OSU":
        raise TypeError(f"expected an op, an array or a number of up to 64 bits, not {value!r:.80}")
    return as_op(elements)


def numpy_type(dtype: Any) -> DType:
    """Takes HLO's names too."""
    return dtype_of(type_name(dtype))


def is_number(value: object) -> bool:
    """Whether it takes the type of the arrays beside it, as Python's numbers do."""
    return isinstance(value, int | float | complex) and not isinstance(value, bool)


def kind(dtype: DType) -> int:
    """0 for bool, 1 for integers, 2 for floats and 3 for complex numbers, ml_dtypes' included."""
    return {"p": 0, "s": 1, "u": 1, "f": 2, "b": 2, "c": 3}[type_name(dtype)[0]]


def common_type(values: Sequence[Any]) -> DType:
    """Of ops and Python's numbers."""
    typed = [x.dtype for x in values if not is_number(x)]
    numbers = [np.dtype(python_type(x)) for x in values if is_number(x)]
    if not typed:
        return np.result_type(*numbers)
    found: DType = np.result_type(*typed)
    for number in numbers:
        if kind(number) > kind(found):
            found = np.result_type(found, np.complex64 if kind(found) == 2 else number)
    return found


def python_type(number: object) -> type:
    return next(each for each in (int, float, complex) if isinstance(number, each))


def converted(value: Any, dtype: DType) -> Op:
    """Refuses a Python integer that an integer type cannot hold."""
    if isinstance(value, Op):
        return value.astype(dtype)
    return as_op(value if kind(dtype) else bool(value), type_name(dtype))


def is_weak(value: Any) -> bool:
    return is_number(value) or value._is_weak


def operands(values: Iterable[Any]) -> list[Any]:
    """Ops and Python's numbers. A size takes the type of floats, but is never narrowed to wrap."""
    given = [x if is_number(x) else array(x) for x in values]
    typed = [x for x in given if not is_weak(x)]
    if not typed or kind(dtype := common_type(typed)) < 2:
        return given
    return [
        x.astype(dtype) if isinstance(x, Op) and x._is_weak and kind(x.dtype) < 3 else x
        for x in given
    ]


def promoted(*values: Any) -> list[Op]:
    given = operands(values)
    dtype = common_type(given)
    return [converted(x, dtype) for x in given]


def inexact(x: Op) -> Op:
    """Integers become float64, as they do for a mean."""
    return x if kind(x.dtype) > 1 else x.astype("f64")


def at_least_single(x: Op) -> Op:
    """Of floats."""
    return x.astype("f32") if x.dtype.itemsize < 4 else x


def truth(value: Any) -> Op:
    x = array(value)
    return ops.ne(x, 0) if kind(x.dtype) else x


def is_nan(x: Op) -> Op:
    return ops.ne(x, x)


def sizes_of(x: Op) -> list[Op]:
    return [x.size(d) for d in range(x.ndim)]


def as_sizes(shape: Any) -> list[Any]:
    """One size, or a sequence or vector of them. Negative ones are left to the caller."""
    is_one = not shape.ndim if isinstance(shape, Op) else not isinstance(shape, Iterable)
    return [shape] if is_one else [n if isinstance(n, Op) else n.__index__() for n in shape]


def not_negative(size: Any, what: str) -> Any:
    if isinstance(size, Op):
        return ops.check_range(size, 0, _LARGEST_SIZE, f"{what} is {{0}}, not from {{1}} to {{2}}")
    if size < 0:
        raise InvalidError(f"{what} cannot be negative, but is {size}")
    return size.__index__()


def places_in(rank: int, axis: Axes) -> list[int]:
    """Distinct axes of an array of that rank, counted from its first. None is all of them."""
    listed = range(rank) if axis is None else axis if isinstance(axis, Iterable) else [axis]
    found = [d % rank for d in listed if -rank <= d < rank]
    if len(set(found)) < len(listed):
        raise InvalidError(f"an array of rank {rank} has no dimension {axis}, or it is repeated")
    return found


def element_count(x: Op, axis: Axes) -> Any:
    """An int, or an s64 scalar."""
    sizes = [x.shape[d] for d in places_in(x.ndim, axis)]
    wide: list[Any] = [n.astype("s64") if isinstance(n, Op) else n for n in sizes]
    count: Any = math.prod(wide)
    if isinstance(count, Op):
        count._is_weak = True
    return count


def flat(x: Op) -> Op:
    return ops.collapse(x, 0, x.ndim) if x.ndim else ops.reshape(x, [1])


def along(value: Any, axis: int | None) -> tuple[Op, int]:
    """An array and one of its axes. None stands for the only axis of the flattened array."""
    x = array(value)
    return (flat(x), 0) if axis is None else (x, dimension_of(x.shape, axis))


def of_rank(value: Any, rank: int, what: str) -> Op:
    x = array(value)
    if x.ndim != rank:
        raise InvalidError(f"{what} must have rank {rank}, but is {x.shape}")
    return x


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


def broadcast(arrays: Sequence[Op]) -> list[Op]:
    if len(arrays) < 2:
        return list(arrays)
    like = reduce(ops.or_, (ops.zeros_like(x.astype("pred")) for x in arrays))
    return [ops.broadcast_like(x, like) for x in arrays]


def with_size_checked(x: Op, d: int, least: int | Op, most: int | Op, message: str) -> Op:
    """x, made to depend on the check, which a builder would drop if nothing did."""
    size = x.size(d)
    checked = ops.check_range(size, least, most, message)
    return x if checked._pointer == size._pointer else ops.set_dimension_size(x, checked, d)


def not_empty(x: Op, dimensions: Sequence[int], what: str) -> Op:
    for d in dimensions:
        if not x.size_range(d)[0]:
            message = f"{what} needs an element, but dimension {d} is empty"
            x = with_size_checked(x, d, 1, _LARGEST_SIZE, message)
    return x


def repeated_if_one(x: Op, d: int, other: Op, other_d: int) -> Op:
    """x, with the other's size in a dimension in which its own turns out to be 1."""
    least, most = x.size_range(d)
    own, wanted = x.size(d), other.size(other_d)
    if not least <= 1 <= most or other.size_range(other_d) == (1, 1) or x._has_size(d, wanted):
        return x
    sizes = sizes_of(x)
    sizes[d] = ops.select(ops.eq(own, 1), wanted, own)
    return ops.broadcast_to(x, sizes)

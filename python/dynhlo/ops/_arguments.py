"""Converting the arguments that many ops share."""

from collections.abc import Sequence
from ctypes import c_int32
from typing import Any

from .._builder import as_op, emit
from .._errors import InvalidError
from .._inspect import dimension_of
from .._literal import is_nested
from .._native import integers, options
from .._op import Op, Operand

Ints = Sequence[int]
Size = int | Op
Sizes = Op | Sequence[Size]
Operands = Operand | tuple[Operand, ...] | list[Op]
Padding = str | Sequence[tuple[int, int]] | None


def counted(values: Ints) -> tuple[Any, int]:
    array = integers(values)
    return array, len(array)


def axis(x: Op, dimension: int) -> int:
    return dimension_of(x.shape, dimension)


def axes(x: Op, dimensions: Ints) -> tuple[Any, int]:
    return counted([axis(x, d) for d in dimensions])


def place(rank: int, dimension: int) -> int:
    """A dimension of a result that is yet to be made. C refuses one that is out of range."""
    return dimension + rank if -rank <= dimension < 0 else dimension


def places(x: Op, rank: int, dimensions: Ints | None) -> Any:
    """Where each dimension of x goes in a result of that rank."""
    given = None if dimensions is None else [place(rank, d) for d in dimensions]
    return ints(x.ndim, given, "dimensions")


def exactly(count: int, values: Sequence[Any] | None, name: str) -> Any:
    """Checks the length of an array that C takes without a count of its own."""
    if values is not None and len(values) != count:
        raise InvalidError(f"{name} needs {count} entries, but has {len(values)}")
    return values


def ints(count: int, values: Ints | None, name: str) -> Any:
    return None if values is None else integers(exactly(count, values, name))


def several(values: Any) -> list[Op]:
    """One operand, or a tuple or list of them."""
    listed = [as_op(x) for x in values] if isinstance(values, tuple | list) else [as_op(values)]
    if not listed:
        raise InvalidError("at least one operand is needed")
    return listed


def each_like(values: Any, likes: list[Op], name: str) -> list[Op]:
    """An operand for each of `likes`, whose type a Python number takes."""
    is_several = is_nested(values) or (isinstance(values, list) and len(likes) > 1)
    listed = exactly(len(likes), values if is_several else [values], name)
    return [as_op(x, like.shape.type) for x, like in zip(listed, likes, strict=True)]


def size(value: Size) -> Op:
    is_large = isinstance(value, int) and abs(value) >= 2**31
    return as_op(value, "s64" if is_large else "s32")


def vector(sizes: Sizes) -> Op:
    if isinstance(sizes, Op):
        return sizes
    return emit("size_vector", [size(each) for each in sizes], len(sizes))


def optional_vector(sizes: Sizes | None) -> Op | None:
    return None if sizes is None else vector(sizes)


def window(
    rank: int, padding: Padding, reversals: Sequence[bool] | None = None, **arrays: Ints | None
) -> Any:
    fields = {name: ints(rank, values, name) for name, values in arrays.items()}
    if isinstance(padding, str):
        if padding.lower() not in ("same", "valid"):
            raise InvalidError(f"padding is 'same', 'valid' or (low, high) pairs, not {padding!r}")
        fields["same_padding"] = padding.lower() == "same"
    elif padding is not None:
        fields["padding_low"] = ints(rank, [low for low, _ in padding], "padding")
        fields["padding_high"] = ints(rank, [high for _, high in padding], "padding")
    if reversals is not None:
        fields["reversals"] = integers(exactly(rank, reversals, "reversals"), c_int32)
    return options("window", rank=rank, **fields)

"""Between numpy's arrays and the library's literals. A tuple is a tuple, and a token is None."""

import struct
import sys
from collections.abc import Callable, Iterator
from ctypes import addressof, byref, c_char, c_void_p
from functools import partial
from typing import Any

import numpy as np

from ._api import lib
from ._errors import InvalidError, check
from ._native import Handle, output_of, pointers
from ._resident import Elements, Resident, read_only_view
from ._shape import (
    TYPE_CODES,
    Array,
    Shape,
    dims_at,
    dtype_of,
    is_integer,
    shape_at,
    type_code,
    type_name,
)

_UNTYPED = (int, float, complex, list, tuple, range)  # numpy's float64 is a float.
_DEFAULT_TYPES = {"b": "pred", "i": "s32", "u": "u32", "f": "f32", "c": "c64"}
# The kinds of Python number that a type takes, by the first letter of its name.
_KINDS_TAKEN = {"p": "b", "s": "biu", "u": "biu", "f": "biuf", "b": "biuf", "c": "biufc"}


def has_own_type(value: object) -> bool:
    """Python's numbers and lists do not: they take the type that their use calls for."""
    return not isinstance(value, _UNTYPED)


def is_traced(value: object) -> bool:
    """Whether it is one of the stand-ins that JAX's transformations pass."""
    return "jax" in sys.modules and isinstance(value, sys.modules["jax"].core.Tracer)


def _holds_more_than_numbers(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_more_than_numbers, value))
    is_array = hasattr(value, "__array__") and not isinstance(value, np.generic)  # As an op is.
    return is_array or isinstance(value, dict)


def is_nested(value: object) -> bool:
    """Whether it stands for a tuple. A list does, unless it spells out one array's numbers."""
    return isinstance(value, tuple) or (isinstance(value, list) and _holds_more_than_numbers(value))


def _from_numbers(value: object, wanted: str | None) -> Array:
    array = np.asarray(value)
    kind = array.dtype.kind
    if kind == "O" or (kind == "f" and wanted == "u64"):  # Integers that numpy has no type for?
        exact = np.asarray(value, object)
        if all(isinstance(item, int) for item in exact.flat):
            array, kind = exact, "i"
    elif kind == "V" and array.dtype.fields is None:  # Scalars of ml_dtypes.
        kind = "i" if is_integer(type_name(array.dtype)) else "f"
    if kind not in _DEFAULT_TYPES:
        raise InvalidError(f"{value!r:.60} is not a number, or an array of them")
    name = wanted or _DEFAULT_TYPES[kind]
    dtype = dtype_of(name)
    if array.size and kind not in _KINDS_TAKEN[name[0]]:
        raise InvalidError(f"{value!r:.60} is not of type {name}")
    if array.size and is_integer(name):
        bits = int(name[1:])
        lowest = -(2 ** (bits - 1)) if name[0] == "s" else 0
        ends = (array.min(), array.max()) if array.ndim else (array,)
        if int(ends[0]) < lowest or int(ends[-1]) >= lowest + 2**bits:
            raise InvalidError(f"{value!r:.60} is out of range for {name}")
    return array.astype(dtype)


def as_array(value: object, wanted: str | None = None) -> Array:
    """Dense and in native byte order. Only Python's numbers and lists take the `wanted` type."""
    if not has_own_type(value) and (wanted or not isinstance(value, np.generic)):
        return _from_numbers(value, wanted)
    array = np.asarray(value)
    if array.dtype.kind in "OSU":
        raise TypeError(f"expected an array or a number, not {type(value).__name__}")
    return np.asarray(array, dtype_of(type_name(array.dtype)), order="C")


def _copied_array(array: Array) -> int:
    dims = struct.pack(f"{array.ndim}q", *array.shape)
    return output_of(lib.literal_new, type_code(array.dtype), dims, array.ndim, array.ctypes.data)


def copied_literal(value: Any, shape: Shape | None = None) -> Handle:
    """A literal with its own memory. `shape` gives Python's numbers their types."""
    is_tuple = shape.type == "tuple" and isinstance(value, list) if shape else is_nested(value)
    if value is None:
        pointer = output_of(lib.literal_new, TYPE_CODES["token"], None, 0, None)
    elif is_tuple or isinstance(value, tuple):
        shapes = dict(enumerate(shape.elements if shape else ()))
        parts = [copied_literal(part, shapes.get(i)) for i, part in enumerate(value)]
        pointer = output_of(lib.literal_tuple, pointers(p.pointer for p in parts), len(parts))
    else:
        pointer = _copied_array(as_array(value, shape.type if shape else None))
    return Handle(pointer, lib.literal_release)


class Loan:
    """Literals over the caller's arrays. Nothing may refer to them after `end`."""

    __slots__ = ("donated", "held", "literals")

    def __init__(self) -> None:
        self.held: list[object] = []
        self.literals: list[int | None] = []
        self.donated: list[tuple[Resident, Handle]] = []

    def hand_over(self, literals: list[int]) -> None:
        """Lets go now of those of `literals` that it made."""
        handed = set(literals).intersection(self.literals)
        self.literals = [literal for literal in self.literals if literal not in handed]
        for literal in handed:
            lib.literal_release(literal)

    def end(self, kept: int = 0) -> None:
        while len(self.literals) > kept:
            lib.literal_release(self.literals.pop())


Lender = Callable[[Any, Loan], int | None]


def lender_for(shape: Shape, name: str, donates: Iterator[bool]) -> Lender:
    """What turns the arguments of one parameter into literals, without a copy where it can.

    `donates` says of each leaf in turn whether it is donated.
    """
    if shape.type == "tuple":
        return _tuple_lender(shape, name, donates)
    is_donated = next(donates)
    return _lend_token if shape.type == "token" else _array_lender(shape, name, is_donated)


def _lend_token(value: object, loan: Loan) -> int | None:
    token = copied_literal(value)
    loan.literals.append(lib.literal_retain(token))
    return token.pointer


def _tuple_lender(shape: Shape, name: str, donates: Iterator[bool]) -> Lender:
    lenders = [lender_for(part, f"{name}[{i}]", donates) for i, part in enumerate(shape.elements)]

    def lend(value: Any, loan: Loan) -> int | None:
        if not isinstance(value, tuple | list) or len(value) != len(lenders):
            raise InvalidError(f"{name} is {shape}, so it takes a tuple of {len(lenders)}")
        first = len(loan.literals)
        parts = pointers(each(part, loan) or 0 for each, part in zip(lenders, value, strict=True))
        made = output_of(lib.literal_tuple, parts, len(parts))
        loan.end(first)  # The tuple holds its parts, and a donated one must have no other holder.
        loan.literals.append(made)
        return loan.literals[-1]

    return lend


def _array_lender(shape: Shape, name: str, is_donated: bool) -> Lender:
    dtype, code, rank = shape.dtype, TYPE_CODES[shape.type], len(shape.dims)
    pack_dims, wrap = struct.Struct(f"{rank}q").pack, lib.literal_wrap
    is_numpys_own, from_buffer = dtype.isbuiltin == 1, c_char.from_buffer

    def converted(value: object) -> Array:
        if is_traced(value):
            raise TypeError(
                f"{name} was given a JAX tracer; under jax.jit, grad or vmap, call "
                "dynhlo.to_jax(module) in the module's place"
            )
        try:
            array = as_array(value, shape.type)
        except (ValueError, TypeError) as error:
            raise type(error)(f"{name} is {shape}: {error}") from None
        if array.dtype != dtype or array.ndim != rank:
            hint = f"; convert it with astype('{dtype}')" if array.ndim == rank else ""
            given = Shape(type_name(array.dtype), array.shape)
            raise InvalidError(f"{name} is {shape}, but its argument is {given}{hint}")
        return array

    def lend(value: Any, loan: Loan) -> int | None:
        if type(value) is Resident:  # The run checks its shape.
            if (handle := value._handle) is None or value._narrowed is not None:
                handle = value._live_handle(f"the argument for {name}")
            if is_donated:
                loan.donated.append((value, handle))
            else:
                loan.held.append(handle)
            return handle.pointer
        is_array = type(value) is np.ndarray and (value.dtype is dtype or value.dtype == dtype)
        if not (is_array and value.ndim == rank and value.flags.c_contiguous):
            value = converted(value)
        loan.held.append(value)
        literal, dims = c_void_p(), pack_dims(*value.shape)
        is_buffer = is_numpys_own and value.flags.writeable and value.size  # That is much quicker.
        data = addressof(from_buffer(value)) if is_buffer else value.ctypes.data
        if error := wrap(code, dims, rank, data, None, None, byref(literal)):
            lib.error_free(error)  # Misaligned, or with spare bits set: a copy mends both.
            check(lib.literal_new(code, dims, rank, data, byref(literal)))
        loan.literals.append(literal.value)
        return literal.value

    return lend


Taker = Callable[[int], Any]


def taker_for(shape: Shape, *, views: bool = False, stays: Iterator[bool] | None = None) -> Taker:
    """What turns literals of a shape into values, and takes over a reference to each.

    Arrays are writable and share nothing, so elements that something else can see are copied.
    With `views`, they are read-only and never copied. `stays` says of each leaf in turn whether it
    stays resident.
    """
    if shape.type == "tuple":
        return _tuple_taker([taker_for(part, views=views, stays=stays) for part in shape.elements])
    is_resident = stays and next(stays)
    if shape.type == "token":
        return lib.literal_release  # type: ignore[no-any-return]
    dtype, rank = shape.dtype, len(shape.dims)
    if is_resident:
        return lambda literal: Resident(literal, dtype, rank)
    if views:
        return lambda literal: read_only_view(literal, dtype, rank)

    def take(literal: int) -> Array:
        if lib.literal_is_shared(literal):
            return read_only_view(literal, dtype, rank).copy()
        # Even a dimension that declares no `<=` can turn out shorter.
        dims = dims_at(lib.literal_shape(literal), rank) if rank else ()
        elements = Elements.from_address(lib.literal_data(literal))
        elements.release = partial(lib.literal_release, literal)
        return np.ndarray(dims, dtype, elements)

    return take


def _tuple_taker(takers: list[Taker]) -> Taker:
    def take(literal: int) -> tuple[Any, ...]:
        element, retain = lib.literal_tuple_element, lib.literal_retain
        parts = [retain(element(literal, i)) for i in range(len(takers))]
        lib.literal_release(literal)
        return tuple([each(part) for each, part in zip(takers, parts, strict=True)])

    return take


def taken_value(literal: int, *, views: bool = False) -> Any:
    """The value of a literal, whose reference it takes over."""
    return taker_for(shape_at(lib.literal_shape(literal)), views=views)(literal)


def copied_value(literal: int) -> Any:
    """The value of a borrowed literal: the second reference makes it shared."""
    return taken_value(lib.literal_retain(literal))

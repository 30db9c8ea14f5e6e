"""Passing Python's values to C, and owning what comes back."""

import ctypes
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ._api import STRUCTS, lib
from ._errors import InvalidError, check

Path = str | os.PathLike[str]

_RANGES: dict[Any, range] = {
    c_int32: range(-(2**31), 2**31),
    c_int64: range(-(2**63), 2**63),
    c_uint64: range(2**64),
    c_size_t: range(2**64),
}


# A __del__ that calls `self.release()` without running Python code, in which a pending Ctrl-C would
# be raised and lost. It needs no globals either, which may be gone at shutdown.
FINALIZER: Any = property(operator.attrgetter("release"))


class Handle:
    """Owns a C object. ctypes takes it in place of the pointer."""

    __slots__ = ("_as_parameter_", "pointer", "release")

    def __init__(self, pointer: int, release: Callable[[int], None]) -> None:
        self._as_parameter_ = self.pointer = pointer
        self.release = partial(release, pointer)

    __del__ = FINALIZER

    def __reduce__(self) -> NoReturn:
        raise TypeError("of dynhlo's objects, only modules can be pickled or deeply copied")


def output_of(function: Callable[..., int | None], *arguments: object) -> int:
    """Calls a function that gives a pointer through its last argument."""
    output = c_void_p()
    check(function(*arguments, byref(output)))
    return output.value or 0


def bytes_from(function: Callable[..., int | None], *arguments: object) -> bytes:
    """Calls a function that gives bytes and their size through its last two arguments."""
    data, size = c_void_p(), c_size_t()
    check(function(*arguments, byref(data), byref(size)))
    try:
        return (ctypes.c_char * size.value).from_address(data.value or 0).raw
    finally:
        lib.free(data)


def text_from(function: Callable[..., int | None], *arguments: object) -> str | None:
    """Calls a function that gives text, or NULL, through its last argument."""
    text = Handle(output_of(function, *arguments), lib.free)
    return from_c_string(ctypes.string_at(text.pointer)) if text.pointer else None


def c_string(text: str | bytes) -> bytes:
    if not isinstance(text, str | bytes):  # ctypes would take an integer for an address.
        raise TypeError(f"expected a string, not {text!r:.60}")
    encoded = text.encode(errors="surrogateescape") if isinstance(text, str) else text
    if b"\0" in encoded:
        raise InvalidError(f"{text!r} holds a NUL character")
    return encoded


def c_path(path: Path) -> bytes:
    return c_string(os.fsencode(path))


def from_c_string(text: bytes | None) -> str:
    return (text or b"").decode(errors="surrogateescape")


def checked(value: Any, c_type: Any, name: str) -> Any:
    """A value for a C type. Unchecked, ctypes would wrap an integer around."""
    if c_type in _RANGES:
        value = int(value) if isinstance(value, np.bool_) else operator.index(value)
        if value not in _RANGES[c_type]:
            raise InvalidError(f"{value} is out of range for {name}")
    elif c_type is ctypes.c_char_p and value is not None:
        return c_string(value)
    return value


def positive(value: Any, name: str) -> Any:
    """For an option whose 0 would mean the default to C, as None does here."""
    if value is not None and not value > 0:
        raise InvalidError(f"{name} must be above 0, or None, not {value}")
    return value


def integers(values: Iterable[int], c_type: Any = c_int64) -> Any:
    items = [checked(value, c_type, "a size or a dimension") for value in values]
    return (c_type * len(items))(*items)


def pointers(values: Iterable[int]) -> Any:
    items = list(values)
    return (c_void_p * len(items))(*items)


def pointers_at(address: int, count: int) -> list[int]:
    return list((c_void_p * count).from_address(address)) if count else []


def options(struct: str, /, **fields: Any) -> Any:
    """A pointer to an option struct, which keeps its arrays alive. None leaves a default."""
    kind = STRUCTS[struct]
    c_types = {field[0]: field[1] for field in kind._fields_}
    filled = kind(struct_size=ctypes.sizeof(kind))
    pointer: Any = ctypes.pointer(filled)
    pointer.fields = fields
    for name, value in fields.items():
        if value is not None and c_types[name] is c_void_p:
            setattr(filled, name, ctypes.cast(value, c_void_p).value)
        elif value is not None:
            setattr(filled, name, checked(value, c_types[name], name))
    return pointer


def choice(name: str, choices: Mapping[str, int]) -> int:
    if name not in choices:
        raise InvalidError(f"{name!r} is not one of {', '.join(choices)}")
    return choices[name]

"""Arrays that the library owns, and numpy's views of them."""

from __future__ import annotations

import ctypes
import struct
import sys
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ._api import lib
from ._errors import InvalidError, OutOfMemoryError
from ._native import FINALIZER, Handle, output_of
from ._shape import Array, Shape, dims_at, dtype_of, type_code, type_name

_Memory: Any = ctypes.c_char * (sys.maxsize // 2)


class Elements(_Memory):  # type: ignore[misc]
    """A literal's memory, as a buffer for numpy. It holds one reference to the literal."""

    __slots__ = ("release",)
    __del__ = FINALIZER


def read_only_view(literal: int, dtype: np.dtype[Any], rank: int) -> Array:
    """Takes over a reference to the literal."""
    address = lib.literal_data(literal)
    if not address:
        lib.literal_release(literal)
        raise OutOfMemoryError("there is no memory to put the array in row-major order")
    elements = Elements.from_address(address)
    elements.release = partial(lib.literal_release, literal)
    dims = dims_at(lib.literal_shape(literal), rank)
    # numpy would let a flag be set again, though the memory may be a mapped file.
    return np.frombuffer(memoryview(elements).toreadonly(), dtype, prod(dims)).reshape(dims)


class Resident(np.lib.mixins.NDArrayOperatorsMixin):
    """An immutable array that the library owns. `put` and donating calls make them.

    numpy reads it in place, so its functions, operators and indexing give numpy's arrays.
    """

    __slots__ = ("_dtype", "_handle", "_narrowed", "_rank")

    def __init__(self, literal: int, dtype: np.dtype[Any], rank: int) -> None:
        self._handle: Handle | None = Handle(literal, lib.literal_release)
        self._dtype, self._rank = dtype, rank
        self._narrowed: Resident | None = None  # What a JAX function takes for 64 bits.

    @property
    def is_consumed(self) -> bool:
        """Whether it was donated to a call, after which any use is an error."""
        return self._handle is None or (self._narrowed is not None and self._narrowed.is_consumed)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._dtype

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return self._rank

    @property
    def shape(self) -> tuple[int, ...]:
        """The actual sizes."""
        handle = self._live_handle("the array")
        return tuple(dims_at(lib.literal_shape(handle.pointer), self._rank))

    @property
    def size(self) -> int:
        """The number of elements."""
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self._dtype.itemsize

    def _live_handle(self, name: str) -> Handle:
        if (handle := self._handle) is None or self.is_consumed:
            raise InvalidError(
                f"{name} was consumed by the call that it was donated to; use that call's result"
            )
        return handle

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        handle = self._live_handle("the array")
        view = read_only_view(lib.literal_retain(handle.pointer), self._dtype, self._rank)
        if copy is False and dtype is not None and dtype != self._dtype:
            raise ValueError(f"an array of {self._dtype} cannot be read as {dtype} without a copy")
        return view.astype(self._dtype if dtype is None else dtype, copy=bool(copy))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **named: Any) -> Any:
        if any(isinstance(x, Resident) for x in named.get("out", ())):
            raise TypeError("a resident array is immutable")
        if isinstance(named.get("where"), Resident):
            named["where"] = np.asarray(named["where"])
        arrays = (np.asarray(x) if isinstance(x, Resident) else x for x in inputs)
        return getattr(ufunc, method)(*arrays, **named)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __len__(self) -> int:
        return self.shape[0] if self._rank else len(np.asarray(self))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __int__(self) -> int:
        return int(np.asarray(self))

    def __float__(self) -> float:
        return float(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return put, (np.asarray(self),)

    def __repr__(self) -> str:
        if self.is_consumed:
            return "<Resident, consumed>"
        return f"<Resident {Shape(type_name(self._dtype), self.shape)}>"


def _put_leaf(value: Any) -> Any:
    if isinstance(value, Resident):
        value._live_handle("the array")
        return value
    if not hasattr(value, "__array__") or not isinstance(
        getattr(value, "dtype", np.dtype(bool)), np.dtype
    ):
        return value
    array = np.asarray(value)
    dtype, rank = dtype_of(type_name(array.dtype)), array.ndim
    array, pack = array.astype(dtype, copy=False), struct.Struct(f"{rank}q").pack
    layout = pack(*array.shape), rank, array.ctypes.data, pack(*array.strides)
    return Resident(output_of(lib.literal_put, type_code(dtype), *layout), dtype, rank)


def put(tree: Any) -> Any:
    """The same tree, with a `Resident` copy of each array.

    It looks into dicts, lists and tuples, and into any pytree once JAX has been imported. Python's
    numbers, JAX's keys and other leaves stay as they are.
    """
    if type(tree) is dict:  # JAX would sort its keys.
        return {key: put(value) for key, value in tree.items()}
    if type(tree) in (list, tuple):
        return type(tree)(map(put, tree))
    if jax := sys.modules.get("jax"):
        return jax.tree_util.tree_map(_put_leaf, tree)
    if isinstance(tree, tuple) and hasattr(tree, "_make"):
        return tree._make(map(put, tree))
    if isinstance(tree, dict):
        tree = tree.copy()
        tree.update(put(dict(tree)))
    return _put_leaf(tree)

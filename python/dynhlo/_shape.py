"""Element types and shapes."""

from __future__ import annotations

from ctypes import c_int64
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._api import lib
from ._errors import InvalidError, UnsupportedError

Array = NDArray[Any]
DType = np.dtype[Any]

_NUMPY_NAMES = {
    "pred": "bool",
    "bf16": "bfloat16",
    **{f"s{bits}": f"int{bits}" for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (1, 2, 4, 8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"c{bits}": f"complex{bits}" for bits in (64, 128)},
    "f4e2m1fn": "float4_e2m1fn",
    "f6e2m3fn": "float6_e2m3fn",
    "f6e3m2fn": "float6_e3m2fn",
    **{
        f"f8{form}": f"float8_{form}"
        for form in "e3m4 e4m3 e4m3b11fnuz e4m3fn e4m3fnuz e5m2 e5m2fnuz e8m0fnu".split()
    },
}
# Older releases of ml_dtypes lack the 1-bit types.
_DTYPES: dict[str, DType] = {
    name: np.dtype(getattr(ml_dtypes, known, known))
    for name, known in _NUMPY_NAMES.items()
    if hasattr(ml_dtypes, known) or known in np.sctypeDict
}
_NAMES_BY_DTYPE = {dtype: name for name, dtype in _DTYPES.items()}
_NAMES_BY_CODE: dict[int, str] = {
    code: name.decode() for code in range(1, 64) if (name := lib.type_name(code))
}
TYPE_CODES = {name: code for code, name in _NAMES_BY_CODE.items()}


def type_name(dtype: DTypeLike) -> str:
    """HLO's name for a type, which is given by that name or as anything that numpy takes."""
    if isinstance(dtype, str) and dtype in _NUMPY_NAMES:
        return dtype
    name = _NAMES_BY_DTYPE.get(np.dtype(dtype).newbyteorder("="))
    if name is None:
        raise InvalidError(f"HLO has no type for {np.dtype(dtype)}")
    return name


def type_code(dtype: DTypeLike) -> int:
    return TYPE_CODES[type_name(dtype)]


def dtype_of(name: str) -> DType:
    if name in _DTYPES:
        return _DTYPES[name]
    if name in _NUMPY_NAMES:
        raise UnsupportedError(f"this release of ml_dtypes has no type for {name}")
    raise InvalidError(f"a {name} is not an array")


def is_integer(name: str) -> bool:
    return name[0] in "su"


def total_type(name: str) -> str:
    """The type of a sum or product: masks and narrow integers widen to the default integers."""
    if name == "pred":
        return "s32"
    return f"{name[0]}32" if is_integer(name) and int(name[1:]) < 32 else name


@dataclass(frozen=True, repr=False)
class Shape:
    """The shape of an array, a tuple or a token. `str` gives it as in "f32[<=8,3]"."""

    type: str
    """An element type, such as "f32", or "tuple" or "token"."""
    dims: tuple[int, ...] = ()
    """The size of each dimension, or its bound where it is dynamic."""
    dynamic: tuple[int, ...] = ()
    """The numbers of the dimensions that are dynamic."""
    elements: tuple[Shape, ...] = ()
    """A tuple's elements."""

    @property
    def dtype(self) -> DType:
        """An array's element type, as numpy's."""
        return dtype_of(self.type)

    def __str__(self) -> str:
        if self.type == "tuple":
            return f"({', '.join(map(str, self.elements))})"
        sizes = (f"<={n}" if d in self.dynamic else str(n) for d, n in enumerate(self.dims))
        return f"{self.type}[{','.join(sizes)}]"

    def __repr__(self) -> str:
        return f"<Shape {self}>"


def dims_at(shape: int, rank: int) -> tuple[int, ...]:
    return tuple((c_int64 * rank).from_address(lib.shape_dims(shape))[:])


def shape_at(shape: int) -> Shape:
    """Copies an hlo_shape."""
    name = _NAMES_BY_CODE[lib.shape_type(shape)]
    if name == "tuple":
        parts = (lib.shape_tuple_element(shape, i) for i in range(lib.shape_tuple_size(shape)))
        return Shape(name, elements=tuple(map(shape_at, parts)))
    rank = lib.shape_rank(shape)
    dynamic = tuple(d for d in range(rank) if lib.shape_is_dynamic(shape, d))
    return Shape(name, dims_at(shape, rank), dynamic)


ShapeLike = str | Shape | Array | np.generic | tuple[Any, ...] | list[Any]


def shape_text(shape: ShapeLike) -> str:
    """HLO syntax for a shape, an example array, or a tuple or list of those."""
    if isinstance(shape, str | Shape):
        return str(shape)
    if isinstance(shape, tuple | list):
        return f"({', '.join(map(shape_text, shape))})"
    if not isinstance(shape, np.ndarray | np.generic):
        raise TypeError(f"a shape is text such as 'f32[<=8,3]', a Shape or an array, not {shape!r}")
    return str(Shape(type_name(shape.dtype), shape.shape))

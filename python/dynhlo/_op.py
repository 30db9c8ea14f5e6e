"""Ops as Python values, with numpy's operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

import dynhlo

from ._api import lib
from ._inspect import Instruction
from ._shape import DType, Shape, shape_at, total_type

if TYPE_CHECKING:
    from ._builder import Builder

Axes = int | Sequence[int] | None
_Method: TypeAlias = "Callable[[Op, Operand], Op]"


def _methods(ufunc: np.ufunc) -> tuple[_Method, _Method]:
    """The forward and the reflected method of an operator."""

    def forward(self: Op, other: Operand) -> Op:
        return dynhlo._numpy.ufuncs.operate(ufunc, self, other)

    def reflected(self: Op, other: Operand) -> Op:
        return dynhlo._numpy.ufuncs.operate(ufunc, other, self)

    return forward, reflected


def _method(function: Any) -> Callable[..., Any]:
    def method(self: Op, *arguments: Any, **named: Any) -> Any:
        return function(self, *arguments, **named)

    method.__name__, method.__doc__ = function.__name__, f"As numpy.{function.__name__}."
    return method


class _ShapeOfOp(Shape):
    """A Shape whose items, like those of numpy's shapes, are the actual sizes."""

    _place: tuple[Builder, int]  # Not the op, which holds this.

    def __getitem__(self, index: Any) -> Any:
        found = range(len(self.dims))[index]
        if isinstance(found, range):
            return tuple(self[d] for d in found)
        return Op(*self._place).size(found) if found in self.dynamic else self.dims[found]

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:])

    def __len__(self) -> int:
        return len(self.dims)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[type[Shape], tuple[Any, ...]]:
        return Shape, (self.type, self.dims, self.dynamic, self.elements)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and str(self) == str(other)

    __hash__ = Shape.__hash__


class At:
    """`x.at[index]`. Its methods give a new op, and take any index that `x[index]` does.

    Where a position repeats, `set` keeps the last value, and the others combine them all.
    """

    __iter__ = None

    def __init__(self, x: Op, index: Any = ...) -> None:
        self._x, self._index = x, index

    def __getitem__(self, index: Any) -> At:
        return At(self._x, index)

    def _updated(self, values: Operand, opcode: str | None) -> Op:
        return dynhlo._numpy.indexing.updated(self._x, self._index, values, opcode)

    def set(self, values: Operand) -> Op:
        """What x would be after `x[index] = values`."""
        return self._updated(values, None)

    def add(self, values: Operand) -> Op:
        """What x would be after `np.add.at(x, index, values)`."""
        return self._updated(values, "add")

    def multiply(self, values: Operand) -> Op:
        """The same for `np.multiply`."""
        return self._updated(values, "multiply")

    def max(self, values: Operand) -> Op:
        """The same for `np.maximum`."""
        return self._updated(values, "maximum")

    def min(self, values: Operand) -> Op:
        """The same for `np.minimum`."""
        return self._updated(values, "minimum")


class Op(Instruction):
    """A value in a builder. Operators, indexing and numpy's functions act on its actual sizes."""

    _is_weak = False  # In numpy it would be a Python number: a size, or computed from sizes alone.

    def __init__(self, builder: Builder, pointer: int) -> None:
        super().__init__(builder._owner, pointer)
        self._builder = builder

    @cached_property
    def shape(self) -> _ShapeOfOp:
        """The declared Shape. `x.shape[d]` is an actual size: an int, or an op if it is dynamic."""
        shape = _ShapeOfOp(**vars(shape_at(lib.op_shape(self._pointer))))
        shape._place = self._builder, self._pointer
        return shape

    @property
    def dtype(self) -> DType:
        """The element type."""
        return self.shape.dtype

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape.dims)

    @property
    def T(self) -> Op:
        """With its dimensions in reverse order."""
        return dynhlo.ops.transpose(self, range(self.ndim)[::-1])

    @property
    def at(self) -> At:
        """For indexed updates, such as `x.at[i].add(y)`."""
        return At(self)

    def size(self, dimension: int) -> Op:
        """A dimension's actual size, as an s32 scalar."""
        size = dynhlo.ops.get_dimension_size(self, dimension)
        size._is_weak = True
        return size

    def _has_size(self, dimension: int, size: Op) -> bool:
        """Whether inference can prove it."""
        excess = dynhlo.ops.sub(self.size(dimension), size)
        return bool(excess.lower_bound() == excess.upper_bound() == 0)

    def astype(self, dtype: DTypeLike) -> Op:
        """Converted to another element type."""
        return dynhlo.ops.convert_element_type(self, dtype)

    def reshape(self, *sizes: int | Op | Iterable[int | Op]) -> Op:
        """The elements under new actual sizes, of which one may be -1. See `ops.reshape_to`."""
        return dynhlo._numpy.shapes.reshape(self, sizes[0] if len(sizes) == 1 else sizes)

    def _reduced(self, ufunc: np.ufunc, axis: Axes, keepdims: bool, named: dict[str, Any]) -> Op:
        """numpy's keywords bring numpy's rules."""
        reductions = dynhlo._numpy.reductions
        if named:
            result: Op = ufunc.reduce(self, axis=axis, keepdims=keepdims, **named)
            return result
        x = self._widened() if ufunc in (np.add, np.multiply) else self
        return reductions.reduce(x, reductions.OPCODES[ufunc], axis, keepdims)

    def sum(self, axis: Axes = None, *, keepdims: bool = False, **named: Any) -> Op:
        """The sum along some dimensions, or all. Masks and narrow integers widen to 32 bits."""
        return self._reduced(np.add, axis, keepdims, named)

    def prod(self, axis: Axes = None, *, keepdims: bool = False, **named: Any) -> Op:
        """The product along some dimensions, or all. It widens as `sum` does."""
        return self._reduced(np.multiply, axis, keepdims, named)

    def _widened(self) -> Op:
        wide = total_type(self.shape.type)
        return self if wide == self.shape.type else self.astype(wide)

    def max(self, axis: Axes = None, *, keepdims: bool = False, **named: Any) -> Op:
        """The maximum along some dimensions, or all; of nothing, the type's least value."""
        return self._reduced(np.maximum, axis, keepdims, named)

    def min(self, axis: Axes = None, *, keepdims: bool = False, **named: Any) -> Op:
        """The minimum along some dimensions, or all; of nothing, the type's greatest value."""
        return self._reduced(np.minimum, axis, keepdims, named)

    def mean(self, axis: Axes = None, *, keepdims: bool = False, **named: Any) -> Op:
        """The mean along some dimensions, or all."""
        named["keepdims"] = keepdims
        result: Op = self.__array_function__(np.mean, (), (self, axis), named)
        return result

    def transpose(self, *axes: Any) -> Any:
        """As numpy.transpose."""
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    all, any, argmax, argmin = map(_method, (np.all, np.any, np.argmax, np.argmin))
    argsort, nonzero, searchsorted = map(_method, (np.argsort, np.nonzero, np.searchsorted))
    clip, conj, copy, round = map(_method, (np.clip, np.conj, np.copy, np.round))
    cumprod, cumsum, std, var = map(_method, (np.cumprod, np.cumsum, np.std, np.var))
    diagonal, dot, repeat, take = map(_method, (np.diagonal, np.dot, np.repeat, np.take))
    flatten, ravel, squeeze, swapaxes = map(_method, (np.ravel, np.ravel, np.squeeze, np.swapaxes))
    real, imag = property(_method(np.real)), property(_method(np.imag))

    __add__, __radd__ = _methods(np.add)
    __sub__, __rsub__ = _methods(np.subtract)
    __mul__, __rmul__ = _methods(np.multiply)
    __truediv__, __rtruediv__ = _methods(np.divide)
    __floordiv__, __rfloordiv__ = _methods(np.floor_divide)
    __mod__, __rmod__ = _methods(np.remainder)
    __pow__, __rpow__ = _methods(np.power)
    __matmul__, __rmatmul__ = _methods(np.matmul)
    __and__, __rand__ = _methods(np.bitwise_and)
    __or__, __ror__ = _methods(np.bitwise_or)
    __xor__, __rxor__ = _methods(np.bitwise_xor)
    __lshift__, __rlshift__ = _methods(np.left_shift)
    __rshift__, __rrshift__ = _methods(np.right_shift)
    __lt__, __gt__ = _methods(np.less)
    __le__, __ge__ = _methods(np.less_equal)
    __hash__ = Instruction.__hash__

    def __eq__(self, other: Any) -> Any:
        operate = dynhlo._numpy.ufuncs.operate
        return NotImplemented if other is None else operate(np.equal, self, other)

    def __ne__(self, other: Any) -> Any:
        operate = dynhlo._numpy.ufuncs.operate
        return NotImplemented if other is None else operate(np.not_equal, self, other)

    def __divmod__(self, other: Operand) -> tuple[Op, Op]:
        return self // other, self % other

    def __rdivmod__(self, other: Operand) -> tuple[Op, Op]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __neg__(self) -> Op:
        return dynhlo._numpy.ufuncs.operate(np.negative, self)

    def __pos__(self) -> Op:
        return self

    def __abs__(self) -> Op:
        return dynhlo._numpy.ufuncs.operate(np.absolute, self)

    def __invert__(self) -> Op:
        return dynhlo._numpy.ufuncs.operate(np.invert, self)

    def __getitem__(self, index: Any) -> Op:
        return dynhlo._numpy.indexing.subscript(self, index)

    def __setitem__(self, index: Any, values: Operand) -> NoReturn:
        raise TypeError("an op cannot be changed; use x = x.at[index].set(values)")

    def __iter__(self) -> Iterator[Op]:
        shape = self.shape
        if shape.type != "tuple" and (not shape.dims or 0 in shape.dynamic):
            raise TypeError(f"{shape} has no static first dimension to iterate over")
        count = len(shape.elements) if shape.type == "tuple" else shape.dims[0]
        return iter([self[i] for i in range(count)])

    def __len__(self) -> int:
        shape = self.shape
        if not shape.dims or 0 in shape.dynamic:
            raise TypeError(f"{shape} has no static length; x.size(0) is an op for an actual size")
        return shape.dims[0]

    def __bool__(self) -> NoReturn:
        raise TypeError("an op has no truth value until it runs; use ops.cond, ops.select, & or |")

    def __array__(self, *arguments: object, **named: object) -> NoReturn:
        raise TypeError(
            "an op has no elements until it runs. To index a numpy array by one, start from"
            " dynhlo.ops.constant(array); to make an array of its size, pass like=op"
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **named: Any) -> Any:
        return dynhlo._numpy.call_ufunc(self, ufunc, method, inputs, named)

    def __array_function__(self, function: Any, types: Any, arguments: Any, named: Any) -> Any:
        return dynhlo._numpy.call_function(self, function, arguments, named)


Operand: TypeAlias = Op | ArrayLike

"""Ops as Python values, with numpy's operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

import dynhlo

from ._inspect import Instruction
from ._shape import DType, total_type

if TYPE_CHECKING:
    from ._builder import Builder

Axes = int | Sequence[int] | None
_Method: TypeAlias = "Callable[[Op, Operand], Op]"


def _methods(name: str) -> tuple[_Method, _Method]:
    """The forward and the reflected method for a function, which is defined after Op is."""

    find: Callable[[Any], Callable[[Operand, Operand], Op]] = attrgetter(name)

    def forward(self: Op, other: Operand) -> Op:
        return find(dynhlo)(self, other)

    def reflected(self: Op, other: Operand) -> Op:
        return find(dynhlo)(other, self)

    return forward, reflected


class Op(Instruction):
    """A value in a builder. Operators and indexing act as numpy's, on the actual sizes.

    Types are never promoted, but Python's numbers take the type of the other operand.
    """

    __array_ufunc__ = None  # Makes `array + op` come here.

    def __init__(self, builder: Builder, pointer: int) -> None:
        super().__init__(builder._owner, pointer)
        self._builder = builder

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

    def size(self, dimension: int) -> Op:
        """A dimension's actual size, as an s32 scalar."""
        return dynhlo.ops.get_dimension_size(self, dimension)

    def astype(self, dtype: DTypeLike) -> Op:
        """Converted to another element type."""
        return dynhlo.ops.convert_element_type(self, dtype)

    def reshape(self, *sizes: int | Op | Sequence[int | Op]) -> Op:
        """The elements under new actual sizes, of which one may be -1. See `ops.reshape_to`."""
        return dynhlo._operators.reshape(self, sizes)

    def sum(self, axis: Axes = None, *, keepdims: bool = False) -> Op:
        """The sum along some dimensions, or all. Masks and narrow integers widen to 32 bits."""
        return dynhlo._operators.reduce(self._widened(), "add", axis, keepdims)

    def prod(self, axis: Axes = None, *, keepdims: bool = False) -> Op:
        """The product along some dimensions, or all. It widens as `sum` does."""
        return dynhlo._operators.reduce(self._widened(), "multiply", axis, keepdims)

    def _widened(self) -> Op:
        wide = total_type(self.shape.type)
        return self if wide == self.shape.type else self.astype(wide)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Op:
        """The maximum along some dimensions, or all; of nothing, the type's least value."""
        return dynhlo._operators.reduce(self, "maximum", axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Op:
        """The minimum along some dimensions, or all; of nothing, the type's greatest value."""
        return dynhlo._operators.reduce(self, "minimum", axis, keepdims)

    def mean(self, axis: Axes = None, *, keepdims: bool = False) -> Op:
        """The mean of floats along some dimensions, or all."""
        return dynhlo._operators.mean(self, axis, keepdims)

    __add__, __radd__ = _methods("ops.add")
    __sub__, __rsub__ = _methods("ops.sub")
    __mul__, __rmul__ = _methods("ops.mul")
    __truediv__, __rtruediv__ = _methods("_operators.true_divide")
    __floordiv__, __rfloordiv__ = _methods("_operators.floor_divide")
    __mod__, __rmod__ = _methods("_operators.modulo")
    __pow__, __rpow__ = _methods("ops.pow")
    __matmul__, __rmatmul__ = _methods("_operators.matmul")
    __and__, __rand__ = _methods("ops.and_")
    __or__, __ror__ = _methods("ops.or_")
    __xor__, __rxor__ = _methods("ops.xor")
    __lshift__, __rlshift__ = _methods("ops.shift_left")
    __rshift__, __rrshift__ = _methods("_operators.shift_right")
    __lt__, __gt__ = _methods("ops.lt")
    __le__, __ge__ = _methods("ops.le")
    __hash__ = Instruction.__hash__

    def __eq__(self, other: Any) -> Any:
        return NotImplemented if other is None else dynhlo.ops.eq(self, other)

    def __ne__(self, other: Any) -> Any:
        return NotImplemented if other is None else dynhlo.ops.ne(self, other)

    def __neg__(self) -> Op:
        return dynhlo.ops.neg(self)

    def __pos__(self) -> Op:
        return self

    def __abs__(self) -> Op:
        return dynhlo.ops.abs(self)

    def __invert__(self) -> Op:
        return dynhlo.ops.not_(self)

    def __getitem__(self, index: Any) -> Op:
        return dynhlo._indexing.subscript(self, index)

    def __iter__(self) -> Iterator[Op]:
        shape = self.shape
        if shape.type != "tuple" and (not shape.dims or 0 in shape.dynamic):
            raise TypeError(f"{shape} has no static first dimension to iterate over")
        count = len(shape.elements) if shape.type == "tuple" else shape.dims[0]
        return iter([self[i] for i in range(count)])

    def __bool__(self) -> NoReturn:
        raise TypeError("an op has no truth value until it runs; use ops.cond, ops.select, & or |")

    def __array__(self, *arguments: object, **named: object) -> NoReturn:
        raise TypeError("an op has no elements until it runs; use dynhlo.ops in place of numpy")


Operand: TypeAlias = Op | ArrayLike

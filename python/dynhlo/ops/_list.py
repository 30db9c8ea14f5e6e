"""Tensor lists with a bounded capacity."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from numpy.typing import DTypeLike

from .._builder import as_op, building, emit
from .._op import Op, Operand
from .._shape import type_code
from ._arguments import Size, counted, size

__all__ = ["TensorList"]


def _list(op: Op) -> TensorList:
    return TensorList(op._builder, op._pointer)


def _element_dims(dims: Sequence[int | None]) -> tuple[Any, int]:
    return counted([-1 if n is None else n for n in dims])


class TensorList(Op):
    """An immutable list of arrays of one type and rank, which loops and branches can carry.

    Elements' sizes may differ where `dims` has None. Overflow, popping an empty list, a bad index
    and a wrong size are run-time errors.
    """

    @staticmethod
    @building
    def empty(dtype: DTypeLike, dims: Sequence[int | None], capacity: int) -> TensorList:
        """A list with room for `capacity` elements."""
        return _list(emit("list_empty", type_code(dtype), *_element_dims(dims), capacity))

    @staticmethod
    @building
    def reserve(
        dtype: DTypeLike, dims: Sequence[int | None], length: Size, capacity: int = 0
    ) -> TensorList:
        """A list of `length` elements that read as zeros until they are set."""
        code = type_code(dtype)
        return _list(emit("list_reserve", code, *_element_dims(dims), size(length), capacity))

    @staticmethod
    @building
    def from_tensor(x: Operand, capacity: int = 0) -> TensorList:
        """A list of x's slices along its first dimension."""
        return _list(emit("list_from_tensor", as_op(x), capacity))

    @building
    def push(self, element: Operand) -> TensorList:
        """The list with one more element at its end."""
        return _list(emit("list_push", as_op(self), self._element(element)))

    @building
    def pop(self) -> tuple[TensorList, Op]:
        """The list without its last element, and that element."""
        rest, last = emit("list_pop", as_op(self))
        return _list(rest), last

    @building
    def __getitem__(self, index: Size) -> Op:
        return emit("list_get", as_op(self), self._position(index))

    @building
    def set(self, index: Size, element: Operand) -> TensorList:
        """The list with one element replaced."""
        return _list(emit("list_set", as_op(self), self._position(index), self._element(element)))

    @building
    def length(self) -> Op:
        """The number of elements, as s32."""
        return emit("list_length", as_op(self))

    @building
    def element_shape(self, *, dtype: DTypeLike = "s32") -> Op:
        """The sizes that the list was declared with, and -1 for None."""
        return emit("list_element_shape", as_op(self), type_code(dtype))

    @building
    def stack(self) -> Op:
        """The elements along a new first dimension. Smaller ones are extended with zeros."""
        return emit("list_stack", as_op(self))

    @building
    def gather(self, indices: Operand) -> Op:
        """The same for the elements at a vector of indices."""
        return emit("list_gather", as_op(self), as_op(indices, "s32"))

    @building
    def concat(self) -> Op:
        """The elements joined along their own first dimension."""
        return emit("list_concat", as_op(self))

    def __iter__(self) -> NoReturn:
        raise TypeError("a list has no length until it runs; use ops.while_loop, or stack it")

    def _position(self, index: Size) -> Op:
        return self.length() + index if isinstance(index, int) and index < 0 else size(index)

    def _element(self, value: Operand) -> Op:
        return value if isinstance(value, Op) else as_op(value, self.stack().shape.type)

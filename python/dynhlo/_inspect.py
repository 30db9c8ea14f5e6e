"""A read-only view of instructions and computations, and what value inference knows of them."""

from __future__ import annotations

from ctypes import byref, c_int32, c_int64
from functools import cached_property
from typing import Any

from ._api import QUESTIONS, lib
from ._errors import InvalidError, check
from ._literal import taken_value
from ._native import Handle, checked, from_c_string, output_of
from ._shape import Shape, shape_at


class Owner(Handle):
    """A module or a root builder, which instructions keep alive."""

    is_module = True

    @cached_property
    def inference(self) -> Handle:
        return Handle(output_of(lib.inference_new), lib.inference_free)


def dimension_of(shape: Shape, dimension: int) -> int:
    """As in numpy, a negative dimension counts from the last."""
    rank = len(shape.dims)
    if not -rank <= checked(dimension, c_int64, "a dimension") < rank:
        raise InvalidError(f"{shape} has no dimension {dimension}")
    return int(dimension) % rank


class Instruction:
    """One op of a module or of a builder."""

    def __init__(self, owner: Owner, pointer: int) -> None:
        self._owner = owner
        self._pointer = pointer

    @property
    def name(self) -> str:
        """The name in HLO text. A builder's ops get theirs when they are built."""
        return from_c_string(lib.op_name(self._pointer))

    @property
    def opcode(self) -> str:
        """As HLO text spells it, such as "get-tuple-element"."""
        return from_c_string(lib.op_opcode(self._pointer))

    @cached_property
    def shape(self) -> Shape:
        """The declared shape, with bounds for dynamic dimensions."""
        return shape_at(lib.op_shape(self._pointer))

    @property
    def operands(self) -> tuple[Instruction, ...]:
        """The instructions whose values it takes."""
        numbers = range(lib.op_operand_count(self._pointer))
        return tuple(Instruction(self._owner, lib.op_operand(self._pointer, i)) for i in numbers)

    @property
    def callees(self) -> tuple[Computation, ...]:
        """The computations that it calls: a loop's condition comes before its body."""
        numbers = range(lib.op_callee_count(self._pointer))
        return tuple(Computation(self._owner, lib.op_callee(self._pointer, i)) for i in numbers)

    @property
    def source(self) -> tuple[str, int] | None:
        """The file and line that it came from."""
        line = c_int32()
        file = lib.op_source(self._pointer, byref(line))
        return (from_c_string(file), line.value) if file else None

    @property
    def source_name(self) -> str | None:
        """The frontend's name for it."""
        return from_c_string(lib.op_source_name(self._pointer)) or None

    def lower_bound(self) -> Any:
        """The least that each element can be, in an array of the shape's bounds."""
        return self._infer("lower_bound")

    def upper_bound(self) -> Any:
        """The most that each element can be, in an array of the shape's bounds."""
        return self._infer("upper_bound")

    def constant_value(self) -> Any:
        """Each element's value where it is known before any run, and zero elsewhere."""
        return self._infer("constant_value")

    def is_dynamic(self) -> Any:
        """True for each element that has no known constant value."""
        return self._infer("is_dynamic")

    def size_range(self, dimension: int) -> tuple[int, int]:
        """The least and the greatest actual size of a dimension."""
        lower, upper, d = c_int64(), c_int64(), dimension_of(self.shape, dimension)
        check(lib.infer_size(self._owner.inference, self._pointer, d, byref(lower), byref(upper)))
        return lower.value, upper.value

    def _infer(self, question: str) -> Any:
        inference = self._owner.inference
        return taken_value(output_of(lib.infer, inference, self._pointer, QUESTIONS[question]))

    def __eq__(self, other: object) -> Any:
        return isinstance(other, Instruction) and self._pointer == other._pointer

    def __hash__(self) -> int:
        return self._pointer

    def __repr__(self) -> str:
        named = f"{self.name} = " if self.name else ""
        return f"<{type(self).__name__} {named}{self.shape} {self.opcode}>"


class Computation:
    """A function within a module."""

    def __init__(self, owner: Owner, pointer: int) -> None:
        self._owner = owner
        self._pointer = pointer

    @property
    def name(self) -> str:
        """The name in HLO text."""
        return from_c_string(lib.computation_name(self._pointer))

    @property
    def parameters(self) -> tuple[Instruction, ...]:
        """By their numbers."""
        return self._list(lib.computation_parameter_count, lib.computation_parameter)

    @property
    def instructions(self) -> tuple[Instruction, ...]:
        """All of them, each after its operands."""
        return self._list(lib.computation_op_count, lib.computation_op)

    @property
    def root(self) -> Instruction:
        """The instruction whose value is the result."""
        return Instruction(self._owner, lib.computation_root(self._pointer))

    def _list(self, count: Any, item: Any) -> tuple[Instruction, ...]:
        numbers = range(count(self._pointer))
        return tuple(Instruction(self._owner, item(self._pointer, i)) for i in numbers)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Computation) and self._pointer == other._pointer

    def __hash__(self) -> int:
        return self._pointer

    def __repr__(self) -> str:
        return f"<Computation {self.name}>"

"""Python functions as computations: reducers, branches and loop bodies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ._api import lib
from ._builder import Builder, as_op, current, emit, pack, unpack
from ._callbacks import Guard, guarded
from ._errors import Error, InvalidError
from ._inspect import Computation
from ._module import Module
from ._op import Op
from ._shape import TYPE_CODES, Shape, ShapeLike

_RAISED = "a Python function raised an exception"
T = TypeVar("T")
Function = Callable[..., Any] | Computation
"""A Python function of ops, a module, or a computation of a module."""


class _Inner(Builder):
    """A sub-builder. It takes an op from further out only through `closure`."""

    def __init__(self, parent: Builder, pointer: int, closure: Closure | None = None) -> None:
        self._owner, self._pointer, self._parameter_count = parent._owner, pointer, 0
        self._parent, self._closure = parent, closure
        self._stand_ins: dict[int, Op] = {}

    def _encloses(self, op: Op) -> bool:
        parent = self._parent
        return op._builder is parent or (isinstance(parent, _Inner) and parent._encloses(op))

    def _own(self, op: Op) -> Op:
        if op._builder is self or not self._encloses(op):
            return super()._own(op)
        if op._pointer not in self._stand_ins:
            self._stand_ins[op._pointer] = self._stand_in(op)
        return self._stand_ins[op._pointer]

    def _stand_in(self, op: Op) -> Op:
        if op.opcode == "constant":
            return self._emit("copy_op", op._pointer, None, 0, None, None)
        if self._closure is None:
            raise InvalidError(
                f"{op!r} is from outside this function; only those of cond, switch and while_loop"
                " can use such ops"
            )
        # This attempt will be dropped. A placeholder lets it go on, and find the others too.
        self._closure.missing[op._pointer] = op
        with self:
            shape = lib.op_shape(op._pointer)
            return _with_bounds_of(op, self._emit("custom_call", "missing", [], 0, shape, None))


def _will_be_dropped(builder: Builder) -> bool:
    if not isinstance(builder, _Inner):
        return False
    return bool(builder._closure and builder._closure.missing) or _will_be_dropped(builder._parent)


def imported(computation: Module | Computation) -> int:
    builder = current()
    if not isinstance(computation, Module | Computation):
        raise TypeError(f"expected a Module or a Computation, not {computation!r:.80}")
    if isinstance(computation, Module):
        return builder._call("import", computation._owner)
    if computation._owner.is_module:
        builder._call("import", computation._owner)
    return computation._pointer


def _new_inner(name: str, closure: Closure | None = None) -> _Inner:
    parent = current()
    return _Inner(parent, lib.builder_new(name.encode(), parent._pointer), closure)


def computation(function: Function, shapes: Sequence[ShapeLike], name: str) -> int:
    """An hlo_computation with parameters of these shapes."""
    if isinstance(function, Module | Computation):
        return imported(function)
    with _new_inner(name) as inner:
        result = function(*[inner.parameter(shape) for shape in shapes])
        inner._mark_source()
        return inner._call("build_computation", pack(result))


def reducer(function: Function | str, inputs: Sequence[Op]) -> int:
    """A computation of two scalars for each input, or that of an opcode such as "add"."""
    if isinstance(function, str):
        return current()._call("reducer", function, TYPE_CODES[inputs[0].shape.type])
    return computation(function, [Shape(x.shape.type) for x in inputs] * 2, "reducer")


def _with_bounds_of(outer: Op, inner: Op) -> Op:
    """Value inference stops at a parameter, so a clamp restates what is known of a size."""
    shape = outer.shape
    if shape.type not in ("s32", "s64", "u32", "u64") or shape.dims:
        return inner
    lower, upper = outer.lower_bound(), outer.upper_bound()
    if upper == np.iinfo(shape.dtype).max:
        return inner
    return emit("clamp", as_op(lower), inner, as_op(upper))


class _Incomplete(BaseException):
    """A function used ops that its closure does not carry yet."""


class Closure:
    """The ops from outside that the functions of a conditional or a loop use.

    HLO's computations see only their parameters. So the functions get the tuple of the operand and
    those ops, and are built again whenever they turn out to use more.
    """

    def __init__(self, operand: Any) -> None:
        self.operand = operand
        self.carried: list[Op] = []
        self.missing: dict[int, Op] = {}
        self.outer = current()

    def complete(self, attempt: Callable[[Op], T]) -> T:
        """Calls `attempt` with the functions' packed argument, until that holds all they use."""
        while True:
            try:
                return attempt(self.packed(self.operand))
            except _Incomplete:
                self.carried += self.missing.values()
                self.missing.clear()

    def packed(self, operand: Any) -> Op:
        return pack((operand, *self.carried) if self.carried else operand)

    def operand_in(self, packed: Op) -> Op:
        return current()._emit("get_tuple_element", packed, 0) if self.carried else packed

    def apply(self, function: Callable[[Any], Op], builder: Builder, argument: Op) -> int:
        """Builds `function` of the operand that is in `argument`, and returns its hlo_op."""
        with builder:
            if builder is not self.outer and isinstance(builder, _Inner):
                for i, op in enumerate(self.carried, start=1):
                    part = builder._emit("get_tuple_element", argument, i)
                    builder._stand_ins[op._pointer] = _with_bounds_of(op, part)
            try:
                result = builder._own(function(unpack(self.operand_in(argument), self.operand)))
            except Exception:
                if self.missing:  # A placeholder may be the cause.
                    raise _Incomplete from None
                raise
            finally:
                builder._mark_source()
        for op in self.missing.values():
            self.outer._own(op)
        # Inside an attempt that is dropped anyway, a second one would double the work per level.
        if self.missing and not _will_be_dropped(self.outer):
            raise _Incomplete
        return result._pointer

    def branch(self, function: Callable[[Any], Op], shape: Shape) -> int:
        inner = _new_inner("branch", self)
        return inner._call("build_computation", self.apply(function, inner, inner.parameter(shape)))

    def emit(self, name: str, *arguments: object) -> Op:
        """Calls hlo_NAME. The Python functions among its arguments become hlo_build_functions."""
        # An Error goes back through C, which may be only trying a shape, and may then go on.
        errors: list[Error] = []

        def lower(function: Callable[[Any], Op]) -> Any:
            def build(pointer: int, argument: int) -> Any:
                outer = self.outer
                builder = outer if pointer == outer._pointer else _Inner(outer, pointer, self)
                try:
                    return self.apply(function, builder, Op(builder, argument))
                except Error as error:
                    errors[:] = [error]
                    return lib.builder_fail(pointer, _RAISED.encode())

            return guarded("build_function", build, lambda: None)

        try:
            with Guard():
                return self.outer._emit(name, *[lower(x) if callable(x) else x for x in arguments])
        except Error as error:
            if _RAISED not in str(error):
                raise
        raise errors.pop()

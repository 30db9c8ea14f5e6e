"""Python functions as computations: reducers, branches and loop bodies."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_void_p, cast
from typing import Any

from ._api import lib
from ._builder import Builder, current, pack, unpack
from ._callbacks import Guard, guarded
from ._errors import Error
from ._inspect import Computation
from ._module import Module
from ._op import Op
from ._shape import TYPE_CODES, Shape, ShapeLike

_RAISED = "a Python function raised an exception"
_FRAMES_PER_LEVEL = 16
_limit_lock = threading.Lock()
Function = Callable[..., Any] | Computation
"""A Python function of ops, a module, or a computation of a module."""


class _Inner(Builder):
    """A sub-builder. It captures the ops from further out that it is given."""

    def __init__(self, parent: Builder, pointer: int) -> None:
        self._owner, self._pointer, self._parameter_count = parent._owner, pointer, 0
        self._parent = parent

    def _own(self, op: Op) -> Op:
        around: Builder = self
        while around is not op._builder and isinstance(around, _Inner):
            around = around._parent
        if op._builder is self or op._builder is not around:
            return super()._own(op)
        return self._emit("capture", op._pointer)


def imported(computation: Module | Computation) -> int:
    builder = current()
    if not isinstance(computation, Module | Computation):
        raise TypeError(f"expected a Module or a Computation, not {computation!r:.80}")
    if isinstance(computation, Module):
        return builder._call("import", computation._owner)
    if computation._owner.is_module:
        builder._call("import", computation._owner)
    return computation._pointer


def computation(function: Function, shapes: Sequence[ShapeLike], name: str) -> int:
    """An hlo_computation with parameters of these shapes."""
    if isinstance(function, Module | Computation):
        return imported(function)
    parent = current()
    with _Inner(parent, lib.builder_new(name.encode(), parent._pointer)) as inner:
        result = function(*[inner.parameter(shape) for shape in shapes])
        inner._mark_source()
        return inner._call("build_computation", pack(result))


def reducer(function: Function | str, inputs: Sequence[Op]) -> int:
    """A computation of two scalars for each input, or that of an opcode such as "add"."""
    if isinstance(function, str):
        return current()._call("reducer", function, TYPE_CODES[inputs[0].shape.type])
    return computation(function, [Shape(x.shape.type) for x in inputs] * 2, "reducer")


@contextmanager
def _room_for_a_level() -> Iterator[None]:
    """Keeps our own frames from counting against Python's limit. The library limits the levels."""

    def change(frames: int) -> None:
        with _limit_lock:
            sys.setrecursionlimit(sys.getrecursionlimit() + frames)

    change(_FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        change(-_FRAMES_PER_LEVEL)


class Functions:
    """The Python functions of a conditional or a loop, each of which takes its operand."""

    def __init__(self, operand: Any) -> None:
        self._outer, self._operand = current(), operand
        # An Error goes back through C, which may be only trying a shape, and may then go on.
        self._errors: list[Error] = []
        self._callbacks: list[Any] = []

    def lower(self, function: Callable[[Any], Op]) -> int:
        """An hlo_build_function that lasts as long as this object."""
        outer, operand, errors = self._outer, self._operand, self._errors

        def build(pointer: int, argument: int) -> Any:
            try:
                with outer if pointer == outer._pointer else _Inner(outer, pointer) as builder:
                    try:
                        result = function(unpack(Op(builder, argument), operand))
                        return builder._own(result)._pointer
                    finally:
                        builder._mark_source()
            except Error as error:
                errors[:] = [error]
                return lib.builder_fail(pointer, _RAISED.encode())

        self._callbacks.append(guarded("build_function", build, lambda: None))
        return cast(self._callbacks[-1], c_void_p).value or 0

    def emit(self, name: str, *arguments: object) -> Op:
        """Calls hlo_NAME, and raises what a function raised."""
        try:
            with _room_for_a_level(), Guard():
                return self._outer._emit(name, *arguments)
        except Error as error:
            if _RAISED not in str(error):
                raise
        raise self._errors.pop()

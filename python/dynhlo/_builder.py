"""Builders, and how a Python call becomes a call on one."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from ctypes import c_void_p
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from numpy.typing import DTypeLike

from ._api import lib
from ._errors import InvalidError, exception_from
from ._inspect import Instruction, Owner
from ._literal import as_array, copied_literal, has_own_type, is_nested
from ._module import Module, module_at
from ._native import c_string, checked, output_of, pointers
from ._op import Op, Operand
from ._shape import ShapeLike, shape_text, type_name

P = ParamSpec("P")
T = TypeVar("T")

_PACKAGE = os.path.dirname(__file__) + os.sep
_open: ContextVar[tuple[Builder, ...]] = ContextVar("open builders", default=())


class Builder:
    """Makes a module op by op. A call that fails raises, and leaves the builder usable.

    An op goes to the builder of its operands, or if it has none to that of the innermost `with`.
    One thread at a time may use a builder.
    """

    def __init__(self, name: str = "main") -> None:
        self._owner = Owner(lib.builder_new(c_string(name), None), lib.builder_free)
        self._owner.is_module = False
        self._pointer = self._owner.pointer
        self._parameter_count = 0

    def parameter(self, shape: ShapeLike, name: str | None = None) -> Op:
        """The next parameter. `name` is its keyword when the module is called."""
        self._mark_source(name)
        op = self._emit("parameter", self._parameter_count, self._shape(shape), name)
        self._parameter_count += 1
        return op

    def constant(self, value: Operand, dtype: DTypeLike = None) -> Op:
        """A copy of a number or an array. Without a type, Python's numbers are s32 and f32."""
        self._mark_source()
        name = None if dtype is None else type_name(dtype)
        op = self._emit("constant_literal", copied_literal(as_array(value, name)))
        return op if name in (None, op.shape.type) else op.astype(dtype)

    def build(self, root: Any) -> Module:
        """A module that returns an op, or a tuple of them. The builder can go on."""
        with self:
            self._mark_source()
            return module_at(output_of(lib.build, self._pointer, pack(root)._pointer), {})

    def __enter__(self) -> Builder:
        _open.set((*_open.get(), self))
        return self

    def __exit__(self, *exception: object) -> None:
        _open.set(_open.get()[:-1])

    def _mark_source(self, name: str | None = None) -> None:
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        file, line = (c_string(frame.f_code.co_filename), frame.f_lineno) if frame else (None, 0)
        lib.builder_set_source(self._pointer, c_string(name) if name else None, file, line)

    def _own(self, op: Op) -> Op:
        if op._builder is self:
            return op
        if op._owner is self._owner:
            raise InvalidError(f"{op!r} was made inside a function, and is used outside it")
        raise InvalidError(f"{op!r} belongs to another builder")

    def _lower(self, argument: object, c_type: Any, function: str) -> object:
        if isinstance(argument, Op):
            if c_type is not c_void_p:
                raise TypeError(
                    f"{function} needs a value that is known while building, not {argument!r}"
                )
            return self._own(argument)._pointer
        if isinstance(argument, list) and c_type is c_void_p:
            return pointers(self._own(op)._pointer for op in argument)
        return checked(argument, c_type, f"an argument of {function}")

    def _call(self, name: str, *arguments: object) -> int:
        """Calls hlo_NAME on this builder. A list stands for an array of ops."""
        function = getattr(lib, name)
        pairs = zip(arguments, function.argtypes[1:], strict=True)
        result: int = function(self._pointer, *[self._lower(x, kind, name) for x, kind in pairs])
        if error := lib.builder_take_error(self._pointer):
            raise exception_from(error)
        return result

    def _emit(self, name: str, *arguments: object) -> Op:
        return Op(self, self._call(name, *arguments))

    def _shape(self, shape: ShapeLike) -> int:
        return self._call("shape_of", shape_text(shape))


def current() -> Builder:
    if not (builders := _open.get()):
        raise InvalidError("no operand is an op, so call this in dynhlo.trace or `with builder:`")
    return builders[-1]


def ops_in(value: object) -> Iterator[Op]:
    if isinstance(value, Op):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from ops_in(part)


def building(function: Callable[P, T]) -> Callable[P, T]:
    """Runs a public function with its builder current, and its caller's line as the source."""

    @functools.wraps(function)
    def call(*arguments: P.args, **named: P.kwargs) -> T:
        first, builders = next(ops_in((arguments, named)), None), _open.get()
        if first is None or (builders and builders[-1]._owner is first._owner):
            current()._mark_source()
            return function(*arguments, **named)
        with first._builder as builder:
            builder._mark_source()
            return function(*arguments, **named)

    return call


def emit(name: str, *arguments: object) -> Op:
    return current()._emit(name, *arguments)


def c_shape(shape: ShapeLike) -> int:
    return current()._shape(shape)


def as_op(value: Operand, wanted: str | None = None) -> Op:
    """Python's numbers and lists become constants of the `wanted` type."""
    if isinstance(value, Op):
        return value
    if isinstance(value, Instruction | tuple) or any(True for _ in ops_in(value)):
        raise TypeError(f"expected one op of a builder, an array or a number, not {value!r:.80}")
    return emit("constant_literal", copied_literal(as_array(value, wanted)))


def alike(*values: Operand) -> list[Op]:
    """Ops, among which Python's numbers take the type of the others."""
    typed = {i: as_op(x) for i, x in enumerate(values) if isinstance(x, Op) or has_own_type(x)}
    wanted = "f32" if any(isinstance(x, float) for x in values) else None
    wanted = next((op.shape.type for op in typed.values()), wanted)
    return [typed[i] if i in typed else as_op(x, wanted) for i, x in enumerate(values)]


def parts_of(value: Any) -> list[Any] | None:
    if isinstance(value, dict):
        return [value[key] for key in sorted(value)]
    return list(value) if is_nested(value) else None


def pack(value: Any) -> Op:
    """One op for nested tuples, dicts (by sorted key) and lists of ops or arrays."""
    parts = parts_of(value)
    return as_op(value) if parts is None else emit("tuple", list(map(pack, parts)), len(parts))


def keys_in(value: Any) -> list[list[Any]]:
    """The keys of each dict, which `pack` forgets."""
    own = [sorted(value)] if isinstance(value, dict) else []
    return own + [keys for part in parts_of(value) or () for keys in keys_in(part)]


def unpack(op: Op, like: Any) -> Any:
    """The inverse of `pack`, with the structure of `like`."""
    parts = parts_of(like)
    if parts is None:
        return type(like)(op._builder, op._pointer) if isinstance(like, Op) else op
    found = [unpack(emit("get_tuple_element", op, i), part) for i, part in enumerate(parts)]
    if isinstance(like, dict):
        return dict(zip(sorted(like), found, strict=True))
    return like._make(found) if hasattr(like, "_make") else type(like)(found)


def _positional_names(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def trace(function: Callable[..., Any], *shapes: ShapeLike) -> Module:
    """Makes a module by calling a function once, on a parameter of each shape."""
    name = getattr(function, "__name__", "")
    names = dict(enumerate(_positional_names(function)))
    with Builder(name if name.isidentifier() else "main") as builder:
        lib.builder_keep_unused_checks(builder._pointer)
        parameters = [builder.parameter(shape, names.get(i)) for i, shape in enumerate(shapes)]
        return builder.build(function(*parameters))

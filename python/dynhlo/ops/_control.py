"""Tuples, calls and control flow.

The functions of `cond`, `switch` and `while_loop` take and return ops, or nested tuples, lists and
dicts of them, and may use ops from outside. They may be called more than once.
"""

import builtins
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any

from .._api import lib
from .._builder import as_op, building, c_shape, current, emit, keys_in, pack, parts_of, unpack
from .._errors import InvalidError
from .._inspect import Computation, Instruction
from .._literal import copied_literal
from .._module import Module
from .._native import options, pointers
from .._nested import Function, Functions, computation, imported
from .._op import Op, Operand
from .._shape import ShapeLike, shape_at, shape_text
from ._arguments import Size, exactly, size

__all__ = [
    "call", "cond", "copy", "copy_op", "custom_call", "custom_derivative", "domain",
    "get_tuple_element", "inline", "optimization_barrier", "stop_gradient", "switch", "tuple",
    "while_loop",
]  # fmt: skip


@building
def tuple(*elements: Any) -> Op:
    """A tuple. Python's own tuples serve too, wherever an op takes one."""
    return pack(elements)


@building
def get_tuple_element(x: Any, index: int) -> Op:
    """An element of a tuple: `x[index]`."""
    return emit("get_tuple_element", pack(x), index)


def _callee(function: Function, operands: list[Op]) -> int:
    return computation(function, [x.shape for x in operands], "called")


@building
def call(function: Function, *operands: Any) -> Op:
    """Calls a module, a computation of one, or a Python function made into a computation."""
    packed = [pack(x) for x in operands]
    return emit("call", _callee(function, packed), packed, len(packed))


@building
def inline(function: Module | Computation, *operands: Any) -> Op:
    """Copies the ops of a module or computation, with `operands` for its parameters."""
    return emit("inline", imported(function), [pack(x) for x in operands], len(operands))


@building
def copy_op(
    op: Instruction,
    operands: Sequence[Operand],
    callees: Sequence[Module | Computation] | None = None,
    shape: ShapeLike | None = None,
) -> Op:
    """An op with the opcode, attributes and source of any instruction, on new operands."""
    if not isinstance(op, Instruction):
        raise TypeError(f"copy_op takes an instruction, not {op!r}")
    given = op.callees if callees is None else exactly(len(op.callees), callees, "callees")
    called = pointers(imported(each) for each in given)
    declared = None if shape is None else c_shape(shape)
    return emit(
        "copy_op", op._pointer, [pack(x) for x in operands], len(operands), called, declared
    )


def _check_keys(first: str, a: Any, second: str, b: Any) -> None:
    if keys_in(a) != keys_in(b):
        raise InvalidError(f"{first} dicts with the keys {keys_in(a)}, but {second} {keys_in(b)}")


class _Branches:
    """Calls a conditional's functions, and remembers the structure of what they return."""

    result: Any = None

    def packing(self, function: Callable[..., Any]) -> Callable[[Any], Op]:
        def build(operands: Any) -> Op:
            inside = isinstance(function, Module)
            result = call(function, *operands) if inside else function(*operands)
            if self.result is not None:
                _check_keys("one branch returns", self.result, "another", result)
            self.result = result
            return pack(result)

        return build


@building
def cond(
    predicate: Operand, on_true: Callable[..., Any], on_false: Callable[..., Any], *operands: Any
) -> Any:
    """`on_true(*operands)` if a scalar predicate holds, and else `on_false(*operands)`.

    The results' sizes and bounds may differ. If the predicate is known, only one branch is built.
    """
    holds, calls, branches = as_op(predicate), Functions(operands), _Branches()
    lowered = [calls.lower(branches.packing(each)) for each in (on_true, on_false)]
    result = calls.emit("smart_conditional", holds, pack(operands), *lowered, None)
    return unpack(result, branches.result)


@building
def switch(index: Size, functions: Sequence[Callable[..., Any]], *operands: Any) -> Any:
    """`functions[index](*operands)`, or the last if the s32 index is out of range.

    The results' sizes and bounds may differ. If the index is known, only one branch is built.
    """
    chosen, calls, branches = size(index), Functions(operands), _Branches()
    lowered = pointers(calls.lower(branches.packing(each)) for each in functions)
    result = calls.emit("smart_switch", chosen, pack(operands), lowered, len(lowered), None)
    return unpack(result, branches.result)


def _bounds_text(bounds: Any, value: Any) -> str:
    """A shape in which `()` stands for each element that is left to inference."""
    if bounds is None:
        return "()"
    if isinstance(bounds, dict):
        if not isinstance(value, dict) or not bounds.keys() <= value.keys():
            raise InvalidError(f"`bounds` has the keys {list(bounds)}, which the value lacks")
        bounds, value = [bounds.get(key) for key in sorted(value)], parts_of(value)
    if not isinstance(bounds, builtins.tuple | list):
        return shape_text(bounds)
    parts = chain(parts_of(value) or (), repeat(None))
    return f"({', '.join(map(_bounds_text, bounds, parts))})"


@building
def while_loop(
    condition: Callable[[Any], Operand],
    body: Callable[[Any], Any],
    initial: Any,
    *,
    bounds: Any = None,
) -> Any:
    """Applies `body` to a value for as long as `condition` holds of it. The value may grow.

    Its bounds are inferred where they can be. `bounds` gives the value's shape, with None for each
    element that needs none; for a dict, it may be a dict of some of the keys.
    """

    def step(value: Any) -> Op:
        result = body(value)
        _check_keys("the body takes", value, "returns", result)
        return pack(result)

    calls = Functions(initial)
    lowered = calls.lower(lambda value: as_op(condition(value))), calls.lower(step)
    shape = None if bounds is None else c_shape(_bounds_text(bounds, initial))
    return unpack(calls.emit("dynamic_while", pack(initial), *lowered, None, shape), initial)


@building
def copy(x: Operand) -> Op:
    """x, as a copy op."""
    return emit("copy", pack(x))


@building
def domain(x: Operand) -> Op:
    """x, as a domain op."""
    return emit("domain", pack(x))


@building
def optimization_barrier(x: Any) -> Any:
    """x, across which XLA moves no work."""
    return unpack(emit("optimization_barrier", pack(x)), x)


@building
def stop_gradient(x: Any) -> Any:
    """x, with a derivative of zero."""
    return unpack(emit("stop_gradient", pack(x)), x)


def custom_derivative(
    function: Function, *, jvp: Function | None = None, vjp: Function | None = None
) -> Callable[..., Op]:
    """A function of ops that calls `function`, and has these rules for its derivative.

    `jvp(*operands, result, *tangents)` gives the result's tangent, and serves both modes.
    `vjp(*operands, result, cotangent)` gives a cotangent for each operand, in reverse mode only.
    """

    @building
    def apply(*operands: Any) -> Op:
        packed = [pack(x) for x in operands]
        callee, shapes = _callee(function, packed), [x.shape for x in packed]
        result = shape_at(lib.op_shape(lib.computation_root(callee)))
        forward = jvp and computation(jvp, [*shapes, result, *shapes], "jvp")
        backward = vjp and computation(vjp, [*shapes, result, result], "vjp")
        callee = current()._call("custom_derivative", callee, forward, backward)
        return emit("call", callee, packed, len(packed))

    return apply


@building
def custom_call(
    target: str,
    operands: Sequence[Any],
    shape: ShapeLike,
    *,
    config: str | bytes = b"",
    computations: Sequence[Module | Computation] = (),
    literal: Any = None,
    has_side_effect: bool = False,
) -> Op:
    """Calls a built-in target, or one in the module's `custom_calls` option."""
    if isinstance(operands, Op):  # It would be taken apart.
        raise TypeError("custom_call takes a list of operands, not one op")
    data = config.encode() if isinstance(config, str) else bytes(memoryview(config))
    value = None if literal is None else copied_literal(literal)
    settings = options(
        "custom_call_options",
        config=data,
        config_size=len(data),
        computations=pointers(imported(each) for each in computations),
        computation_count=len(computations),
        literal=value and value.pointer,
        has_side_effect=has_side_effect,
    )
    packed = [pack(x) for x in operands]
    return emit("custom_call", target, packed, len(packed), c_shape(shape), settings)

"""JAX's own derivatives of a converted function, which are exported when a transform asks."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from . import ops
from ._api import CALLBACKS, lib
from ._builder import Builder
from ._callbacks import guarded
from ._errors import CODES, UnsupportedError
from ._jax_function import is_float0, is_key
from ._jax_scans import with_scans
from ._module import Module, module_at
from ._native import output_of
from ._shape import type_name

Converter = Callable[[Any, Sequence[Any]], tuple[Module, Any]]
"""From a jitted function and its arguments' shapes, to its module and its export."""


@dataclass(frozen=True)
class FlatFunction:
    """A JAX function from leaves to leaves."""

    call: Callable[..., Sequence[Any]]
    exported: Any
    convert: Converter
    has_64_bits: bool
    jaxpr: Any  # Of the user's function. An export has none, and JAX has only its VJP.


def flat_jaxpr(jaxpr: Any, exported: Any, convert: Converter) -> FlatFunction:
    import jax

    def call(*leaves: Any) -> Any:
        from jax.extend.core import jaxpr_as_fun

        return jaxpr_as_fun(with_scans(jaxpr) if _has_own_rules(jaxpr) else jaxpr)(*leaves)

    return FlatFunction(call, exported, convert, jax.config.values["jax_enable_x64"], jaxpr)


def flat_export(exported: Any, convert: Converter) -> FlatFunction:
    import jax

    def call(*leaves: Any) -> Any:
        arguments, named = exported.in_tree.unflatten(leaves)
        return jax.tree_util.tree_leaves(exported.call(*arguments, **named))

    dtypes = [aval.dtype for aval in (*exported.in_avals, *exported.out_avals)]
    is_wide = any(str(dtype) in ("float64", "complex128", "int64", "uint64") for dtype in dtypes)
    return FlatFunction(
        call, exported, convert, is_wide or jax.config.values["jax_enable_x64"], None
    )


def is_inexact(dtype: Any) -> bool:
    import jax

    return dtype is not None and bool(jax.dtypes.issubdtype(dtype, jax.numpy.inexact))


def _primitives_in(value: Any) -> Iterator[str]:
    for part in value if isinstance(value, tuple | list) else ():
        yield from _primitives_in(part)
    for equation in getattr(value, "eqns", ()):
        yield equation.primitive.name
        yield from _primitives_in(list(equation.params.values()))


def _has_own_rules(jaxpr: Any) -> bool:
    """Whether a function's derivative may be other than that of what it computes."""
    marks = ("custom_", "stop_gradient", "call_exported")
    return not jaxpr or any(name.startswith(marks) for name in _primitives_in(jaxpr))


def _static_shape(aval: Any) -> str:
    import jax

    if is_key(aval.dtype):
        aval = jax.eval_shape(jax.random.key_data, jax.ShapeDtypeStruct(aval.shape, aval.dtype))
    name = "pred" if is_float0(aval.dtype) else type_name(aval.dtype)
    return f"{name}[{','.join(map(str, aval.shape))}]"


def taking(module: Module, exported: Any, leaves: Sequence[int]) -> Module:
    """An export's module with a parameter for each of these leaves, and not just those it uses."""
    kept = list(exported.module_kept_var_idx)
    if kept == list(leaves):
        return module
    if not set(kept) <= set(leaves):
        raise UnsupportedError(
            "a custom rule reads an argument that the module lacks, since its value does not depend"
            " on it; transform the JaxFunction, and not its module"
        )
    shapes = dict(zip(kept, (p.shape for p in module.entry.parameters), strict=True))
    names = dict(zip(kept, module.parameter_names, strict=True))
    with Builder(module.name) as builder:
        given = {
            i: builder.parameter(
                shapes[i] if i in shapes else _static_shape(exported.in_avals[i]), names.get(i)
            )
            for i in leaves
        }
        return builder.build(ops.call(module, *(given[i] for i in kept)))


def _derivative(function: FlatFunction, wrt: Sequence[int], reverse: bool) -> Callable[..., Any]:
    """With the signature of an hlo_derivative_function's rule."""
    import jax

    count = len(function.exported.in_avals)

    def derivative(*given: Any) -> Any:
        def of_wrt(*active: Any) -> Any:
            leaves = dict(enumerate(given[:count])) | dict(zip(wrt, active, strict=True))
            results = function.call(*leaves.values())
            return tuple(x for x in results if is_inexact(x.dtype)), results

        primals, seeds = tuple(given[i] for i in wrt), given[count:]
        if reverse:
            _, pullback, results = jax.vjp(of_wrt, *primals, has_aux=True)
            return *results, *pullback(seeds)
        _, tangents, results = jax.jvp(of_wrt, primals, seeds, has_aux=True)
        return *results, *tangents

    return derivative


class _Source:
    """The derivatives of a function, for a module whose parameters are the leaves in `kept`."""

    def __init__(self, function: FlatFunction, kept: Sequence[int]) -> None:
        self.function, self.kept = function, kept
        self.rules: dict[tuple[tuple[int, ...], bool], tuple[Module | None, bool]] = {}

    def export(self, wrt: Sequence[int], reverse: bool) -> Module:
        import jax

        function, given = self.function, self.function.exported.in_avals
        outputs = [aval for aval in function.exported.out_avals if is_inexact(aval.dtype)]
        avals = [*given, *(outputs if reverse else (given[i] for i in wrt))]
        call = _derivative(function, wrt, reverse)
        with jax.enable_x64(function.has_64_bits):
            shapes = [jax.ShapeDtypeStruct(aval.shape, aval.dtype) for aval in avals]
            module, exported = function.convert(jax.jit(call), shapes)
        kept = [*self.kept, *range(len(given), len(avals))]
        derived = replace(function, call=call, exported=exported)
        return with_jax_rules(taking(module, exported, kept), derived, kept)

    def rule(self, wrt: Sequence[int], reverse: bool) -> tuple[Module | None, bool]:
        """JAX cannot reverse a while loop, nor take some derivatives at symbolic sizes."""
        first = reverse or not self.function.jaxpr
        errors = []
        for mode in (True, False) if reverse and self.function.jaxpr else (first,):
            try:
                return self.export(wrt, mode), mode
            except Exception as error:
                if not _has_own_rules(self.function.jaxpr):
                    return None, reverse
                errors.append(error)
        raise UnsupportedError(
            f"JAX's rules give the function no {'reverse' if reverse else 'forward'}-mode"
            f" derivative: {errors[0]}\nFor that of what it computes, without stop_gradient and"
            " custom rules, transform dynhlo.load(module.proto())"
        ) from errors[0]

    def answer(self, numbers: int, count: int, reverse_at: int, rule_at: int) -> None:
        reverse = ctypes.c_int32.from_address(reverse_at)
        wrt = tuple(self.kept[n] for n in (ctypes.c_int64 * count).from_address(numbers or 0))
        question = wrt, bool(reverse.value)
        if question not in self.rules:
            self.rules[question] = self.rule(*question)
        rule, reverse.value = self.rules[question]
        if rule:
            ctypes.c_void_p.from_address(rule_at).value = lib.module_retain(rule._owner)


# C may hold a module longer than Python does, even while Python shuts down. So each callback lives
# until C releases it, and the one that releases them never dies.
_callbacks: dict[int, Any] = {}
_keys = itertools.count(1)
_release = CALLBACKS["release"](_callbacks.pop)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_release))


def with_jax_rules(module: Module, function: FlatFunction, kept: Sequence[int]) -> Module:
    """The same module, which the transforms differentiate as JAX does the function."""
    key = next(_keys)
    _callbacks[key] = guarded(
        "derivative_function",
        _Source(function, kept).answer,
        lambda: lib.error_new(CODES[UnsupportedError], b"JAX gave no derivative"),
    )
    shared = output_of(lib.module_with_derivatives, module._owner, _callbacks[key], _release, key)
    return module_at(shared, module._options)

"""For test suites: random programs, comparison, tracing a difference, and shrinking a failure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from ctypes import byref, c_double, c_int32, c_uint64, c_void_p, pointer
from typing import Any, NamedTuple

from ._api import lib
from ._callbacks import Guard, guarded
from ._errors import CODES, RunError, check
from ._literal import copied_literal, copied_value, taken_value
from ._module import Module, module_at
from ._native import Handle, checked, options, positive, text_from
from ._run import callback_failure, compile_options
from ._shape import Shape, shape_at

__all__ = ["Case", "diff", "generate", "mismatch", "shrink"]


class Case(NamedTuple):
    """A module, its arguments, and what it gives for them."""

    module: Module
    arguments: tuple[Any, ...]
    result: Any


def generate(
    seed: int,
    number: int = 0,
    *,
    steps: int | None = None,
    dynamic_entry: bool = False,
    padded: bool = False,
) -> Case:
    """A random dynamic program on which all correct backends agree, as `dynhlo generate` makes."""
    settings = options(
        "generate_options",
        steps=positive(steps, "steps"),
        dynamic_entry=dynamic_entry,
        padded=padded,
    )
    made = module, arguments, result = c_void_p(), c_void_p(), c_void_p()
    numbers = checked(seed, c_uint64, "seed"), checked(number, c_uint64, "number")
    check(lib.generate(*numbers, settings, *map(byref, made)))
    return Case(
        module_at(module.value or 0, {}),
        taken_value(arguments.value or 0),
        taken_value(result.value or 0),
    )


def _tolerance(rtol: float | None, atol: float | None) -> Any:
    limits = {"rtol": rtol, "atol": atol}
    return options(
        "tolerance", **{k: pointer(c_double(x)) for k, x in limits.items() if x is not None}
    )


def mismatch(
    got: Any, want: Any, *, rtol: float | None = None, atol: float | None = None
) -> str | None:
    """How two arrays or tuples differ, or None. Tolerances default as in `dynhlo test`."""
    wanted = copied_literal(want)
    given = copied_literal(got, shape_at(lib.literal_shape(wanted)))
    return text_from(lib.literal_mismatch, given, wanted, _tolerance(rtol, atol))


def _argument_tuple(module: Module, arguments: Sequence[Any]) -> Handle:
    shapes = tuple(parameter.shape for parameter in module.entry.parameters)
    return copied_literal(
        tuple(module._in_order(tuple(arguments), {})), Shape("tuple", elements=shapes)
    )


def _borrowed(module: int, like: Module) -> Module:
    return module_at(lib.module_retain(module), like._options)


def diff(
    module: Module,
    *arguments: Any,
    backend: Callable[..., Any] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> str | None:
    """Names the first instruction at which a run departs from the reference's, or gives None.

    `backend(module, *arguments)` runs a part of the module, and an exception counts as its failure.
    The default is the module's own engine.
    """

    def run(part: int, values: int, result: int) -> Any:
        assert backend
        try:
            value = copied_literal(backend(_borrowed(part, module), *copied_value(values)))
        except Exception as error:
            return lib.error_new(CODES[RunError], f"the backend raised {error!r}".encode())
        c_void_p.from_address(result).value = lib.literal_retain(value)
        return None

    compiling, _targets = compile_options(module._options)
    settings = options(
        "diff_options",
        backend=guarded("backend_function", run, callback_failure) if backend else None,
        compile=compiling,
        tolerance=_tolerance(rtol, atol),
        progress=guarded("progress", lambda trial: False, lambda: True),
    )
    with Guard():
        return text_from(
            lambda *given: lib.diff(*given, None),
            module._owner,
            _argument_tuple(module, arguments),
            settings,
        )


def shrink(module: Module, fails: Callable[..., object], *arguments: Any) -> Case:
    """The smallest module found for which `fails(module, *arguments)` is still true.

    Arguments shrink with the module, and `result` is the reference's. With none, it is None.
    """

    def test(candidate: int, values: int | None, result: int | None, answer: int) -> None:
        given = copied_value(values) if values else ()
        c_int32.from_address(answer).value = bool(fails(_borrowed(candidate, module), *given))

    given = _argument_tuple(module, arguments) if arguments else None
    settings = options("shrink_options", with_result=bool(arguments))
    smallest, values = c_void_p(), c_void_p()
    with Guard():
        callback = guarded("test_function", test, callback_failure)
        check(lib.shrink(module._owner, given, callback, settings, byref(smallest), byref(values)))
    found = module_at(smallest.value or 0, module._options)
    if not values.value:
        return Case(found, (), None)
    shrunk = taken_value(values.value)
    return Case(found, shrunk, found.with_options(engine="reference")(*shrunk))

"""numpy's ufuncs and functions on ops, and so the meaning of Op's operators and methods."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._builder import building
from .._errors import UnsupportedError
from .._op import Op
from . import indexing, joining, makers, products, reductions, searching, shapes, ufuncs
from .basics import FUNCTIONS

__all__ = [
    "call_function", "call_ufunc", "indexing", "joining", "makers", "products", "reductions",
    "searching", "shapes", "ufuncs",
]  # fmt: skip

_UFUNC_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": ufuncs.apply,
    "accumulate": reductions.ufunc_accumulate,
    "outer": products.ufunc_outer,
    "reduce": reductions.ufunc_reduce,
}
# Arguments that ask for nothing beyond what an op gives anyway.
_IDLE: dict[str, tuple[object, ...]] = {
    "out": (None,),
    "dtype": (None,),
    "device": (None, "cpu"),
    "where": (True,),
    "order": (None, "C", "K"),
    "subok": (False, True),
    "copy": (None, False, True),
}


def _call(
    name: str, function: Callable[..., Any], arguments: Sequence[Any], named: Mapping[str, Any]
) -> Any:
    signature, taken = inspect.signature(function), {}
    for key, value in named.items():
        if key in signature.parameters:
            taken[key] = value
        elif not (isinstance(value, str | bool | None) and value in _IDLE.get(key, ())):
            advice = "; an op is a value, so use the result" if key == "out" else ""
            raise UnsupportedError(f"{name} does not take `{key}` on ops{advice}")
    try:
        signature.bind(*arguments, **taken)
    except TypeError as error:
        raise UnsupportedError(f"{name} on ops: {error}") from None
    return function(*arguments, **taken)


@building
def call_function(
    _: Op, function: Callable[..., Any], arguments: Sequence[Any], named: Mapping[str, Any]
) -> Any:
    """The op, which may have come as `like=`, says which builder to use."""
    name = f"{function.__module__}.{function.__name__}"
    if function not in FUNCTIONS:
        raise UnsupportedError(f"{name} is not supported on ops; ops.call_jax can apply JAX's")
    return _call(name, FUNCTIONS[function], arguments, named)


@building
def call_ufunc(
    _: Op, ufunc: Any, method: str, inputs: Sequence[Any], named: Mapping[str, Any]
) -> Any:
    name = f"the ufunc {ufunc.__name__}" + ("" if method == "__call__" else f".{method}")
    if method == "at":
        raise UnsupportedError(
            f"{name} cannot change an op; use x.at[index].add(values) or its kin"
        )
    if ufunc not in ufuncs.UFUNCS or method not in _UFUNC_METHODS:
        raise UnsupportedError(f"{name} is not supported on ops; ops.call_jax can apply JAX's")
    return _call(name, _UFUNC_METHODS[method], (ufunc, *inputs), named)

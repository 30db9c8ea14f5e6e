"""Derivatives, batching and padding: a module in, a module out, with the same options.

All but padding also take a JaxFunction and give one, whose parameters are pytrees.
"""

from collections.abc import Sequence
from ctypes import c_int32, c_int64
from functools import partial
from typing import Any, TypeVar

from ._api import NOT_MAPPED, lib
from ._callbacks import Guard
from ._errors import InvalidError, check
from ._jax_function import JaxFunction
from ._jax_transforms import derivative_of_trees, vmap_of_trees
from ._module import Module, module_at
from ._native import (
    Handle,
    c_string,
    checked,
    from_c_string,
    integers,
    options,
    output_of,
    positive,
)

Parameters = int | str | Sequence[int | str] | None
F = TypeVar("F", Module, JaxFunction)


def _transform(name: str, module: Module, *arguments: object) -> Module:
    if not isinstance(module, Module):
        raise TypeError(f"{name} takes a Module, such as one from load or trace, not {module!r}")
    builder = Handle(lib.builder_new(c_string(f"{module.name}_{name}"), None), lib.builder_free)
    function = getattr(lib, "import")(builder, module._owner)
    with Guard():  # A module from JAX calls back for its rules.
        result = getattr(lib, name)(builder, function, *arguments)
    check(lib.builder_take_error(builder))
    return module_at(output_of(lib.build_module, builder, result), module._options)


def _derivative(name: str, module: F, wrt: Parameters, **fields: Any) -> F:
    listed = [wrt] if isinstance(wrt, int | str) else wrt
    if listed is not None and not listed:
        raise InvalidError("wrt names no parameter")
    if isinstance(module, JaxFunction):
        return derivative_of_trees(name, module, listed, partial(_derivative, name, **fields))
    if listed is not None:
        fields.update(wrt=integers(map(module._number_of, listed)), wrt_count=len(listed))
    return _transform(name, module, options("derivative_options", **fields))


def grad(module: F, wrt: Parameters = None, *, trip_bound: int | None = None) -> F:
    """For a float scalar result: (parameters...) -> (value, a gradient for each of `wrt`...).

    `wrt` has parameters' numbers or names; the default is all that hold floats. `trip_bound` is the
    most iterations of a loop for which no smaller bound is inferred.
    """
    return _derivative("grad", module, wrt, trip_bound=trip_bound)


def jvp(module: F, wrt: Parameters = None, *, batch: int | None = None) -> F:
    """(parameters..., a tangent for each of `wrt`...) -> (value, tangent).

    `batch` gives every tangent a leading axis of that size.
    """
    return _derivative("jvp", module, wrt, batch=positive(batch, "batch"))


def vjp(module: F, wrt: Parameters = None, *, trip_bound: int | None = None) -> F:
    """(parameters..., the result's cotangent) -> (value, a cotangent for each of `wrt`...)."""
    return _derivative("vjp", module, wrt, trip_bound=trip_bound)


def jacobian(
    module: F, wrt: Parameters = None, *, reverse: bool = False, trip_bound: int | None = None
) -> F:
    """(parameters...) -> the Jacobian. `reverse` is cheaper when the result is the smaller."""
    return _derivative("jacobian", module, wrt, reverse=reverse, trip_bound=trip_bound)


def hessian(module: F, wrt: Parameters = None, *, trip_bound: int | None = None) -> F:
    """(parameters...) -> the Jacobian of the Jacobian."""
    return _derivative("hessian", module, wrt, trip_bound=trip_bound)


def vmap(
    module: F,
    size: int,
    in_axes: Sequence[int | None] | None = None,
    *,
    dynamic: bool = False,
    ragged: bool = False,
) -> F:
    """Maps a module over a new axis of `size`, or of at most that if `dynamic`.

    `in_axes` has the axis's place in each parameter, or None where it is not mapped. By default it
    leads, as it does in the results.

    With `ragged`, the results' sizes may differ between elements. The module then gives (results,
    sizes): each array padded with zeros to the largest, and for it a row of sizes per element.
    """
    if isinstance(module, JaxFunction):
        if ragged:
            raise InvalidError("no size in a function from JAX depends on data; leave out `ragged`")
        return vmap_of_trees(
            module, in_axes, lambda flat, axes: vmap(flat, size, axes, dynamic=dynamic)
        )
    fields: dict[str, Any] = {"is_dynamic": dynamic, "ragged": ragged}
    if in_axes is not None:
        if any(axis is not None and axis < 0 for axis in in_axes):
            raise InvalidError("in_axes cannot be negative; None leaves a parameter unmapped")
        axes = integers(NOT_MAPPED if axis is None else axis for axis in in_axes)
        fields.update(in_axes=axes, in_axis_count=len(axes))
    size = checked(size, c_int64, "size")
    return _transform("vmap", module, size, options("vmap_options", **fields))


def pad(module: Module) -> Module:
    """The module with nothing dynamic in it, for any XLA backend.

    (each array at its bounds..., all their sizes) -> (arrays likewise..., their sizes, a status).
    """
    return _transform("padded", module)


def status_message(padded: Module, status: int) -> str | None:
    """What a status of a padded module means, or None if the module never gives it."""
    message = lib.status_message(padded._owner, checked(status, c_int32, "status"))
    return None if message is None else from_c_string(message)

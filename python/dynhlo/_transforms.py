"""Derivatives, batching and padding: a module in, a module out, with the same options."""

from collections.abc import Sequence
from ctypes import c_int32, c_int64
from typing import Any

from ._api import NOT_MAPPED, lib
from ._errors import InvalidError, check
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


def _transform(name: str, module: Module, *arguments: object) -> Module:
    if not isinstance(module, Module):
        raise TypeError(f"{name} takes a Module, such as one from load or trace, not {module!r}")
    builder = Handle(lib.builder_new(c_string(f"{module.name}_{name}"), None), lib.builder_free)
    result = getattr(lib, name)(builder, getattr(lib, "import")(builder, module._owner), *arguments)
    check(lib.builder_take_error(builder))
    return module_at(output_of(lib.build_module, builder, result), module._options)


def _derivative(name: str, module: Module, wrt: Parameters, **fields: Any) -> Module:
    if wrt is not None:
        listed = [wrt] if isinstance(wrt, int | str) else wrt
        if not listed:
            raise InvalidError("wrt names no parameter")
        fields.update(wrt=integers(map(module._number_of, listed)), wrt_count=len(listed))
    return _transform(name, module, options("derivative_options", **fields))


def grad(module: Module, wrt: Parameters = None, *, trip_bound: int | None = None) -> Module:
    """For a float scalar result: (parameters...) -> (value, a gradient for each of `wrt`...).

    `wrt` has parameters' numbers or names; the default is all that hold floats. `trip_bound` is the
    most iterations of a loop for which no smaller bound is inferred.
    """
    return _derivative("grad", module, wrt, trip_bound=trip_bound)


def jvp(module: Module, wrt: Parameters = None, *, batch: int | None = None) -> Module:
    """(parameters..., a tangent for each of `wrt`...) -> (value, tangent).

    `batch` gives every tangent a leading axis of that size.
    """
    return _derivative("jvp", module, wrt, batch=positive(batch, "batch"))


def vjp(module: Module, wrt: Parameters = None, *, trip_bound: int | None = None) -> Module:
    """(parameters..., the result's cotangent) -> (value, a cotangent for each of `wrt`...)."""
    return _derivative("vjp", module, wrt, trip_bound=trip_bound)


def jacobian(
    module: Module, wrt: Parameters = None, *, reverse: bool = False, trip_bound: int | None = None
) -> Module:
    """(parameters...) -> the Jacobian. `reverse` is cheaper when the result is the smaller."""
    return _derivative("jacobian", module, wrt, reverse=reverse, trip_bound=trip_bound)


def hessian(module: Module, wrt: Parameters = None, *, trip_bound: int | None = None) -> Module:
    """(parameters...) -> the Jacobian of the Jacobian."""
    return _derivative("hessian", module, wrt, trip_bound=trip_bound)


def vmap(
    module: Module, size: int, in_axes: Sequence[int | None] | None = None, *, dynamic: bool = False
) -> Module:
    """Maps a module over a new axis of `size`, or of at most that if `dynamic`.

    `in_axes` has the axis's place in each parameter, or None where it is not mapped. By default it
    leads, as it does in the results.
    """
    fields: dict[str, Any] = {"is_dynamic": dynamic}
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

"""A padded module as a function of JAX arrays and a vector of their sizes, with its derivative."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.custom_derivatives import SymbolicZero

from ._errors import RunError
from ._literal import is_traced
from ._module import Module
from ._primitive import StaticProgram, varying_alike
from ._shape import Shape
from ._transforms import pad, status_message, vjp

_FIRST_CHECK = 2


def leaves_of(shape: Shape) -> Iterator[Shape]:
    if shape.type != "tuple":
        yield shape
    for element in shape.elements:
        yield from leaves_of(element)


def _poison(array: Any) -> Any:
    """What JAX itself gives for an index that is out of range."""
    if jnp.issubdtype(array.dtype, jnp.inexact):
        return jnp.asarray(np.nan, array.dtype)
    if array.dtype == bool:
        return True
    limits = jnp.iinfo(array.dtype)
    return jnp.asarray(limits.min or limits.max, array.dtype)


def _seed(cotangent: Any, result: Shape) -> Any:
    """JAX hands on a user's cotangent as it came, which may be from numpy or a Python number."""
    if isinstance(cotangent, SymbolicZero) or not jnp.issubdtype(result.dtype, jnp.inexact):
        return jnp.zeros(result.dims, result.dtype)
    return jnp.asarray(cotangent, result.dtype)


class PaddedCall:
    """(arrays, sizes) -> (arrays, sizes), in the convention of `pad`."""

    def __init__(self, module: Module, trip_bound: int | None) -> None:
        self.module = module
        self.program = StaticProgram(pad(module))
        self._trip_bound = trip_bound
        self._pullbacks: dict[tuple[int, ...], PaddedCall] = {}
        self._owners = [
            number
            for number, parameter in enumerate(module.entry.parameters)
            for _ in leaves_of(parameter.shape)
        ]
        self._differentiable = jax.custom_vjp(self._run, nondiff_argnums=(0,))
        self._differentiable.defvjp(self._forward, self._backward, symbolic_zeros=True)
        # A mapped cond would take both branches, and so call the host on every run.
        self._checked = custom_vmap(self._report_failures)
        self._checked.def_vmap(lambda size, is_mapped, status: (self._checked(status), True))

    def __call__(self, arrays: Sequence[Any], sizes: Any, sizes_fit: bool) -> Any:
        *arrays, sizes = varying_alike([*arrays, sizes])
        return self._differentiable(sizes_fit, arrays, sizes)

    @cached_property
    def _has_checks(self) -> bool:
        return status_message(self.program.module, _FIRST_CHECK) is not None

    def _raise_unless_zero(self, status: Any) -> Any:
        for number in np.asarray(status)[np.asarray(status) != 0].flat:
            raise RunError(status_message(self.program.module, int(number)))
        return np.int32(0)

    def _reported(self, status: Any) -> Any:
        like = jax.ShapeDtypeStruct((), np.int32)
        return status | jax.pure_callback(self._raise_unless_zero, like, status)

    def _report_failures(self, status: Any) -> Any:
        return jax.lax.cond((status != 0).any(), self._reported, lambda same: same, status)

    def _run(self, sizes_fit: bool, arrays: list[Any], sizes: Any) -> tuple[list[Any], Any]:
        *results, status = self.program([*arrays, sizes])
        if not is_traced(status):
            if self._has_checks or not sizes_fit:
                self._raise_unless_zero(status)
        elif self._has_checks or not sizes_fit:
            if self._has_checks:
                status = self._checked(status)
            # This also keeps the report for as long as any result is used.
            results = [jnp.where(status == 0, x, _poison(x)) for x in results]
        return results[:-1], results[-1]

    def _forward(self, sizes_fit: bool, given: list[Any], sizes: Any) -> Any:
        arrays = [x.value for x in given]
        results, result_sizes = self._differentiable(sizes_fit, arrays, sizes.value)
        wrt = {number: None for number, x in zip(self._owners, given, strict=True) if x.perturbed}
        return (results, result_sizes), (wrt, arrays, sizes.value, result_sizes)

    def _backward(self, sizes_fit: bool, kept: Any, cotangents: Any) -> tuple[list[Any], None]:
        perturbed, arrays, sizes, result_sizes = kept
        wrt = tuple(perturbed)
        if wrt not in self._pullbacks:
            derivative = vjp(self.module, wrt, trip_bound=self._trip_bound)
            self._pullbacks[wrt] = PaddedCall(derivative, self._trip_bound)
        seeds = [
            _seed(x, s)
            for x, s in zip(cotangents[0], leaves_of(self.module.entry.root.shape), strict=True)
        ]
        all_sizes = jnp.concatenate([sizes, result_sizes])
        results, _ = self._pullbacks[wrt]([*arrays, *seeds], all_sizes, sizes_fit)
        gradients = iter(results[len(seeds) :])
        found = [next(gradients) if number in perturbed else None for number in self._owners]
        inexact = [jnp.issubdtype(x.dtype, jnp.inexact) for x in arrays]
        return [
            x if is_inexact else None for x, is_inexact in zip(found, inexact, strict=True)
        ], None

"""JAX differentiates products and cumulative ops only along static sizes, but scans along any."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

# By primitive: the function of jax.numpy that it folds, and that function's identity.
_FOLDS = {
    "cumlogsumexp": ("logaddexp", "-inf"),
    "cummax": ("maximum", "-inf"),
    "cummin": ("minimum", "inf"),
    "cumprod": ("multiply", "1"),
    "reduce_prod": ("multiply", "1"),
}


def _as_scan(equation: Any) -> Callable[[Any], Any]:
    import jax
    import jax.numpy as jnp

    name, identity = _FOLDS[equation.primitive.name]
    options = equation.params

    def scan(x: Any, axis: int) -> tuple[Any, Any]:
        rows = jnp.moveaxis(x, axis, 0)
        total, running = jax.lax.scan(
            lambda carry, row: (getattr(jnp, name)(carry, row),) * 2,
            jnp.full(rows.shape[1:], float(identity), x.dtype),
            rows,
            reverse=options.get("reverse", False),
        )
        return total, jnp.moveaxis(running, 0, axis)

    def folded(x: Any) -> Any:
        if "axis" in options:
            return scan(x, options["axis"])[1]
        for axis in sorted(options["axes"], reverse=True):
            x = scan(x, axis)[0]
        return x

    return folded


def _rewritten(equation: Any) -> Any:
    import jax

    if equation.primitive.name not in _FOLDS:
        return equation.replace(params={k: with_scans(v) for k, v in equation.params.items()})
    operand = equation.invars[0].aval
    axes = equation.params["axes"] if "axes" in equation.params else [equation.params["axis"]]
    is_symbolic = any(jax.export.is_symbolic_dim(operand.shape[axis]) for axis in axes)
    if not is_symbolic or not jax.dtypes.issubdtype(operand.dtype, jax.numpy.inexact):
        return equation
    (call,) = jax.make_jaxpr(jax.jit(_as_scan(equation)))(operand).eqns
    return call.replace(invars=equation.invars, outvars=equation.outvars)


def with_scans(value: Any) -> Any:
    """A jaxpr, or an equation's parameter, with a scan for each such op along a symbolic size."""
    from jax.extend.core import ClosedJaxpr, Jaxpr

    if isinstance(value, Jaxpr):
        return value.replace(eqns=[_rewritten(equation) for equation in value.eqns])
    if isinstance(value, ClosedJaxpr):
        return value.replace(jaxpr=with_scans(value.jaxpr))
    return tuple(map(with_scans, value)) if type(value) is tuple else value

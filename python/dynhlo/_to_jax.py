"""Modules as functions of JAX arrays. JAX is imported only when this is used."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._errors import InvalidError, UnsupportedError
from ._literal import as_array, has_own_type, is_traced
from ._module import Module
from ._padded import Padded, require_fit
from ._shape import Shape, type_name


def _paired(value: Any, shape: Shape, name: str) -> Iterator[tuple[Any, Shape, str]]:
    if shape.type != "tuple":
        yield value, shape, name
    elif not isinstance(value, tuple | list) or len(value) != len(shape.elements):
        raise InvalidError(f"{name} is {shape}, so it takes a tuple of {len(shape.elements)}")
    for index, element in enumerate(shape.elements):
        yield from _paired(value[index], element, f"{name}[{index}]")


def _typed(value: Any, shape: Shape, name: str) -> Any:
    import jax.numpy as jnp

    array = jnp.asarray(value if has_own_type(value) else as_array(value, shape.type))
    if array.weak_type and jnp.result_type(array, np.zeros((), shape.dtype)) == shape.dtype:
        array = array.astype(shape.dtype)
    fits = array.ndim == len(shape.dims) and all(
        size <= bound if d in shape.dynamic else size == bound
        for d, (size, bound) in enumerate(zip(array.shape, shape.dims, strict=True))
    )
    if array.dtype != shape.dtype or not fits:
        given = Shape(type_name(array.dtype), array.shape)
        raise InvalidError(f"{name} is {shape}, but its argument is {given}")
    return array


def _whole(array: Any) -> Any:
    """On a mesh with explicit axes, JAX cannot pad a split array, nor map one that has no mesh."""
    import jax

    return jax.reshard(array, jax.P()) if jax.sharding.get_abstract_mesh().explicit_axes else array


def _at_bounds(value: Any, shape: Shape, name: str) -> tuple[Any, Any]:
    """An argument's data and sizes."""
    import jax.numpy as jnp

    data = _whole(_typed(value.data if isinstance(value, Padded) else value, shape, name))
    sizes = value.sizes if isinstance(value, Padded) else data.shape
    if not has_own_type(sizes) and not isinstance(sizes, tuple | list):
        raise InvalidError(f"the sizes of {name} must have one for each dimension, not {sizes!r}")
    if isinstance(sizes, tuple | list):
        sizes = jnp.array(sizes) if any(map(is_traced, sizes)) else np.array(sizes or np.arange(0))
    if sizes.dtype.kind not in "iu":
        raise InvalidError(f"the sizes of {name} must be integers, not {sizes.dtype}")
    require_fit(sizes if is_traced(sizes) else np.asarray(sizes), data.shape)
    if is_traced(sizes):
        sizes = jnp.where(sizes <= np.array(data.shape, np.int32), sizes, -1)
    elif any(sizes[d] != bound for d, bound in enumerate(shape.dims) if d not in shape.dynamic):
        raise InvalidError(f"{name} is {shape}, but its argument has the sizes {sizes}")
    room = [(0, bound - size) for size, bound in zip(data.shape, shape.dims, strict=True)]
    return jnp.pad(data, room) if data.shape != shape.dims else data, sizes.astype(np.int32)


def _require_support(shape: Shape, module: Module) -> None:
    import jax

    if shape.type == "token":
        raise UnsupportedError(f"{module!r} has a token, which JAX cannot pass")
    if jax.dtypes.canonicalize_dtype(shape.dtype) != shape.dtype:
        raise UnsupportedError(f"{module!r} has {shape}; JAX needs jax_enable_x64 for that type")


def to_jax(module: Module, *, trip_bound: int | None = None) -> Callable[..., Any]:
    """A function for `jax.jit`, `grad`, `vmap` and `shard_map`, on any of JAX's devices.

    A `<=` parameter takes an array of any size within its bounds, or a `Padded`. A result whose
    size can vary is a `Padded`. `trip_bound` serves the derivative, as it does in `vjp`.
    """
    import jax.numpy as jnp

    from ._padded_call import PaddedCall, leaves_of

    if not isinstance(module, Module):
        raise TypeError(f"to_jax takes a Module, such as one from load or trace, not {module!r}")
    call = PaddedCall(module, trip_bound)
    shapes, result = [p.shape for p in module.entry.parameters], module.entry.root.shape
    # TensorFlow's results may be short where they declare no `<=`.
    least_sizes = call.program.module.entry.root.operands[-2].lower_bound()

    def nested(shape: Shape, arrays: Iterator[Any], sizes: Any, places: Iterator[int]) -> Any:
        if shape.type == "tuple":
            return tuple(nested(element, arrays, sizes, places) for element in shape.elements)
        own = [next(places) for _ in shape.dims]
        if shape.dynamic or tuple(least_sizes[own]) != shape.dims:
            return Padded(next(arrays), sizes[own[0] : own[-1] + 1])
        return next(arrays)

    def function(*arguments: Any, **named: Any) -> Any:
        for leaf in leaves_of(Shape("tuple", elements=(*shapes, result))):
            _require_support(leaf, module)
        given = zip(module._in_order(arguments, named), shapes, module.parameter_names, strict=True)
        pairs = [_at_bounds(*leaf) for argument in given for leaf in _paired(*argument)]
        parts = [np.zeros(0, np.int32), *(sizes for _, sizes in pairs)]
        sizes_fit = not any(map(is_traced, parts))
        joined = [np.concatenate(parts)] if sizes_fit else parts
        all_sizes = jnp.concatenate([_whole(jnp.asarray(part)) for part in joined])
        arrays, sizes = call([data for data, _ in pairs], all_sizes, sizes_fit)
        return nested(result, iter(arrays), sizes, iter(range(len(least_sizes))))

    function.__name__ = function.__qualname__ = module.name
    return function

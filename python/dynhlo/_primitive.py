"""The JAX primitive that calls a static module, as part of the program that XLA compiles."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import func
from jax.interpreters import batching, mlir

from ._module import Module
from ._transforms import vmap

_call = Primitive("dynhlo")
_call.multiple_results = True


class StaticProgram:
    """A module that takes arrays and gives a flat tuple of them."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._batches: dict[tuple[int, tuple[int | None, ...]], StaticProgram] = {}
        self._jitted = jax.jit(partial(_call.bind, program=self))

    def __call__(self, arrays: Sequence[Any]) -> list[Any]:
        return list(_call.bind(*arrays, program=self))

    def __repr__(self) -> str:
        return self.module.name

    @cached_property
    def text(self) -> str:
        return self.module.stablehlo()

    def batched(self, size: int, axes: tuple[int | None, ...]) -> StaticProgram:
        if (size, axes) not in self._batches:
            self._batches[size, axes] = StaticProgram(vmap(self.module, size, axes))
        return self._batches[size, axes]


def _false_like(array: Any) -> Any:
    """A scalar that, under shard_map, varies over the mesh as the array does."""
    return jnp.zeros_like(array, bool, shape=())


def varying_alike(arrays: Sequence[Any]) -> list[Any]:
    """Under shard_map, JAX then sums the gradients of the arguments that the shards share."""
    if not jax.sharding.get_abstract_mesh().manual_axes:
        return list(arrays)
    flags = [_false_like(array) for array in arrays]
    kinds = [jax.typeof(flag) for flag in flags]
    if len(set(kinds)) == 1:
        return list(arrays)
    anywhere = reduce(jnp.logical_or, flags)
    return [jnp.where(anywhere, array, array) for array in arrays]


def _results(*arguments: Any, program: StaticProgram) -> list[Any]:
    like, shapes = arguments[-1], program.module.entry.root.shape.elements
    whole = like.sharding.update(spec=jax.P())
    return [like.update(shape=s.dims, dtype=s.dtype, sharding=whole) for s in shapes]


def _lower(context: Any, *arguments: Any, program: StaticProgram) -> Any:
    if "lapack_" in program.text:
        from jaxlib.cpu import _lapack

        _lapack.initialize()
    into = context.module_context
    name = mlir.merge_mlir_modules(
        into.module, "dynhlo", ir.Module.parse(program.text), dst_symtab=into.symbol_table
    )
    types = into.symbol_table[name].type.results
    return func.CallOp(types, ir.FlatSymbolRefAttr.get(name), arguments).results


def _batch(arrays: Sequence[Any], axes: Sequence[int | None], *, program: StaticProgram) -> Any:
    x, axis = next(pair for pair in zip(arrays, axes, strict=True) if pair[1] is not None)
    results = program.batched(x.shape[axis], tuple(axes))(arrays)
    sharding = jax.typeof(x).sharding
    if split := sharding.spec[axis]:  # The results' axis is split as the arguments' is.
        results = jax.reshard(results, sharding.update(spec=jax.P(split)))
    return results, [0] * len(results)


_call.def_impl(lambda *arrays, program: program._jitted(*arrays))
_call.def_abstract_eval(_results)
mlir.register_lowering(_call, _lower)
batching.primitive_batchers[_call] = _batch

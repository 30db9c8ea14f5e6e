"""JAX functions, exported once and run at every size. JAX is imported only when this is used."""

from __future__ import annotations

import copy
import re
import warnings
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import InvalidError, UnsupportedError
from ._jax_empty import EmptyCases
from ._jax_function import JaxFunction
from ._jax_rules import Converter, FlatFunction, flat_export, flat_jaxpr, taking, with_jax_rules
from ._jax_sizes import Bound, Symbols
from ._module import Module, load
from ._run import Options
from ._shape import dtype_of, type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _specified(function: Any, examples: tuple[Any, ...], symbols: Symbols) -> tuple[Any, list[Any]]:
    """The function under jit, and the arguments to trace it with."""
    import jax

    leaves = jax.tree_util.tree_leaves(examples)
    sizes = [size for leaf in leaves for size in getattr(leaf, "shape", ())]
    scopes = [size.scope for size in sizes if jax.export.is_symbolic_dim(size)]
    scope = scopes[0] if scopes else jax.export.SymbolicScope()

    def specification(example: Any) -> Any:
        if isinstance(example, np.ndarray | jax.Array):  # So that its elements are not held.
            return jax.eval_shape(lambda x: x, example)
        if not isinstance(example, str):
            return example
        parts = re.fullmatch(r"\s*(\w+)\[(.*)\]\s*", example)
        if not parts:
            raise InvalidError(f"{example!r} is not a shape such as 'f32[batch,3]'")
        shape = symbols.shape(parts[2], scope)
        return jax.ShapeDtypeStruct(shape, dtype_of(type_name(parts[1])))

    jitted = function if hasattr(function, "lower") else jax.jit(function)
    # JAX has no public way to ask which arguments are static.
    static = getattr(getattr(jitted, "_jit_info", None), "static_argnums", ())
    specifications = [
        x
        if i in static or i - len(examples) in static
        else jax.tree_util.tree_map(specification, x)
        for i, x in enumerate(examples)
    ]
    return jitted, specifications


def _export(jitted: Any, specifications: Iterable[Any], options: Options) -> Any:
    import jax

    targets = options.get("custom_calls") or ()
    # JAX allows only the targets that it promises to keep, but here dynhlo provides them.
    unchecked = [jax.export.DisabledSafetyCheck.custom_call(name) for name in ("ALL", *targets)]
    export = jax.export.export(jitted, platforms=["cpu"], disabled_checks=unchecked)
    with warnings.catch_warnings():  # JAX sees no use for a donated array that grows.
        warnings.filterwarnings("ignore", "Some donated buffers were not usable")
        return export(*specifications)


def _load(exported: Any, symbols: Symbols, options: Options) -> Module:
    import jax

    if exported.ordered_effects:
        raise UnsupportedError("the function has ordered effects, which only JAX can run")
    platforms = list(exported.platforms)
    runs_anywhere = jax.export.DisabledSafetyCheck.platform() in exported.disabled_safety_checks
    if runs_anywhere and "cpu" not in platforms:
        platforms[0] = "cpu"
    bounds = {
        (number, d): symbols.most(size)
        for number, leaf in enumerate(exported.module_kept_var_idx)
        for d, size in enumerate(exported.in_avals[leaf].shape)
        if jax.export.is_symbolic_dim(size)
    }
    return load(exported.mlir_module_serialized, bounds=bounds, platforms=platforms, **options)


def _convert(
    symbols: Symbols, options: Options, jitted: Any, specifications: Iterable[Any]
) -> tuple[Module, Any]:
    exported = _export(jitted, specifications, options)
    return _load(exported, symbols, options), exported


def _with_leaves(module: Module, exported: Any, flat: FlatFunction | None, leaves: range) -> Module:
    module = taking(module, exported, leaves)
    return with_jax_rules(module, flat, leaves) if flat else module


def _function_of(module: Module, exported: Any, flat: FlatFunction | None) -> JaxFunction:
    kept, every = exported.module_kept_var_idx, range(len(exported.in_avals))
    result = JaxFunction(with_jax_rules(module, flat, kept) if flat else module, exported)
    if len(kept) < len(every):
        result._with_every_leaf = partial(_with_leaves, module, exported, flat, every)
    return result


def _traced(
    jitted: Any, convert: Converter, has_64_bits: bool, specifications: Sequence[Any]
) -> JaxFunction:
    import jax

    with jax.enable_x64(has_64_bits):
        module, exported = convert(jitted, specifications)
        traced = jitted.trace(*specifications)
        flat = flat_jaxpr(traced.jaxpr, exported, convert)
    leaves = jax.tree_util.tree_leaves(traced.args_info)
    if donated := [n for n, i in enumerate(exported.module_kept_var_idx) if leaves[i].donated]:
        module = module.donating(*donated)
    return _function_of(module, exported, flat)


def from_jax(
    function: Any, /, *examples: Any, bound: Bound = None, **options: Unpack[Options]
) -> JaxFunction:
    """Converts a JAX function, a `jax.export.Exported`, or the bytes of a serialized one.

    A function needs an example of each argument: a pytree of arrays, `jax.ShapeDtypeStruct`s, or
    shapes such as "f32[batch,3]". A static argument of a jitted function is given here, and not in
    calls. `bound` is the most that every symbolic size can be, or a mapping from each symbol to its
    own. A size is at least 1 unless its bound is a pair, such as `(0, 512)`. The transforms
    differentiate the result, and its module, by JAX's rules.
    """
    import jax
    import jax.export

    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    symbols = Symbols(bound)
    convert = partial(_convert, symbols, options)
    if isinstance(function, jax.export.Exported):
        if examples:
            raise TypeError("an export has its shapes already, and takes no examples")
        flat = flat_export(function, convert) if function.has_vjp() else None
        return _function_of(_load(function, symbols, options), function, flat)
    jitted, specifications = _specified(function, examples, symbols)
    traced = partial(_traced, jitted, convert, jax.config.values["jax_enable_x64"])
    result = traced(specifications)
    result._allowing_empty = EmptyCases(copy.copy(result), specifications, traced).for_leaves
    return result

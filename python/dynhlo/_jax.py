"""JAX functions, exported once and run at every size. JAX is imported only when this is used."""

from __future__ import annotations

import ast
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ._errors import InvalidError, UnsupportedError
from ._jax_function import JaxFunction
from ._jax_rules import FlatFunction, flat_export, flat_jaxpr, taking, with_jax_rules
from ._module import Module, load
from ._run import Options
from ._shape import dtype_of, type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

Bound = int | Mapping[str, int] | None

_ARITHMETIC: dict[object, Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.USub: operator.neg,
    ast.Pow: operator.pow,
    "floordiv": operator.floordiv,
    "max": max,
    "min": min,
}


def _specified(function: Any, examples: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    """The function under jit, and the arguments to trace it with."""
    import jax

    leaves = jax.tree_util.tree_leaves(examples)
    sizes = [size for leaf in leaves for size in getattr(leaf, "shape", ())]
    scopes = [size.scope for size in sizes if jax.export.is_symbolic_dim(size)]
    scope = scopes[0] if scopes else jax.export.SymbolicScope()

    def specification(example: Any) -> Any:
        if not isinstance(example, str):
            return example
        parts = re.fullmatch(r"\s*(\w+)\[(.*)\]\s*", example)
        if not parts:
            raise InvalidError(f"{example!r} is not a shape such as 'f32[batch,3]'")
        shape = jax.export.symbolic_shape(parts[2], scope=scope)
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
    return jax.export.export(jitted, platforms=["cpu"], disabled_checks=unchecked)(*specifications)


def _size_at_bounds(size: Any, bound: Bound) -> int:
    """The most that a symbolic size, such as 2*a - b, can be. Each symbol is at least 1."""

    def apply(name: object, operands: list[Any]) -> tuple[int, int]:
        ranges = list(map(range_of, operands))
        if name == "mod":
            return 0, ranges[1][1] - 1
        if name == "floordiv":  # A run never divides by 0, though intervals may not show it.
            ranges[1] = ranges[1][0] or 1, ranges[1][1] or -1
        ends = [_ARITHMETIC[name](*corner) for corner in itertools.product(*ranges)]
        return min(ends), max(ends)

    def range_of(node: Any) -> tuple[int, int]:
        if isinstance(node, ast.BinOp):
            return apply(type(node.op), [node.left, node.right])
        if isinstance(node, ast.Call):
            return apply(ast.unparse(node.func), node.args)
        if isinstance(node, ast.UnaryOp):
            return apply(type(node.op), [node.operand])
        if isinstance(node, ast.Constant):
            return int(node.value), int(node.value)
        symbol = node.id.removeprefix("_")
        most = bound.get(symbol) if isinstance(bound, Mapping) else bound
        if most is None:
            raise InvalidError(
                f"the size {symbol} has no bound; pass bound=N or bound={{{symbol!r}: N}}"
            )
        return 1, most

    # The prefix lets a symbol be one of Python's keywords, such as `in`.
    text = re.sub(r"\b(?=[^\W\d]\w*\b(?!\())", "_", str(size)).replace("^", "**")
    return range_of(ast.parse(text, mode="eval").body)[1]


def _load(exported: Any, bound: Bound, options: Options) -> Module:
    import jax

    if exported.ordered_effects:
        raise UnsupportedError("the function has ordered effects, which only JAX can run")
    platforms = list(exported.platforms)
    runs_anywhere = jax.export.DisabledSafetyCheck.platform() in exported.disabled_safety_checks
    if runs_anywhere and "cpu" not in platforms:
        platforms[0] = "cpu"
    bounds = {
        (number, d): _size_at_bounds(size, bound)
        for number, leaf in enumerate(exported.module_kept_var_idx)
        for d, size in enumerate(exported.in_avals[leaf].shape)
        if jax.export.is_symbolic_dim(size)
    }
    return load(exported.mlir_module_serialized, bounds=bounds, platforms=platforms, **options)


def _convert(
    bound: Bound, options: Options, jitted: Any, specifications: Iterable[Any]
) -> tuple[Module, Any]:
    exported = _export(jitted, specifications, options)
    return _load(exported, bound, options), exported


def _with_leaves(module: Module, exported: Any, flat: FlatFunction | None, leaves: range) -> Module:
    module = taking(module, exported, leaves)
    return with_jax_rules(module, flat, leaves) if flat else module


def from_jax(
    function: Any, /, *examples: Any, bound: Bound = None, **options: Unpack[Options]
) -> JaxFunction:
    """Converts a JAX function, a `jax.export.Exported`, or the bytes of a serialized one.

    A function needs an example of each argument: a pytree of arrays, `jax.ShapeDtypeStruct`s, or
    shapes such as "f32[batch,3]". A static argument of a jitted function is given here, and not in
    calls. `bound` is the most that every symbolic size can be, or a mapping from each symbol to its
    own. The transforms differentiate the result, and its module, by JAX's rules.
    """
    import jax
    import jax.export

    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    is_exported = isinstance(function, jax.export.Exported)
    if is_exported and examples:
        raise TypeError("an export has its shapes already, and takes no examples")
    convert = partial(_convert, bound, options)
    if is_exported:
        module, exported = _load(function, bound, options), function
        flat = flat_export(exported, convert) if exported.has_vjp() else None
    else:
        jitted, specifications = _specified(function, examples)
        module, exported = convert(jitted, specifications)
        flat = flat_jaxpr(jitted.trace(*specifications).jaxpr, exported, convert)
    kept, every = exported.module_kept_var_idx, range(len(exported.in_avals))
    result = JaxFunction(with_jax_rules(module, flat, kept) if flat else module, exported)
    if len(kept) < len(every):
        result._with_every_leaf = partial(_with_leaves, module, exported, flat, every)
    return result

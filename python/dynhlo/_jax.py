"""JAX functions, exported once and run at every size. JAX is imported only when this is used."""

from __future__ import annotations

import ast
import itertools
import operator
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import InvalidError, UnsupportedError
from ._literal import has_own_type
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


def _is_key(dtype: Any) -> bool:
    import jax

    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key))


def _key_data(key: Any) -> Any:
    import jax

    return jax.random.key_data(key) if has_own_type(key) and _is_key(key.dtype) else key


class JaxFunction:
    """A module that takes and returns the pytrees of the JAX function that it came from."""

    module: Module
    """The flat module, with a parameter for each leaf that JAX kept."""

    def __init__(self, module: Module, exported: Any) -> None:
        self.module = module
        self._exported = exported
        self._leaves = [(i, exported.in_avals[i].dtype) for i in exported.module_kept_var_idx]
        self._keys_in = {i for i, dtype in self._leaves if _is_key(dtype)}
        self._keys_out = [
            (i, a.dtype) for i, a in enumerate(exported.out_avals) if _is_key(a.dtype)
        ]
        platforms = exported.platforms
        self._platform = [platforms.index("cpu")] if len(platforms) > 1 else []

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs on pytrees of arrays, and returns a pytree of numpy arrays."""
        import jax

        leaves, tree = jax.tree_util.tree_flatten((arguments, named))
        if tree != self._exported.in_tree:
            raise TypeError(f"(args, kwargs) must be {self._exported.in_tree}, not {tree}")
        flat = [
            _key_data(leaves[i]) if i in self._keys_in else _narrowed(leaves[i], dtype)
            for i, dtype in self._leaves
        ]
        result = self.module(*self._platform, *flat)
        results = list(result) if isinstance(result, tuple) else [result]
        for i, dtype in self._keys_out:
            implementation = jax.random.key_impl(jax.numpy.zeros((), dtype))
            results[i] = jax.random.wrap_key_data(results[i], impl=implementation)
        return self._exported.out_tree.unflatten(results)

    def with_options(self, **options: Unpack[Options]) -> JaxFunction:
        """The same function under other options."""
        return JaxFunction(self.module.with_options(**options), self._exported)

    def __repr__(self) -> str:
        return f"<JaxFunction of {self.module!r}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.module._repr_mimebundle_(include, exclude)


def _narrowed(value: Any, wanted: Any) -> Any:
    """Outside its 64-bit mode, JAX takes float64 for float32, and so on. No integer may wrap."""
    import jax

    given = getattr(value, "dtype", wanted)
    if given == wanted or jax.dtypes.canonicalize_dtype(given) != wanted:
        return value
    narrow = np.asarray(value, wanted)
    if narrow.dtype.kind in "iu" and not np.array_equal(narrow, value):
        raise InvalidError(f"an argument of {given} holds values out of range for {wanted}")
    return narrow


def _export(function: Any, examples: tuple[Any, ...]) -> Any:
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
    specifications = jax.tree_util.tree_map(specification, examples)
    return jax.export.export(jitted, platforms=["cpu"])(*specifications)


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


def from_jax(
    function: Any, /, *examples: Any, bound: Bound = None, **options: Unpack[Options]
) -> JaxFunction:
    """Converts a JAX function, a `jax.export.Exported`, or the bytes of a serialized one.

    A function needs an example of each argument: a pytree of arrays, `jax.ShapeDtypeStruct`s, or
    shapes such as "f32[batch,3]". `bound` is the most that every symbolic size can be, or a mapping
    from each symbol to its own.
    """
    import jax
    import jax.export

    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    is_exported = isinstance(function, jax.export.Exported)
    if is_exported and examples:
        raise TypeError("an export has its shapes already, and takes no examples")
    exported = function if is_exported else _export(function, examples)
    if exported.ordered_effects:
        raise UnsupportedError("the function has ordered effects, which only JAX can run")
    has_choice = len(exported.platforms) > 1
    if has_choice and "cpu" not in exported.platforms:
        raise UnsupportedError(f"the export is for {exported.platforms}, and not for the CPU")
    bounds = {
        (number, d): _size_at_bounds(size, bound)
        for number, leaf in enumerate(exported.module_kept_var_idx, start=has_choice)
        for d, size in enumerate(exported.in_avals[leaf].shape)
        if jax.export.is_symbolic_dim(size)
    }
    return JaxFunction(load(exported.mlir_module(), bounds=bounds, **options), exported)

"""JAX functions, exported once and run at every size. JAX is imported only when this is used."""

from __future__ import annotations

import ast
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Mapping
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


def _is_float0(dtype: Any) -> bool:
    import jax

    return bool(dtype == jax.dtypes.float0)


def _key_data(key: Any, wanted: Any) -> Any:
    """Keys of two kinds may have data of one shape, so only their types tell them apart."""
    import jax

    _require_type(key, wanted)
    return jax.random.key_data(key)


def _float0_data(value: Any, wanted: Any) -> Any:
    """float0 has no values, and a module has pred in its place."""
    _require_type(value, wanted)
    return np.zeros(value.shape, bool)


def _require_type(value: Any, wanted: Any) -> None:
    given = value.dtype if has_own_type(value) else type(value).__name__
    if str(given) != str(wanted):
        raise InvalidError(f"an argument must be of type {wanted}, not {given}")


def _as_key(data: Any, dtype: Any) -> Any:
    import jax

    return jax.random.wrap_key_data(data, impl=jax.random.key_impl(jax.numpy.zeros((), dtype)))


def _as_float0(data: Any, dtype: Any) -> Any:
    return np.zeros(np.shape(data), dtype)


class JaxFunction:
    """A module that takes and returns the pytrees of the JAX function that it came from."""

    module: Module
    """The flat module, with a parameter for each leaf that JAX kept."""

    def __init__(self, module: Module, exported: Any) -> None:
        self.module = module
        self._exported = exported
        kept = [(i, exported.in_avals[i].dtype) for i in exported.module_kept_var_idx]
        self._inputs = [
            (
                i,
                dtype,
                _key_data if _is_key(dtype) else _float0_data if _is_float0(dtype) else _narrowed,
            )
            for i, dtype in kept
        ]
        self._outputs = [
            (i, aval.dtype, _as_key if _is_key(aval.dtype) else _as_float0)
            for i, aval in enumerate(exported.out_avals)
            if _is_key(aval.dtype) or _is_float0(aval.dtype)
        ]

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs on pytrees of arrays, and returns a pytree of numpy arrays."""
        import jax

        leaves, tree = jax.tree_util.tree_flatten((arguments, named))
        if tree != self._exported.in_tree:
            raise TypeError(f"(args, kwargs) must be {self._exported.in_tree}, not {tree}")
        result = self.module(*[convert(leaves[i], dtype) for i, dtype, convert in self._inputs])
        results = list(result) if isinstance(result, tuple) else [result]
        for i, dtype, convert in self._outputs:
            results[i] = convert(results[i], dtype)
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


def _export(function: Any, examples: tuple[Any, ...], targets: Iterable[str]) -> Any:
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


def from_jax(
    function: Any, /, *examples: Any, bound: Bound = None, **options: Unpack[Options]
) -> JaxFunction:
    """Converts a JAX function, a `jax.export.Exported`, or the bytes of a serialized one.

    A function needs an example of each argument: a pytree of arrays, `jax.ShapeDtypeStruct`s, or
    shapes such as "f32[batch,3]". A static argument of a jitted function is given here, and not in
    calls. `bound` is the most that every symbolic size can be, or a mapping from each symbol to its
    own.
    """
    import jax
    import jax.export

    if isinstance(function, bytes | bytearray):
        function = jax.export.deserialize(bytearray(function))
    is_exported = isinstance(function, jax.export.Exported)
    if is_exported and examples:
        raise TypeError("an export has its shapes already, and takes no examples")
    exported = (
        function if is_exported else _export(function, examples, options.get("custom_calls") or ())
    )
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
    module = load(exported.mlir_module_serialized, bounds=bounds, platforms=platforms, **options)
    return JaxFunction(module, exported)

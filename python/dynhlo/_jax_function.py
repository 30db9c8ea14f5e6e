"""A module behind the pytrees of a JAX function."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import ops
from ._builder import as_op, building
from ._errors import InvalidError
from ._literal import has_own_type
from ._module import Module
from ._op import Op
from ._resident import Resident, put
from ._run import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def is_key(dtype: Any) -> bool:
    import jax

    return bool(jax.dtypes.issubdtype(dtype, jax.dtypes.prng_key))


def is_float0(dtype: Any) -> bool:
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


def _narrowed(value: Any, wanted: Any) -> Any:
    """Outside its 64-bit mode, JAX takes float64 for float32, and so on. No integer may wrap."""
    given = getattr(value, "dtype", wanted)
    if given is wanted or given == wanted:
        return value
    import jax

    if jax.dtypes.canonicalize_dtype(given) != wanted:
        return value
    if isinstance(value, Resident):  # Narrowed once, so that it can be packed or donated.
        if value._narrowed is None or value.is_consumed:  # Reading a consumed one raises.
            value._narrowed = put(_narrowed(np.asarray(value), wanted))
        return value._narrowed
    narrow = np.asarray(value, wanted)
    if narrow.dtype.kind in "iu" and not np.array_equal(narrow, value):
        raise InvalidError(f"an argument of {given} holds values out of range for {wanted}")
    return narrow


def _narrowed_op(x: Op, wanted: Any) -> Op:
    import jax

    if x.dtype == wanted or jax.dtypes.canonicalize_dtype(x.dtype) != wanted:
        return x
    if wanted.kind in "iu":
        limits = np.iinfo(wanted)
        x = ops.check_range(x, limits.min, limits.max, f"{{0}} is out of range for {wanted}")
    return x.astype(wanted)


@dataclass(frozen=True)
class Leaves:
    """A pytree's structure, and the type of each leaf. A result whose type is None has no array."""

    tree: Any
    dtypes: Sequence[Any]


def _arrays_in(result: Any) -> list[Any]:
    if type(result) is not tuple:
        return [result]
    is_flat = tuple not in map(type, result)
    return list(result) if is_flat else [x for part in result for x in _arrays_in(part)]


def _ops_in(result: Op) -> list[Op]:
    return (
        [x for part in result for x in _ops_in(part)] if result.shape.type == "tuple" else [result]
    )


class JaxFunction:
    """A module that takes and returns the pytrees of the JAX function that it came from."""

    module: Module
    """The flat module, with a parameter for each leaf that JAX kept."""

    def __init__(self, module: Module, exported: Any) -> None:
        # If JAX dropped unused leaves: makes a module that takes them all, which rules may need.
        self._with_every_leaf: Callable[[], Module] | None = None
        # From leaves that hold ops, to a function that also takes their sizes of 0.
        self._allowing_empty: Callable[[Sequence[Any]], JaxFunction] | None = None
        self._given_shapes = [aval.shape for aval in exported.in_avals]
        self._bind(
            module,
            exported.module_kept_var_idx,
            Leaves(exported.in_tree, [aval.dtype for aval in exported.in_avals]),
            Leaves(exported.out_tree, [aval.dtype for aval in exported.out_avals]),
        )

    def _bind(
        self, module: Module, kept: Sequence[int], arguments: Leaves, results: Leaves
    ) -> None:
        self.module, self._kept, self._arguments, self._results = module, kept, arguments, results
        self._inputs = [
            (
                i,
                dtype,
                _key_data if is_key(dtype) else _float0_data if is_float0(dtype) else _narrowed,
            )
            for i, dtype in ((i, arguments.dtypes[i]) for i in kept)
        ]
        self._absent = [i for i, dtype in enumerate(results.dtypes) if dtype is None]
        self._outputs = [
            (i, dtype, _as_key if is_key(dtype) else _as_float0)
            for i, dtype in enumerate(results.dtypes)
            if dtype is not None and (is_key(dtype) or is_float0(dtype))
        ]

    def _rebound(
        self, module: Module, kept: Sequence[int], arguments: Leaves, results: Leaves
    ) -> JaxFunction:
        """A function whose module takes the leaves in `kept`, which are all that it depends on."""
        other = copy.copy(self)
        other._with_every_leaf = other._allowing_empty = None
        other._bind(module, kept, arguments, results)
        return other

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs on pytrees of arrays, and returns a pytree of numpy's, or of resident ones.

        Given any op, it adds a call to that op's builder, and returns ops.
        """
        import jax

        leaves, tree = jax.tree_util.tree_flatten((arguments, named))
        if tree != self._arguments.tree:
            leaves, loose = jax.tree_util.tree_flatten((arguments, named), lambda x: x is None)
            if loose != self._arguments.tree or any(leaves[i] is None for i in self._kept):
                raise TypeError(f"(args, kwargs) must be {self._arguments.tree}, not {tree}")
        if Op in map(type, leaves):
            return self._on_ops(leaves)
        result = self.module(*[convert(leaves[i], dtype) for i, dtype, convert in self._inputs])
        return self._tree_of(_arrays_in(result), self._outputs)

    @building
    def _on_ops(self, leaves: list[Any]) -> Any:
        """An op stands for a key as its data does, and for a float0 as a pred."""
        chosen = self._allowing_empty(leaves) if self._allowing_empty else self
        parameters, operands = chosen.module.entry.parameters, []
        for (i, dtype, convert), parameter in zip(chosen._inputs, parameters, strict=True):
            if isinstance(leaves[i], Op):
                operands.append(_narrowed_op(leaves[i], parameter.shape.dtype))
            else:
                operands.append(as_op(convert(leaves[i], dtype), parameter.shape.type))
        return self._tree_of(_ops_in(ops.call(chosen.module, *operands)), ())

    def _tree_of(self, results: list[Any], conversions: Sequence[Any]) -> Any:
        for i in self._absent:
            results.insert(i, None)
        for i, dtype, convert in conversions:
            results[i] = convert(results[i], dtype)
        return self._results.tree.unflatten(results)

    def donating(self, *arguments: int | str) -> JaxFunction:
        """The same function, with these arguments donated too. Give their positions or keywords."""
        import jax

        tree = self._arguments.tree
        positional, named = tree.unflatten(range(tree.num_leaves))
        given = dict(enumerate(positional)) | named
        for missing in set(arguments) - given.keys():
            raise InvalidError(f"the function has no argument {missing!r}")

        leaves = set(jax.tree_util.tree_leaves([given[argument] for argument in arguments]))
        other = copy.copy(self)
        other.module = self.module.donating(*(n for n, i in enumerate(self._kept) if i in leaves))
        return other

    def with_options(self, **options: Unpack[Options]) -> JaxFunction:
        """The same function under other options."""
        other = copy.copy(self)
        other.module = self.module.with_options(**options)
        return other

    def __repr__(self) -> str:
        return f"<JaxFunction of {self.module!r}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return self.module._repr_mimebundle_(include, exclude)

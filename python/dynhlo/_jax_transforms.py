"""Transforms of a JaxFunction: those of its flat module, and the pytrees that they then have."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import ops
from ._builder import Builder
from ._errors import InvalidError
from ._jax_function import JaxFunction, Leaves, is_key
from ._jax_rules import is_inexact
from ._module import Module
from ._shape import Shape


def _sample_of(tree: Any, leaf: Any = 0) -> Any:
    """JAX joins only the structures of one registry, which an export's and ours are not."""
    return tree.unflatten([leaf] * tree.num_leaves)


def _tuple_of(parts: Sequence[Leaves]) -> Leaves:
    import jax

    tree = jax.tree_util.tree_structure(tuple(_sample_of(part.tree) for part in parts))
    return Leaves(tree, [dtype for part in parts for dtype in part.dtypes])


def _parts_of(whole: Leaves) -> list[Leaves]:
    dtypes = iter(whole.dtypes)
    return [Leaves(t, list(itertools.islice(dtypes, t.num_leaves))) for t in whole.tree.children()]


def _derivative_of(primal: Leaves) -> Leaves:
    return Leaves(primal.tree, [dtype if is_inexact(dtype) else None for dtype in primal.dtypes])


def _zero_keys(results: Leaves) -> Leaves:
    """The derivative of a key is zeros like its data, and no key."""
    return Leaves(
        results.tree, [np.dtype("u4") if d is not None and is_key(d) else d for d in results.dtypes]
    )


def _blocks(results: Leaves, arguments: Leaves) -> Leaves:
    """A Jacobian has the arguments' tree in place of each result."""
    import jax

    dtypes = [
        None if a is None else r for r in _zero_keys(results).dtypes for a in arguments.dtypes
    ]
    blocks = _sample_of(results.tree, _sample_of(arguments.tree))
    return Leaves(jax.tree_util.tree_structure(blocks), dtypes)


class _Arguments:
    """A function's positional arguments and then its keywords, and the module that takes them."""

    def __init__(self, function: JaxFunction) -> None:
        self.module, self.kept = function.module, list(function._kept)
        if function._with_every_leaf:
            self.module = function._with_every_leaf().with_options(**function.module._options)
            self.kept = list(range(len(function._arguments.dtypes)))
        positional, self.keywords = _parts_of(function._arguments)
        self.positional = _parts_of(positional)
        self.all = self.positional + _parts_of(self.keywords)
        self.owners = [n for n, part in enumerate(self.all) for _ in part.dtypes]  # By leaf.
        self.dtypes = function._arguments.dtypes

    def number_of(self, argument: int | str) -> int:
        if not isinstance(argument, str) and 0 <= argument < len(self.positional):
            return argument
        keywords = list(self.keywords.tree.node_data()[1])
        if argument in keywords:
            return len(self.positional) + keywords.index(argument)
        for leaf, name in zip(self.kept, self.module.parameter_names, strict=True):
            if name.replace(".", "[").partition("[")[0] == argument:
                return self.owners[leaf]
        raise InvalidError(f"the function has no argument {argument!r}")

    def inexact_parameters(self, number: int) -> list[int]:
        leaves = [i for i in self.kept if self.owners[i] == number and is_inexact(self.dtypes[i])]
        return [self.kept.index(i) for i in sorted(leaves)]

    def followed_by(self, seeds: Sequence[Leaves]) -> tuple[list[int], Leaves]:
        """The leaves that a module takes, and the arguments, with more positional ones."""
        first = sum(len(part.dtypes) for part in self.positional)
        added = _tuple_of(seeds).dtypes
        kept = [i if i < first else i + len(added) for i in self.kept]
        kept += [first + i for i, dtype in enumerate(added) if dtype is not None]
        return kept, _tuple_of([_tuple_of([*self.positional, *seeds]), self.keywords])


def _without_tuples(module: Module) -> Module:
    """The same module, with a parameter for each array."""
    with Builder(module.name) as builder:

        def taken(shape: Shape, name: str | None) -> Any:
            if shape.type != "tuple":
                return builder.parameter(shape, name)
            return tuple(taken(element, None) for element in shape.elements)

        pairs = zip(module.entry.parameters, module.parameter_names, strict=True)
        result = ops.call(module, *[taken(parameter.shape, name) for parameter, name in pairs])
        return builder.build(result).with_options(**module._options)


def derivative_of_trees(
    name: str,
    function: JaxFunction,
    wrt: Sequence[int | str] | None,
    transform: Callable[[Module, Sequence[int]], Module],
) -> JaxFunction:
    """`transform` is the derivative of that name, of a module by some of its parameters."""
    arguments, results = _Arguments(function), function._results
    with_floats = [n for n in range(len(arguments.all)) if arguments.inexact_parameters(n)]
    numbers = with_floats if wrt is None else [arguments.number_of(x) for x in wrt]
    if not numbers or not set(numbers) <= set(with_floats):
        raise InvalidError("a derivative needs float or complex numbers in each argument of wrt")
    module = transform(
        arguments.module, [p for n in numbers for p in arguments.inexact_parameters(n)]
    )
    derivatives = [_derivative_of(arguments.all[n]) for n in numbers]
    seeds: list[Leaves] = []
    if name == "jvp":
        seeds, results = derivatives, _tuple_of([results, _zero_keys(results)])
    elif name in ("grad", "vjp"):
        if name == "vjp":
            module, seeds = _without_tuples(module), [results]
        results = _tuple_of([results, *derivatives])
    else:
        columns = derivatives[0] if len(derivatives) == 1 else _tuple_of(derivatives)
        for _ in range(2 if name == "hessian" else 1):
            results = _blocks(results, columns)
    return function._rebound(module, *arguments.followed_by(seeds), results)


def vmap_of_trees(
    function: JaxFunction,
    in_axes: Sequence[Any] | None,
    transform: Callable[[Module, Sequence[int | None]], Module],
) -> JaxFunction:
    """As in JAX, an axis stands for every leaf below it, and keywords are mapped along axis 0."""
    import jax

    arguments = _Arguments(function)
    count = len(arguments.positional)
    if in_axes is not None and len(in_axes) != count:
        raise InvalidError(f"the function has {count} arguments, but there are {len(in_axes)} axes")
    prefix = (0 if in_axes is None else tuple(in_axes), 0)
    listed, tree = jax.tree_util.tree_flatten(prefix, lambda x: x is None)
    below = tree.flatten_up_to(function._arguments.tree.unflatten(range(len(arguments.dtypes))))
    axes = [
        x for x, part in zip(listed, below, strict=True) for _ in jax.tree_util.tree_leaves(part)
    ]
    module = transform(arguments.module, [axes[i] for i in arguments.kept])
    return function._rebound(module, arguments.kept, function._arguments, function._results)

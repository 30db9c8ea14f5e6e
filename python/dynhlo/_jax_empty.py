"""Sizes of 0 in calls on ops. Each case is an export of its own, and so does just what JAX does.

A symbol with an offset would not serve every function: JAX takes `n - 1 == 0` to be false, and
refuses what needs an element.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from . import ops
from ._builder import Builder
from ._errors import LimitError
from ._jax_function import JaxFunction
from ._module import Module
from ._op import Op

_MOST_SYMBOLS = 6


def _places_of_symbols(shapes: Sequence[Any]) -> dict[str, tuple[int, int]]:
    """For each symbol that is a whole dimension: a leaf, and that dimension of it."""
    return {
        str(size): (leaf, d)
        for leaf, shape in enumerate(shapes)
        for d, size in enumerate(shape)
        if str(size).isidentifier()
    }


def _may_be_0(leaf: Any, d: int) -> bool:
    if isinstance(leaf, Op):
        return d < leaf.ndim and not leaf.size_range(d)[0]
    return getattr(leaf, "shape", ())[d : d + 1] == (0,)


def _with_zeros(argument: Any, names: Collection[str]) -> Any:
    """The specification of an argument, in which these symbols are 0."""
    import jax

    def is_symbolic(leaf: Any) -> bool:
        return any(map(jax.export.is_symbolic_dim, getattr(leaf, "shape", ())))

    def emptied(size: Any) -> Any:
        if not jax.export.is_symbolic_dim(size):
            return size
        text = re.sub(r"\w+", lambda word: "0" if word[0] in names else word[0], str(size))
        return jax.export.symbolic_shape(text, scope=size.scope)[0]

    if not any(map(is_symbolic, jax.tree_util.tree_leaves(argument))):
        return argument
    return jax.tree_util.tree_map(
        lambda x: x.update(shape=tuple(map(emptied, x.shape))) if is_symbolic(x) else x, argument
    )


def _taking_every_leaf(function: JaxFunction) -> Module:
    return function._with_every_leaf() if function._with_every_leaf else function.module


class EmptyCases:
    """A function's exports for sizes of 0, which are made when ops first need them."""

    def __init__(
        self,
        general: JaxFunction,
        specifications: Sequence[Any],
        convert: Callable[[Sequence[Any]], JaxFunction],
    ) -> None:
        self.general, self.specifications, self.convert = general, specifications, convert
        self.places = _places_of_symbols(general._given_shapes)
        self.made: dict[tuple[str, ...], JaxFunction] = {(): general}

    def for_leaves(self, leaves: Sequence[Any]) -> JaxFunction:
        names = tuple(name for name, (i, d) in self.places.items() if _may_be_0(leaves[i], d))
        if len(names) > _MOST_SYMBOLS:
            raise LimitError(
                f"JAX is given {len(names)} sizes that may be 0, of {_MOST_SYMBOLS} at most"
            )
        if names not in self.made:
            self.made[names] = self.choosing_by(names)
        return self.made[names]

    def case(self, zeros: Sequence[str]) -> Module | None:
        """None if JAX refuses these sizes."""
        try:
            function = self.convert([_with_zeros(x, zeros) for x in self.specifications])
        except Exception:
            return None
        return _taking_every_leaf(function)

    def choosing_by(self, names: Sequence[str]) -> JaxFunction:
        general, module = self.general, _taking_every_leaf(self.general)
        _, *choices = itertools.product((False, True), repeat=len(names))
        # The general module asserts that no symbol is 0, so it fails in place of a missing case.
        cases = [self.case([*itertools.compress(names, zeros)]) or module for zeros in choices]
        with Builder(module.name) as builder:
            given = [builder.parameter(parameter.shape) for parameter in module.entry.parameters]
            number = builder.constant(0)
            for leaf, d in map(self.places.__getitem__, names):
                number = 2 * number + (given[leaf].size(d) == 0)
            chosen = builder.build(ops.switch(number, [module, *cases], *given))
        return general._rebound(chosen, range(len(given)), general._arguments, general._results)

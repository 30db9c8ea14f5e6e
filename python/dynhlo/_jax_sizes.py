"""JAX's symbolic sizes: how far they range, and those that may be 0."""

from __future__ import annotations

import ast
import itertools
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import InvalidError

Limit = int | tuple[int, int]
Bound = Limit | Mapping[str, Limit] | None

_ARITHMETIC: dict[object, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.USub: operator.neg,
    ast.Pow: operator.pow,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "max": max,
    "min": min,
}


def _fold(
    size: Any, leaf: Callable[[int | str], Any], apply: Callable[[object, list[Any]], Any]
) -> Any:
    """Evaluates a size such as 2*a - b, from `leaf` of its numbers and of its symbols' names."""

    def value_of(node: Any) -> Any:
        if isinstance(node, ast.BinOp):
            return apply(type(node.op), [value_of(node.left), value_of(node.right)])
        if isinstance(node, ast.Call):
            return apply(ast.unparse(node.func), list(map(value_of, node.args)))
        if isinstance(node, ast.UnaryOp):
            return apply(type(node.op), [value_of(node.operand)])
        return leaf(node.id.removeprefix("_") if isinstance(node, ast.Name) else node.value)

    # The prefix lets a symbol be one of Python's keywords, such as `in`.
    text = re.sub(r"\b(?=[^\W\d]\w*\b(?!\())", "_", str(size)).replace("^", "**")
    return value_of(ast.parse(text, mode="eval").body)


class Symbols:
    """The ranges that `from_jax` was given.

    JAX takes each symbol to be at least 1. For one that starts elsewhere, it sees another symbol
    and an offset, such as `n_plus_1 - 1`.
    """

    def __init__(self, bound: Bound) -> None:
        self._bound = bound
        self._stand_ins: dict[str, int] = {}

    def _limit(self, name: str) -> Limit | None:
        return self._bound.get(name) if isinstance(self._bound, Mapping) else self._bound

    def _range(self, name: str) -> tuple[int, int]:
        limit = self._limit(name)
        if limit is None:
            raise InvalidError(
                f"the size {name} has no bound; pass bound=N or bound={{{name!r}: N}}"
            )
        if not isinstance(limit, tuple | list):
            return 1, limit
        if not 0 <= limit[0] <= limit[1]:
            raise InvalidError(f"the size {name} cannot run from {limit[0]} to {limit[1]}")
        return limit[0], limit[1]

    def shape(self, text: str, scope: Any) -> tuple[Any, ...]:
        """The sizes in text such as "batch,3", as JAX is to see them."""
        import jax

        def leaf(name: int | str) -> Any:
            if isinstance(name, int):
                return name
            least, most = (
                self._range(name) if isinstance(self._limit(name), tuple | list) else (1, 1)
            )
            if least != 1:
                name += "_plus_1" if least == 0 else f"_minus_{least - 1}"
                self._stand_ins[name] = most - least + 1
            return jax.export.symbolic_shape(name, scope=scope)[0] + (least - 1)

        arithmetic = _ARITHMETIC | {"max": jax.core.max_dim, "min": jax.core.min_dim}
        sizes = jax.export.symbolic_shape(text, scope=scope)
        return tuple(
            _fold(size, leaf, lambda op, values: arithmetic[op](*values)) for size in sizes
        )

    def most(self, size: Any) -> int:
        """The most that a symbolic size can be."""

        def leaf(name: int | str) -> tuple[int, int]:
            if isinstance(name, int):
                return name, name
            least, most = (
                (1, self._stand_ins[name]) if name in self._stand_ins else self._range(name)
            )
            if least != 1:
                raise InvalidError(
                    f"JAX has taken {name} to start at 1; for {least}, give the function, and its"
                    " shapes as text such as 'f32[n,3]'"
                )
            return 1, most

        def apply(name: object, ranges: list[tuple[int, int]]) -> tuple[int, int]:
            if name == "mod":
                return 0, ranges[1][1] - 1
            if name == "floordiv":  # A run never divides by 0, though intervals may not show it.
                ranges[1] = ranges[1][0] or 1, ranges[1][1] or -1
            ends = [_ARITHMETIC[name](*corner) for corner in itertools.product(*ranges)]
            return min(ends), max(ends)

        return int(_fold(size, leaf, apply)[1])

"""JAX functions on ops. JAX is imported only when this is used."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from .._builder import building, ops_in
from .._op import Op

__all__ = ["call_jax"]

_MOST_GUESSES = 64


def _groupings(count: int, groups: int) -> Iterator[list[int]]:
    """Each way to put so many things in so many groups, as the number of each thing's group."""
    if count == groups:
        yield list(range(count))
    elif 0 < groups < count:
        for others in _groupings(count - 1, groups - 1):
            yield [*others, groups - 1]
        for others in _groupings(count - 1, groups):
            yield from ([*others, group] for group in range(groups))


def _guesses(count: int) -> Iterator[list[int]]:
    """Which sizes a function may need equal: first none, and last all."""
    finest_first = (way for groups in range(count, 1, -1) for way in _groupings(count, groups))
    yield from islice(finest_first, _MOST_GUESSES)
    yield [0] * count


class _Sizes:
    """The sizes of some ops that can vary. Those that are provably equal count once."""

    def __init__(self, operands: Sequence[Op]) -> None:
        self.operands = operands
        self.bounds: list[int] = []
        self.numbers: dict[tuple[int, int], int] = {}  # By operand and dimension.
        distinct: list[Op] = []
        for i, x in enumerate(operands):
            for d in x.shape.dynamic:
                equal = (k for k, size in enumerate(distinct) if x._has_size(d, size))
                self.numbers[i, d] = next(equal, len(distinct))
                if self.numbers[i, d] == len(distinct):
                    distinct.append(x.size(d))
                    self.bounds.append(x.shape.dims[d])

    def specifications(self, symbols: Sequence[Any]) -> list[Any]:
        import jax

        def sizes(i: int, x: Op) -> Iterator[Any]:
            for d, bound in enumerate(x.shape.dims):
                yield symbols[self.numbers[i, d]] if d in x.shape.dynamic else bound

        return [
            jax.ShapeDtypeStruct(tuple(sizes(i, x)), jax.dtypes.canonicalize_dtype(x.dtype))
            for i, x in enumerate(self.operands)
        ]

    def symbols_for(self, jitted: Any) -> list[Any]:
        """JAX must be told which sizes are equal, and says only whether a guess will do."""
        import jax

        errors = []
        for guess in _guesses(len(self.bounds)):
            symbols = jax.export.symbolic_shape(",".join(f"size{group}" for group in guess))
            try:
                jitted.trace(*self.specifications(symbols))
                return list(symbols)
            except Exception as error:
                errors.append(error)
        raise errors[0]


@building
def _call(operands: list[Op], function: Callable[..., Any]) -> Any:
    import jax

    from .._jax import from_jax

    sizes, jitted = _Sizes(operands), jax.jit(function)
    symbols = sizes.symbols_for(jitted)
    bounds: dict[str, int] = {}
    for name, most in zip(map(str, symbols), sizes.bounds, strict=True):
        bounds[name] = max(bounds.get(name, 1), most)
    return from_jax(jitted, *sizes.specifications(symbols), bound=bounds)._on_ops(operands)


def call_jax(function: Callable[..., Any], /, *operands: Any, **named: Any) -> Any:
    """Applies a JAX function to pytrees that hold ops, and returns its pytree, of ops.

    Dynamic sizes may be 0. Leaves that are not ops reach the function as they are.
    """
    import jax

    leaves, tree = jax.tree_util.tree_flatten((operands, named))

    def call_jax(*arrays: Any) -> Any:
        given = iter(arrays)
        arguments, keywords = tree.unflatten(
            next(given) if isinstance(x, Op) else x for x in leaves
        )
        return function(*arguments, **keywords)

    return _call(list(ops_in(leaves)), call_jax)

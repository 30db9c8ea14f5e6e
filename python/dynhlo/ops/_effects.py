"""Random numbers, tokens, host transfers and collectives.

dynhlo runs collectives in groups of one; XLA runs the others.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._api import RNG_ALGORITHMS
from .._builder import as_op, building, c_shape, emit, pack
from .._native import choice, integers, options
from .._nested import Function, reducer
from .._op import Op, Operand
from .._shape import ShapeLike, shape_at
from ._arguments import Ints, axis, exactly

__all__ = [
    "ReplicaGroups", "add_dependency", "after_all", "all_gather", "all_reduce", "all_to_all",
    "collective_broadcast", "collective_permute", "collective_reduce", "infeed", "outfeed",
    "partition_id", "ragged_all_to_all", "recv", "reduce_scatter", "replica_id",
    "rng_bit_generator", "rng_normal", "rng_uniform", "send",
]  # fmt: skip


def _random(name: str, first: Operand, second: Operand, shape: ShapeLike) -> Op:
    declared = c_shape(shape)
    wanted = shape_at(declared).type
    return emit(name, as_op(first, wanted), as_op(second, wanted), declared)


@building
def rng_uniform(low: Operand, high: Operand, shape: ShapeLike) -> Op:
    """Uniform in [low, high), in a static shape, from the run's seed."""
    return _random("rng_uniform", low, high, shape)


@building
def rng_normal(mean: Operand, deviation: Operand, shape: ShapeLike) -> Op:
    """Normally distributed, in a static shape, from the run's seed."""
    return _random("rng_normal", mean, deviation, shape)


@building
def rng_bit_generator(state: Operand, shape: ShapeLike, algorithm: str = "default") -> Op:
    """The next state and random bits, by "default", "three_fry" or "philox"."""
    chosen = choice(algorithm, RNG_ALGORITHMS)
    return emit("rng_bit_generator", chosen, as_op(state, "u64"), c_shape(shape))


@building
def after_all(*tokens: Op) -> Op:
    """A token that comes after the given ones; with none, a new token."""
    return emit("after_all", [as_op(token) for token in tokens], len(tokens))


@building
def add_dependency(x: Any, token: Op) -> Op:
    """x, once the token is ready."""
    return emit("add_dependency", pack(x), as_op(token))


@building
def infeed(token: Op, shape: ShapeLike) -> Op:
    """The tuple of a value from the module's `infeed` option and a token."""
    return emit("infeed", as_op(token), c_shape(shape))


@building
def outfeed(x: Any, token: Op) -> Op:
    """Gives x to the module's `outfeed` option, and returns a token."""
    return emit("outfeed", pack(x), as_op(token))


@building
def send(x: Any, token: Op, channel: int, *, to_host: bool = False) -> Op:
    """A send and its send-done. Returns a token."""
    return emit("send", pack(x), as_op(token), channel, to_host)


@building
def recv(token: Op, shape: ShapeLike, channel: int, *, from_host: bool = False) -> Op:
    """A recv and its recv-done. Returns the tuple of the value and a token."""
    return emit("recv", as_op(token), c_shape(shape), channel, from_host)


@dataclass(frozen=True)
class ReplicaGroups:
    """The devices that take part in a collective."""

    ids: Sequence[Ints] | int = 1
    """Groups of one size, or the number of devices in one group of all."""
    _: KW_ONLY
    channel: int = 0
    use_global_device_ids: bool = False

    def _options(self) -> Any:
        rows = [] if isinstance(self.ids, int) else self.ids
        size = self.ids if isinstance(self.ids, int) else max(map(len, rows), default=0)
        return options(
            "replica_groups",
            ids=integers(device for row in rows for device in exactly(size, row, "each group")),
            group_count=len(rows),
            group_size=size,
            channel=self.channel,
            use_global_device_ids=self.use_global_device_ids,
        )


_ALL = ReplicaGroups()


@building
def replica_id() -> Op:
    """This replica's number, as u32."""
    return emit("replica_id")


@building
def partition_id() -> Op:
    """This partition's number, as u32."""
    return emit("partition_id")


@building
def all_gather(x: Operand, dimension: int, groups: ReplicaGroups = _ALL) -> Op:
    """Joins the group's arrays along a dimension."""
    x = as_op(x)
    return emit("all_gather", x, axis(x, dimension), groups._options())


@building
def all_reduce(x: Operand, function: Function | str, groups: ReplicaGroups = _ALL) -> Op:
    """Reduces the group's arrays, for all of them."""
    x = as_op(x)
    return emit("all_reduce", x, reducer(function, [x]), groups._options())


@building
def collective_reduce(x: Operand, function: Function | str, groups: ReplicaGroups = _ALL) -> Op:
    """Reduces the group's arrays, for its first member."""
    x = as_op(x)
    return emit("collective_reduce", x, reducer(function, [x]), groups._options())


@building
def reduce_scatter(
    x: Operand, function: Function | str, dimension: int, groups: ReplicaGroups = _ALL
) -> Op:
    """Reduces the group's arrays, and shares the result out along a dimension."""
    x = as_op(x)
    return emit("reduce_scatter", x, reducer(function, [x]), axis(x, dimension), groups._options())


@building
def all_to_all(x: Operand, dimension: int, groups: ReplicaGroups = _ALL) -> Op:
    """Splits x along a dimension, and swaps the parts within the group."""
    x = as_op(x)
    return emit("all_to_all", x, axis(x, dimension), groups._options())


@building
def ragged_all_to_all(
    x: Operand,
    output: Operand,
    input_offsets: Operand,
    send_sizes: Operand,
    output_offsets: Operand,
    receive_sizes: Operand,
    groups: ReplicaGroups = _ALL,
) -> Op:
    """Swaps runs of rows within the group, from x into `output`."""
    operands = x, output, input_offsets, send_sizes, output_offsets, receive_sizes
    return emit("ragged_all_to_all", *map(as_op, operands), groups._options())


@building
def collective_broadcast(x: Operand, groups: ReplicaGroups = _ALL) -> Op:
    """The array of the group's first member."""
    return emit("collective_broadcast", as_op(x), groups._options())


@building
def collective_permute(x: Operand, pairs: ReplicaGroups) -> Op:
    """Sends x from source to target. `pairs` has them as groups of two."""
    return emit("collective_permute", as_op(x), pairs._options())

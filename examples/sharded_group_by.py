"""Filters and groups ragged data in shards on XLA, and combines the shards with a collective.

    python examples/sharded_group_by.py                  # one process with four devices
    python examples/sharded_group_by.py --processes 2    # two of two, joined on loopback

On a cluster each machine would call `jax.distributed.initialize()`, and then `run`.
"""

import argparse
import socket
import subprocess
import sys
from typing import Any

import jax
import numpy as np

import dynhlo
from dynhlo import Op, Padded, ops

SHARDS, CAPACITY = 4, 1000


def totals_by_customer(customers: Op, amounts: Op) -> tuple[Op, Op]:
    """The customers who paid anything, in order of appearance, and how much each paid."""
    paid = amounts > 0
    distinct, places = ops.unique(customers[paid])
    by_place = ops.Indexing(window_dims=[], collapsed_dims=[0], index_map=[0], index_vector_dim=1)
    return distinct, ops.scatter(ops.zeros_like(distinct), places, amounts[paid], by_place, "add")


def grouping(rows: int) -> dynhlo.Module:
    return dynhlo.trace(totals_by_customer, f"s32[<={rows}]", f"s32[<={rows}]")


def run() -> None:
    random = np.random.default_rng(0)
    counts = random.integers(0, CAPACITY, SHARDS, np.int32)
    customers = random.integers(0, 50, SHARDS * CAPACITY, np.int32)
    amounts = random.integers(-100, 100, SHARDS * CAPACITY, np.int32)

    group_all = grouping(SHARDS * CAPACITY)
    of_shard, of_all = dynhlo.to_jax(grouping(CAPACITY)), dynhlo.to_jax(group_all)

    def shard(count: Any, *columns: Any) -> Any:
        partial = of_shard(*(Padded(column, count) for column in columns))
        # Padding in results is zero, so the filter drops it from the gathered totals.
        return of_all(
            *(jax.lax.all_gather(x.data, "i", tiled=True, to="invarying") for x in partial)
        )

    mesh = jax.make_mesh((SHARDS,), ("i",), (jax.sharding.AxisType.Auto,))
    program = jax.jit(jax.shard_map(shard, mesh=mesh, in_specs=jax.P("i"), out_specs=jax.P()))
    rows = jax.NamedSharding(mesh, jax.P("i"))
    results = jax.device_get(program(*jax.device_put((counts, customers, amounts), rows)))

    is_row = (np.arange(CAPACITY) < counts[:, None]).ravel()
    for got, want in zip(results, group_all(customers[is_row], amounts[is_row]), strict=True):
        np.testing.assert_array_equal(got.trim(), want)
    if jax.process_index() == 0:
        print(f"{counts.sum()} rows in {SHARDS} shards on {jax.process_count()} process(es):")
        print(f"{results[0].sizes[0]} customers, which equals one dynhlo run on all the data")


def launch(processes: int) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [sys.executable, __file__, f"--processes={processes}", f"--coordinator={address}"]
    workers = [subprocess.Popen([*command, f"--index={i}"]) for i in range(processes)]
    return max(abs(worker.wait()) for worker in workers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--processes", type=int, choices=[1, 2, 4], default=1)
    parser.add_argument("--coordinator", help=argparse.SUPPRESS)
    parser.add_argument("--index", type=int, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.processes > 1 and not given.coordinator:
        sys.exit(launch(given.processes))
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", SHARDS // given.processes)
    if given.coordinator:
        jax.distributed.initialize(
            given.coordinator,
            given.processes,
            given.index,
            cluster_detection_method="deactivate",
            coordinator_bind_address=given.coordinator,
        )
    run()


if __name__ == "__main__":
    main()

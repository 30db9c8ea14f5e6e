"""Writes the bytecode and the exports in this folder. It needs JAX."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import mlir
from jax.sharding import NamedSharding, PartitionSpec
from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import stablehlo

HERE = Path(__file__).parent

# One for each version of MLIR's encoding that StableHLO has used, and the newest.
VERSIONS = "0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.25.0"


def write_versions(name: str, *versions: str) -> None:
    for version in versions:
        with mlir.make_ir_context():
            module = ir.Module.parse((HERE / f"{name}.mlir").read_text())
            data = stablehlo.serialize_portable_artifact(module, version)
        (HERE / f"{name}-{version}.mlirbc").write_bytes(data)


def write_unversioned() -> None:
    with mlir.make_ir_context(), open(HERE / "unversioned.mlirbc", "wb") as file:
        module = ir.Module.parse((HERE / "tour.mlir").read_text())
        passmanager.PassManager.parse("builtin.module(strip-debuginfo)").run(module.operation)
        module.operation.write_bytecode(file)


def write_export(name: str, function: Any, *examples: Any, platforms: str, order: int = 0) -> None:
    exported = jax.export.export(jax.jit(function), platforms=platforms.split(","))(*examples)
    (HERE / f"{name}.jax").write_bytes(exported.serialize(vjp_order=order))


def scaled(params: Any, key: Any, x: Any) -> Any:
    """Uses neither its key nor params['spare']."""
    return params["scale"] * x * x


def by_platform(x: Any) -> Any:
    def step(carry: Any, _: None) -> Any:
        return jax.lax.platform_dependent(carry, cpu=lambda x: x + 1, default=lambda x: x - 9), None

    return jax.lax.scan(step, x, length=2)[0]


def sharded(x: Any) -> Any:
    mesh, rows = jax.sharding.Mesh(jax.devices()[:1], ("rows",)), PartitionSpec("rows")
    x = jax.lax.with_sharding_constraint(x, NamedSharding(mesh, rows))
    return jax.shard_map(lambda part: part * 2, mesh=mesh, in_specs=rows, out_specs=rows)(x)


def main() -> None:
    jax.config.update(
        "jax_traceback_in_locations_limit", 0
    )  # Which would name this machine's files.
    write_versions("tour", *VERSIONS)
    write_versions("records", VERSIONS[-1])
    write_unversioned()
    pair = np.float32([1, 2])
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), jnp.float32)
    params = {"scale": pair, "spare": [np.int8([1, 2, 3])]}
    write_export("scaled", scaled, params, jax.random.key(0), pair, platforms="cpu", order=1)
    write_export("by_platform", by_platform, rows, platforms="cuda,cpu,tpu")
    write_export("cumsum", jnp.cumsum, rows, platforms="cpu")  # For the README.
    write_export("for_tpu", jnp.negative, pair, platforms="tpu")
    write_export("sharded", sharded, pair, platforms="cpu")


if __name__ == "__main__":
    main()

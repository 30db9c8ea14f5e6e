"""What padding costs on XLA: modules through `to_jax` at full size, beside static JAX programs.

Each figure is the least time of a jitted call, taken in turns. The sizes are arguments, so XLA
cannot know that they are full.
"""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import dynhlo


def mlp(x: Any, first: Any, second: Any, third: Any) -> Any:
    return jax.nn.log_softmax(jax.nn.relu(jax.nn.relu(x @ first) @ second) @ third)


def attention(x: Any, inward: Any, outward: Any) -> Any:
    q, k, v = (part.reshape(-1, 8, 32) for part in jnp.split(x @ inward, 3, axis=1))
    weights = jax.nn.softmax(jnp.einsum("qhd,khd->hqk", q, k) / np.sqrt(32))
    y = x + jnp.einsum("hqk,khd->qhd", weights, v).reshape(-1, 256) @ outward
    return (y - y.mean(1, keepdims=True)) * jax.lax.rsqrt(y.var(1, keepdims=True) + 1e-5)


def mlp_loss(x: Any, *weights: Any) -> Any:
    return -mlp(x, *weights)[:, 0].mean()


PROGRAMS: list[tuple[Callable[..., Any], list[tuple[int, int]]]] = [
    (mlp, [(512, 784), (784, 1024), (1024, 1024), (1024, 10)]),
    (mlp_loss, [(512, 784), (784, 1024), (1024, 1024), (1024, 10)]),
    (attention, [(512, 256), (256, 768), (256, 256)]),
]


def least_times(*calls: Callable[[], Any]) -> list[float]:
    times = [np.inf] * len(calls)
    for _ in range(40):
        for i, call in enumerate(calls):
            start = time.perf_counter()
            jax.block_until_ready(call())
            times[i] = min(times[i], time.perf_counter() - start)
    return times


def measure(function: Callable[..., Any], shapes: list[tuple[int, int]]) -> None:
    random = np.random.default_rng(0)
    x, *weights = (jnp.asarray(random.normal(size=s) / s[0] ** 0.5, np.float32) for s in shapes)
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape(f"n, {x.shape[1]}"), x.dtype)
    exported = jax.export.export(jax.jit(function))(rows, *weights)
    padded = jax.jit(dynhlo.to_jax(dynhlo.load(exported.mlir_module(), bound=len(x))))
    static, given = jax.jit(function), dynhlo.Padded(x, jnp.array(x.shape))
    got = jax.tree.leaves(padded(given, *weights))[0]
    np.testing.assert_allclose(got, static(x, *weights), rtol=1e-3, atol=1e-4)
    ours, theirs = least_times(lambda: padded(given, *weights), lambda: static(x, *weights))
    print(
        f"{function.__name__:10} {ours * 1e3:7.2f} ms {theirs * 1e3:7.2f} ms {ours / theirs:5.2f}"
    )


if __name__ == "__main__":
    print("program        padded     static ratio")
    for program in PROGRAMS:
        measure(*program)

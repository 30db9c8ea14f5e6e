"""Times our gradient of RNNs of symbolic length beside JAX's exported one, both on the fast engine.

Usage: python bench/symbolic_gradients.py [MODEL...]
"""

import argparse
import time
import timeit
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from gradients import normal, scan, weight
from jax import Array, lax

import dynhlo

STEPS = (100, 10_000)
BOUND = 100_000


def elman(w: Array, u: Array, xs: Array) -> Array:
    def step(hidden: Array, x: Array) -> tuple[Array, Array]:
        hidden = jnp.tanh(hidden @ w + x @ u)
        return hidden, hidden

    return (lax.scan(step, jnp.zeros(xs.shape[1:], xs.dtype), xs)[1] ** 2).mean()


# A loss, its weights, the shape of one step's input, and that as it is exported.
MODELS = {
    "small": (elman, [weight(8, 8)] * 2, (8,), "8"),
    "wide": (elman, [weight(64, 64)] * 2, (64,), "64"),
    "batched": (elman, [weight(32, 32)] * 2, (8, 32), "b,32"),
    "lstm": (*scan(1, 16)[:2], (16, 16), "16,16"),
}


def least_seconds(runs: list[Callable[[], object]]) -> list[float]:
    rounds: list[list[float]] = []
    end = time.perf_counter() + 1
    while len(rounds) < 10 or time.perf_counter() < end:
        rounds.append([timeit.timeit(run, number=1) for run in runs])
    return list(np.min(rounds, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    print(f"{'model':8} {'steps':>6} {'dynhlo.grad':>12} {'jax.grad':>12} {'ratio':>6}")
    for name in parser.parse_args().models:
        loss, weights, step, exported = MODELS[name]
        shapes, wrt = [*weights, f"f32[t,{exported}]"], (0, 1, 2)
        # As text, the module has lost the way back to JAX's own derivative.
        bare = dynhlo.load(dynhlo.from_jax(loss, *shapes, bound=BOUND).module.text())
        theirs = dynhlo.from_jax(jax.value_and_grad(loss, wrt), *shapes, bound=BOUND).module
        modules = [each.with_options(threads=1) for each in (dynhlo.grad(bare, wrt), theirs)]
        for steps in STEPS:
            runs = [partial(module, *weights, normal(steps, *step)) for module in modules]
            for got, wanted in zip(*(jax.tree.leaves(run()) for run in runs), strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-3 * abs(wanted).max())
            ours, jaxs = least_seconds([*runs])
            print(
                f"{name:8} {steps:6} {ours * 1e3:9.3f} ms {jaxs * 1e3:9.3f} ms {ours / jaxs:6.2f}"
            )


if __name__ == "__main__":
    main()

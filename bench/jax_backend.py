"""Times JAX programs on XLA and on the PJRT plugin, in turns, with tracing and compiling included.

Run it with JAX_PLATFORMS=dynhlo,cpu. It prints a table as Markdown.
"""

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

DATA = np.random.default_rng(0).standard_normal((1024, 1024), np.float32) / 32


def eager_on_new_shapes() -> Any:
    columns = [jnp.asarray(DATA[:count, 0]) for count in range(30, 34)]
    return sum(jnp.median(jnp.cumsum(x[x > 0] ** 2)) for x in columns)


def gradient_at_six_lengths() -> Any:
    def loss(w: Any, rows: Any) -> Any:
        return jax.nn.logsumexp(jax.nn.gelu(rows @ w) @ w.T).sum()

    gradient = jax.jit(jax.grad(loss))
    return sum(abs(gradient(DATA[:32, :32], DATA[:count, :32])).sum() for count in range(10, 16))


def small_calls() -> Any:
    step, x = jax.jit(lambda x: 3 * x * (1 - x)), jnp.full(4, 0.5)
    for _ in range(30_000):
        x = step(x)
    return x.sum()


def long_training() -> Any:
    def step(w: Any, rows: Any) -> Any:
        return w - 1e-3 * jax.grad(lambda w: (jnp.tanh(rows @ w) ** 2).sum())(w)

    update, w, rows = jax.jit(step, donate_argnums=0), jnp.array(DATA), jnp.array(DATA[:64])
    for _ in range(200):
        w = update(w, rows)
    return abs(w).sum()


def timed(program: Callable[[], Any], backend: str) -> tuple[float, float]:
    jax.clear_caches()
    with jax.default_device(jax.devices(backend)[0]):
        start = time.perf_counter()
        value = float(program())
        return time.perf_counter() - start, value


def main() -> None:
    print("| Program | XLA, s | dynhlo, s | Speed |\n|---|--:|--:|--:|")
    for program in eager_on_new_shapes, gradient_at_six_lengths, small_calls, long_training:
        rounds = [[timed(program, backend) for backend in ("cpu", "dynhlo")] for _ in range(2)]
        (theirs, wanted), (ours, found) = map(min, zip(*rounds, strict=True))
        np.testing.assert_allclose(found, wanted, rtol=1e-3)
        print(f"| {program.__name__} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()

"""The programs that compare.py times.

Each maker takes a size, to which the program's work is proportional, and returns a JAX function and
its arguments.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

Program = tuple[Callable[..., Any], list[NDArray[Any]]]
Maker = Callable[[int], Program]

generator = np.random.default_rng(1)


def floats(*shape: int, scale: float = 1.0) -> NDArray[np.float32]:
    return generator.normal(0, scale, shape).astype(np.float32)


def matrix(rows: int, columns: int) -> NDArray[np.float32]:
    return floats(rows, columns, scale=rows**-0.5)


def indices(count: int, limit: int) -> NDArray[np.int32]:
    return generator.integers(0, limit, count, dtype=np.int32)


def rms_norm(x: Array) -> Array:
    return x * lax.rsqrt(jnp.mean(x * x, -1, keepdims=True) + 1e-6)


def gated_layer(tokens: int) -> Program:
    def run(x: Array, gate: Array, up: Array, down: Array) -> Array:
        normed = rms_norm(x)
        return x + (jax.nn.silu(normed @ gate) * (normed @ up)) @ down

    return run, [floats(tokens, 384), matrix(384, 1024), matrix(384, 1024), matrix(1024, 384)]


def rotary_attention(batch: int) -> Program:
    def rotate(x: Array) -> Array:
        angles = jnp.arange(96.0)[:, None] * 1e4 ** (-jnp.arange(32.0) / 32)
        low, high = jnp.split(x, 2, -1)
        cos, sin = jnp.cos(angles), jnp.sin(angles)
        return jnp.concatenate([low * cos - high * sin, high * cos + low * sin], -1)

    def run(q: Array, k: Array, v: Array) -> Array:
        scores = rotate(q) @ rotate(k).swapaxes(-1, -2) / 8
        return jax.nn.softmax(jnp.where(jnp.tri(96, dtype=bool), scores, -jnp.inf)) @ v

    return run, [floats(batch, 8, 96, 64) for _ in range(3)]


def classifier_gradient(batch: int) -> Program:
    def loss(hidden: Array, out: Array, x: Array, labels: Array) -> Array:
        logits = jax.nn.log_softmax(jnp.tanh(x @ hidden) @ out)
        return -jnp.take_along_axis(logits, labels[:, None], 1).mean()

    arguments: list[NDArray[Any]] = [matrix(256, 256), matrix(256, 10), floats(batch, 256)]
    return jax.grad(loss, (0, 1)), [*arguments, indices(batch, 10)]


def channels_first_cnn(batch: int) -> Program:
    def layer(x: Array, kernel: Array) -> Array:
        x = lax.conv(x, kernel, (1, 1), "SAME")
        mean, variance = x.mean((0, 2, 3), keepdims=True), x.var((0, 2, 3), keepdims=True)
        x = jax.nn.relu((x - mean) * lax.rsqrt(variance + 1e-5))
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")

    def run(x: Array, first: Array, second: Array) -> Array:
        return layer(layer(x, first), second).mean((2, 3))

    return run, [floats(batch, 3, 32, 32), floats(32, 3, 3, 3), floats(64, 32, 3, 3)]


def gru(steps: int) -> Program:
    def run(xs: Array, inward: Array, around: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            (a, b, c), (d, e, f) = jnp.split(x @ inward, 3, -1), jnp.split(h @ around, 3, -1)
            keep = jax.nn.sigmoid(a + d)
            h = keep * h + (1 - keep) * jnp.tanh(c + jax.nn.sigmoid(b + e) * f)
            return h, h

        return lax.scan(step, jnp.zeros((8, 96)), xs)[1]

    return run, [floats(steps, 8, 32), matrix(32, 288), matrix(96, 288)]


def adam(size: int) -> Program:
    def run(weights: Array, gradient: Array, mean: Array, root: Array) -> tuple[Array, ...]:
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * root**2 + 0.01 * gradient**2
        return weights - 1e-3 * mean / (jnp.sqrt(square) + 1e-8), mean, square

    return run, [floats(size) for _ in range(4)]


def dropout(rows: int) -> Program:
    def run(x: Array, key: Array) -> Array:
        return jnp.where(jax.random.bernoulli(key, 0.9, x.shape), x / 0.9, 0)

    return run, [floats(rows, 500), np.array([3, 4], np.uint32)]


def k_means(points: int) -> Program:
    def run(x: Array, centers: Array) -> Array:
        nearest = ((x[:, None] - centers) ** 2).sum(-1).argmin(1)
        counts = jnp.bincount(nearest, length=16)
        return jax.ops.segment_sum(x, nearest, 16) / jnp.maximum(counts, 1)[:, None]

    return run, [floats(points, 4), floats(16, 4)]


def embedding_bags(bags: int) -> Program:
    def run(table: Array, tokens: Array) -> Array:
        return table[tokens].mean(1)

    return run, [floats(20_000, 64), indices(bags * 20, 20_000).reshape(bags, 20)]


def column_statistics(rows: int) -> Program:
    def run(x: Array) -> tuple[Array, ...]:
        return x.mean(0), x.std(0), x.max(0), jnp.abs(x.T).sum(0)

    return run, [floats(rows, 100)]


def row_medians(rows: int) -> Program:
    def run(x: Array) -> Array:
        return jnp.median(x, 1)

    return run, [floats(rows, 501)]


def wave(steps: int) -> Program:
    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        before, now = state
        around = sum(jnp.roll(now, shift, axis) for shift in (-1, 1) for axis in (0, 1))
        return now, 2 * now - before + 0.1 * (around - 4 * now)

    def run(field: Array) -> Array:
        last: Array = lax.fori_loop(0, steps, step, (field, field))[1]
        return last

    return run, [floats(256, 256)]


def viterbi(steps: int) -> Program:
    def run(emissions: Array, transitions: Array) -> tuple[Array, Array]:
        def step(best: Array, emitted: Array) -> tuple[Array, Array]:
            paths = best[:, None] + transitions
            return paths.max(0) + emitted, paths.argmax(0)

        scores, choices = lax.scan(step, jnp.zeros(24), emissions)
        return scores, choices

    return run, [floats(steps, 24), floats(24, 24)]


def pendulum(steps: int) -> Program:
    def step(_: int, state: Array) -> Array:
        speed = state[1] - 0.01 * jnp.sin(state[0]) - 0.001 * state[1]
        return jnp.stack([state[0] + 0.01 * speed, speed])

    def run(state: Array) -> Array:
        last: Array = lax.fori_loop(0, steps, step, state)
        return last

    return run, [floats(2)]


# By name: the maker, and the size at which it is timed.
WORKLOADS: dict[str, tuple[Maker, int]] = {
    maker.__name__: (maker, size)
    for maker, size in [
        (gated_layer, 96),
        (rotary_attention, 2),
        (classifier_gradient, 512),
        (channels_first_cnn, 8),
        (gru, 100),
        (adam, 500_000),
        (dropout, 1000),
        (k_means, 20_000),
        (embedding_bags, 1000),
        (column_statistics, 5000),
        (row_medians, 100),
        (wave, 20),
        (viterbi, 500),
        (pendulum, 5000),
    ]
}

# Those whose size is the first dimension of some arguments, and so can be left open in an export.
BATCHED_ARGUMENTS: dict[str, set[int]] = {
    "gated_layer": {0},
    "rotary_attention": {0, 1, 2},
    "classifier_gradient": {2, 3},
    "channels_first_cnn": {0},
    "embedding_bags": {1},
    "column_statistics": {0},
}

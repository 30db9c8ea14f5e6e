"""Whole programs whose time goes into long loops over a few numbers, for compare.py.

As in workloads.py, each maker takes a size, to which the program's work is proportional.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from workloads import Maker, Program, floats, indices

State = tuple[Array, ...]


def adaptive_ode(span: int) -> Program:
    """Van der Pol's oscillator, by Bogacki and Shampine's steps of varying length."""

    def slope(y: Array) -> Array:
        return jnp.stack([y[1], 2 * (1 - y[0] ** 2) * y[1] - y[0]])

    def attempt(state: State) -> State:
        t, h, y = state
        h = jnp.minimum(h, span - t)
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + 3 * h / 4 * k2)
        z = y + h * (2 * k1 + 3 * k2 + 4 * k3) / 9
        error = jnp.linalg.norm(h * (-5 * k1 + 6 * k2 + 8 * k3 - 9 * slope(z)) / 72) / 1e-7
        longer = h * jnp.clip(0.9 * error ** (-1 / 3), 0.2, 5)
        return jnp.where(error <= 1, t + h, t), longer, jnp.where(error <= 1, z, y)

    def run(y: Array) -> Array:
        start: State = (jnp.zeros_like(y[0]), jnp.full_like(y[0], 0.01), y)
        return lax.while_loop(lambda state: state[0] < span, attempt, start)[2]

    return run, [np.array([2.0, 0.0])]


def garch_gradient(length: int) -> Program:
    def loss(weights: Array, returns: Array) -> Array:
        def step(variance: Array, r: Array) -> tuple[Array, Array]:
            following = weights[0] + weights[1] * r * r + weights[2] * variance
            return following, jnp.log(variance) + r * r / variance

        return lax.scan(step, jnp.ones_like(returns[0]), returns)[1].mean()

    return jax.grad(loss), [np.array([0.1, 0.1, 0.8], np.float32), floats(length)]


def pendulum_gradient(length: int) -> Program:
    def cost(torques: Array) -> Array:
        def step(state: State, torque: Array) -> tuple[State, Array]:
            angle, speed = state
            speed += 0.01 * (torque - 9.8 * jnp.sin(angle) - 0.5 * speed)
            return (angle + 0.01 * speed, speed), angle**2

        return lax.scan(step, (torques[0], torques[1]), torques)[1].sum()

    return jax.grad(cost), [floats(length).astype(np.float64)]


def biquad_cascade(length: int) -> Program:
    def run(taps: Array, signal: Array) -> Array:
        def step(delays: Array, x: Array) -> tuple[Array, Array]:
            following = []
            for (b0, b1, b2, a1, a2), (z1, z2) in zip(taps, delays, strict=True):
                y = b0 * x + z1
                following.append(jnp.stack([b1 * x - a1 * y + z2, b2 * x - a2 * y]))
                x = y
            return jnp.stack(following), x

        return lax.scan(step, jnp.zeros((len(taps), 2), signal.dtype), signal)[1]

    return run, [floats(4, 5, scale=0.3), floats(length)]


def adaptive_filter(length: int) -> Program:
    """Normalized least mean squares, with eight taps."""

    def step(state: State, sample: State) -> tuple[State, Array]:
        weights, window = state
        window = jnp.concatenate([sample[0][None], window[:-1]])
        error = sample[1] - weights @ window
        return (weights + 0.1 * error * window / (1 + window @ window), window), error

    def run(signal: Array, wanted: Array) -> Array:
        zeros = jnp.zeros(8, signal.dtype)
        return lax.scan(step, (zeros, zeros), (signal, wanted))[1]

    return run, [floats(length), floats(length)]


def collatz(count: int) -> Program:
    def step(state: State) -> State:
        n, steps = state
        return jnp.where(n % 2 == 0, n // 2, 3 * n + 1), steps + 1

    def length(n: Array) -> Array:
        start: State = (n, jnp.zeros_like(n))
        return lax.while_loop(lambda state: state[0] != 1, step, start)[1]

    return lambda starts: lax.map(length, starts), [np.arange(1, count + 1, dtype=np.int32)]


def union_find(edges: int) -> Program:
    def run(first: Array, second: Array) -> Array:
        def join(parents: Array, edge: State) -> tuple[Array, None]:
            a, b = (
                lax.while_loop(lambda i: parents[i] != i, lambda i: parents[i], i) for i in edge
            )
            return parents.at[jnp.maximum(a, b)].set(jnp.minimum(a, b)), None

        return lax.scan(join, jnp.arange(2 * edges, dtype=first.dtype), (first, second))[0]

    return run, [indices(edges, 2 * edges), indices(edges, 2 * edges)]


def gillespie(events: int) -> Program:
    """An epidemic, one random event at a time."""

    def run(people: Array) -> Array:
        changes = jnp.array([[-1, 1, 0], [0, -1, 1], [1, 0, -1]], people.dtype)

        def step(state: State, _: None) -> tuple[State, Array]:
            key, time, n = state
            key, wait, pick = jax.random.split(key, 3)
            rates = jnp.stack([n[0] * n[1] / 512, n[1] / 2, n[2] / 4])
            time += jax.random.exponential(wait, dtype=n.dtype) / rates.sum()
            chosen = jax.random.uniform(pick, dtype=n.dtype) * rates.sum()
            return (key, time, n + changes[jnp.argmax(jnp.cumsum(rates) > chosen)]), time

        start: State = (jax.random.PRNGKey(0), jnp.zeros_like(people[0]), people)
        return lax.scan(step, start, length=events)[1]

    return run, [np.array([900.0, 100.0, 0.0])]


def ising_sweep(flips: int) -> Program:
    def run(spins: Array, rows: Array, columns: Array, noise: Array) -> Array:
        side = len(spins)

        def flip(s: Array, trial: State) -> tuple[Array, None]:
            i, j, u = trial
            around = s[i - 1, j] + s[(i + 1) % side, j] + s[i, j - 1] + s[i, (j + 1) % side]
            accepts = u < jnp.exp(-0.8 * s[i, j] * around)
            return lax.cond(accepts, lambda: s.at[i, j].multiply(-1), lambda: s), None

        return lax.scan(flip, spins, (rows, columns, noise))[0]

    noise = np.abs(floats(flips, scale=0.5))
    return run, [np.sign(floats(64, 64)), indices(flips, 64), indices(flips, 64), noise]


def viterbi_path(length: int) -> Program:
    def run(transitions: Array, emissions: Array, seen: Array) -> Array:
        def forward(best: Array, symbol: Array) -> tuple[Array, Array]:
            scores = best[:, None] + transitions
            return scores.max(0) + emissions[symbol], scores.argmax(0)

        best, sources = lax.scan(forward, emissions[0], seen)
        return lax.scan(lambda at, row: (row[at], at), best.argmax(), sources, reverse=True)[1]

    return run, [floats(4, 4), floats(6, 4), indices(length, 6)]


PROGRAMS: dict[str, tuple[Maker, int]] = {
    "adaptive_ode": (adaptive_ode, 50),
    "garch_gradient": (garch_gradient, 20_000),
    "pendulum_gradient": (pendulum_gradient, 10_000),
    "biquad_cascade": (biquad_cascade, 48_000),
    "adaptive_filter": (adaptive_filter, 20_000),
    "collatz": (collatz, 3000),
    "union_find": (union_find, 20_000),
    "gillespie": (gillespie, 3000),
    "ising_sweep": (ising_sweep, 20_000),
    "viterbi_path": (viterbi_path, 10_000),
}

"""Whole programs on arrays, for compare.py: stencils, particles and samplers.

As in workloads.py, each maker takes a size, to which the program's work is proportional.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import logsumexp
from workloads import Maker, Program, floats, indices

State = tuple[Array, ...]


def game_of_life(steps: int) -> Program:
    def step(_: Array, cells: Array) -> Array:
        shifts = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
        around = sum(jnp.roll(cells, shift, (0, 1)) for shift in shifts)
        return ((around == 3) | ((cells == 1) & (around == 2))).astype(cells.dtype)

    return lambda x: lax.fori_loop(0, steps, step, x), [indices(256 * 256, 2).reshape(256, 256)]


def reaction_diffusion(steps: int) -> Program:
    def laplacian(u: Array) -> Array:
        p = jnp.pad(u, 1, mode="wrap")
        return p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u

    def step(_: Array, state: State) -> State:
        u, v = state
        rate = u * v * v
        return u + 0.16 * laplacian(u) - rate + 0.035 * (1 - u), v + 0.08 * laplacian(
            v
        ) + rate - 0.1 * v

    fields = [np.abs(floats(128, 128, scale=0.2)) for _ in range(2)]
    return lambda u, v: lax.fori_loop(0, steps, step, (u, v)), fields


def shortest_paths(steps: int) -> Program:
    def relax(k: Array, lengths: Array) -> Array:
        return jnp.minimum(lengths, lengths[:, k % 128, None] + lengths[k % 128])

    return lambda x: lax.fori_loop(0, steps, relax, x), [np.abs(floats(128, 128))]


def flocking(birds: int) -> Program:
    def steer(places: Array, others: Array, speeds: Array) -> Array:
        offsets = places[:, None] - others
        distances = jnp.linalg.norm(offsets, axis=-1, keepdims=True)
        near = distances < 1
        repulsion = jnp.where(near, offsets / (distances**2 + 0.01), 0).sum(1)
        return (near * speeds).sum(1) / (1 + near.sum(1)) + repulsion

    return steer, [floats(birds, 2), floats(400, 2), floats(400, 2)]


def particles_in_cells(particles: int) -> Program:
    def step(_: Array, state: State) -> State:
        x, v = state
        cell = jnp.floor(x).astype(int)
        left, right, share = cell % 256, (cell + 1) % 256, x - cell
        charge = jnp.zeros(256).at[left].add(1 - share).at[right].add(share)
        field = jnp.cumsum(charge - charge.mean()) * 1e-4
        v += field[left] * (1 - share) + field[right] * share
        return (x + 0.1 * v) % 256, v

    start = [floats(particles, scale=scale).astype(np.float64) for scale in (300, 1)]
    return lambda x, v: lax.fori_loop(0, 5, step, (x % 256, v)), start


def split_step_wave(steps: int) -> Program:
    def run(wave: Array, potential: Array) -> Array:
        drift = jnp.exp(-0.01j * jnp.fft.fftfreq(len(wave)) ** 2)

        def step(_: Array, psi: Array) -> Array:
            kicked = psi * jnp.exp(-0.01j * (potential + jnp.abs(psi) ** 2))
            return jnp.fft.ifft(drift * jnp.fft.fft(kicked))

        return jnp.abs(lax.fori_loop(0, steps, step, wave + 0j))

    return run, [floats(1024).astype(np.float64) for _ in range(2)]


def particle_filter(steps: int) -> Program:
    def step(state: State, seen: Array) -> tuple[State, Array]:
        x, key = state
        key, noise, offset = jax.random.split(key, 3)
        x = 0.9 * x + jax.random.normal(noise, x.shape)
        weights = jax.nn.softmax(-((seen - x) ** 2) / 2)
        marks = (jnp.arange(len(x)) + jax.random.uniform(offset)) / len(x)
        return (x[jnp.searchsorted(jnp.cumsum(weights), marks)], key), weights @ x

    def run(seen: Array) -> Array:
        start: State = (jnp.zeros(2000), jax.random.PRNGKey(0))
        return lax.scan(step, start, seen)[1]

    return run, [floats(steps).astype(np.float64)]


def sinkhorn(steps: int) -> Program:
    def run(x: Array, y: Array) -> Array:
        cost = ((x[:, None] - y) ** 2).sum(-1)

        def step(_: Array, potential: Array) -> Array:
            return -logsumexp(-logsumexp(potential - cost, 1)[:, None] - cost, 0)

        return lax.fori_loop(0, steps, step, y[:, 0])

    return run, [floats(256, 2).astype(np.float64) for _ in range(2)]


def ensemble_of_orbits(steps: int) -> Program:
    def step(_: Array, state: Array) -> Array:
        x, y, z = state.T
        return state + 0.001 * jnp.stack([10 * (y - x), x * (28 - z) - y, x * y - 2.6 * z], 1)

    return lambda state: lax.fori_loop(0, steps, step, state), [floats(1000, 3)]


def knapsack(items: int) -> Program:
    def add(best: Array, item: State) -> tuple[Array, None]:
        room = jnp.arange(len(best)) - item[0]
        return jnp.where(room >= 0, jnp.maximum(best, best[room] + item[1]), best), None

    def run(weights: Array, values: Array) -> Array:
        return lax.scan(add, jnp.zeros(2001, int), (weights, values))[0]

    return run, [indices(items, 100), indices(items, 100)]


SIMULATIONS: dict[str, tuple[Maker, int]] = {
    "game_of_life": (game_of_life, 10),
    "reaction_diffusion": (reaction_diffusion, 30),
    "shortest_paths": (shortest_paths, 128),
    "flocking": (flocking, 400),
    "particles_in_cells": (particles_in_cells, 50_000),
    "split_step_wave": (split_step_wave, 50),
    "particle_filter": (particle_filter, 30),
    "sinkhorn": (sinkhorn, 10),
    "ensemble_of_orbits": (ensemble_of_orbits, 300),
    "knapsack": (knapsack, 200),
}

"""Times `dynhlo grad` of a JAX loss beside JAX's own gradient module, both on the fast engine.

Usage: python bench/gradients.py build/dynhlo [MODEL...]
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

Arrays = list[NDArray[np.float32]]
# A loss, its weights, and its data, whose first dimension is a batch or a sequence.
Model = tuple[Callable[..., Array], Arrays, Arrays]


def normal(*shape: int, scale: float = 1) -> NDArray[np.float32]:
    return (np.random.default_rng(shape).standard_normal(shape) * scale).astype(np.float32)


def weight(*shape: int) -> NDArray[np.float32]:
    return normal(*shape, scale=float(np.prod(shape[:-1])) ** -0.5)


def cross_entropy(logits: Array, scores: Array) -> Array:
    chosen = jnp.take_along_axis(jax.nn.log_softmax(logits), scores.argmax(-1)[:, None], -1)
    return -chosen.mean()


def mlp(rows: int, width: int) -> Model:
    def loss(w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, x: Array, y: Array) -> Array:
        return cross_entropy(jax.nn.relu(jax.nn.relu(x @ w1 + b1) @ w2 + b2) @ w3, y)

    weights = [weight(width + 16, width), normal(width), weight(width, width), normal(width)]
    return loss, [*weights, weight(width, 10)], [normal(rows, width + 16), normal(rows, 10)]


def cnn(rows: int, width: int) -> Model:
    def convolve(x: Array, kernel: Array, stride: int) -> Array:
        labels = ("NHWC", "HWIO", "NHWC")
        return jax.nn.relu(
            lax.conv_general_dilated(x, kernel, (stride,) * 2, "SAME", None, None, labels)
        )

    def loss(k1: Array, k2: Array, k3: Array, head: Array, x: Array, y: Array) -> Array:
        x = lax.reduce_window(
            convolve(x, k1, 1), -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID"
        )
        return cross_entropy(convolve(convolve(x, k2, 1), k3, 2).mean((1, 2)) @ head, y)

    kernels = [weight(3, 3, 3, width), weight(3, 3, width, width), weight(3, 3, width, 2 * width)]
    return (
        loss,
        [*kernels, weight(2 * width, 10)],
        [normal(rows, width, width, 3), normal(rows, 10)],
    )


def transformer(rows: int, width: int) -> Model:
    def norm(x: Array) -> Array:
        centred = x - x.mean(-1, keepdims=True)
        return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)

    def loss(qkv: Array, out: Array, up: Array, down: Array, x: Array) -> Array:
        length = x.shape[0]
        q, k, v = (t.reshape(length, 4, width // 4) for t in jnp.split(norm(x) @ qkv, 3, -1))
        scores = jnp.einsum("qhd,khd->hqk", q, k) * (width // 4) ** -0.5
        scores = jnp.where(jnp.tri(length, dtype=bool), scores, -1e9)
        x = x + jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v).reshape(x.shape) @ out
        return ((x + jax.nn.gelu(norm(x) @ up) @ down) ** 2).mean()

    weights = [weight(width, 3 * width), weight(width, width), weight(width, 4 * width)]
    return loss, [*weights, weight(4 * width, width)], [normal(rows, width)]


def scan(rows: int, width: int) -> Model:
    def loss(w: Array, bias: Array, xs: Array) -> Array:
        def step(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
            i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], -1) @ w + bias, 4, -1)
            cell = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            hidden = jax.nn.sigmoid(o) * jnp.tanh(cell)
            return (hidden, cell), hidden

        start = jnp.zeros(xs.shape[1:], xs.dtype)
        return (lax.scan(step, (start, start), xs)[1] ** 2).mean()

    return loss, [weight(2 * width, 4 * width), normal(4 * width)], [normal(rows, 16, width)]


MODELS = {
    "mlp": (mlp, 256, 512),
    "cnn": (cnn, 16, 32),
    "transformer": (transformer, 256, 256),
    "scan": (scan, 64, 128),
}


def save_hlo(function: Callable[..., object], arguments: Arrays, path: Path) -> None:
    computation = jax.jit(function).lower(*arguments).compiler_ir("hlo")
    assert computation is not None
    path.write_bytes(computation.as_serialized_hlo_module_proto())


def write_modules(command: str, model: Model, folder: Path) -> None:
    loss, weights, data = model
    wrt = tuple(range(len(weights)))
    np.savez(folder / "inputs.npz", *weights, *data)
    save_hlo(loss, weights + data, folder / "loss.pb")
    save_hlo(jax.value_and_grad(loss, wrt), weights + data, folder / "jax.pb")
    words = ["grad", "loss.pb", "--wrt", ",".join(map(str, wrt)), "-o", "dynhlo.pb"]
    subprocess.run([command, *words], cwd=folder, check=True)


def seconds(command: str, folder: Path, module: str) -> float:
    words = [command, "bench", module, "inputs.npz", "--json", "--seconds", "0.3"]
    done = subprocess.run(words, cwd=folder, check=True, capture_output=True)
    return float(json.loads(done.stdout)["median_s"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the built dynhlo")
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    options = parser.parse_args()
    command = str(options.command.resolve())
    print(f"{'model':12} {'dynhlo grad':>12} {'jax.grad':>12} {'ratio':>6}")
    for name in options.models:
        make, rows, width = MODELS[name]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_modules(command, make(rows, width), folder)
            rounds = [
                [seconds(command, folder, m) for m in ("dynhlo.pb", "jax.pb")] for _ in range(3)
            ]
        ours, theirs = np.min(rounds, axis=0)
        print(f"{name:12} {ours * 1e3:9.2f} ms {theirs * 1e3:9.2f} ms {ours / theirs:6.2f}")


if __name__ == "__main__":
    main()

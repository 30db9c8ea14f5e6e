"""The transforms of what JAX exports agree with JAX's own. DYNHLO names the built command."""

import os
import runpy
import subprocess
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
jax = pytest.importorskip("jax")
jnp, lax, export = jax.numpy, jax.lax, pytest.importorskip("jax.export")

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "gradients.py"))
MODELS, normal, save_hlo = BENCHMARK["MODELS"], BENCHMARK["normal"], BENCHMARK["save_hlo"]


@pytest.fixture
def dynhlo(tmp_path):
    command = os.environ.get("DYNHLO") or pytest.skip("set DYNHLO to the built command")
    command = Path(command).resolve()

    def call(*words):
        done = subprocess.run(
            [command, *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr

    return call


@pytest.fixture
def expect_run(dynhlo, tmp_path):
    def expect(module, arguments, expected):
        np.savez(tmp_path / "in.npz", *arguments)
        for engine in "fast", "reference":
            dynhlo("run", module, "in.npz", "--engine", engine, "-o", "out.npz")
            with np.load(tmp_path / "out.npz") as results:
                for name, want in zip(results.files, jax.tree.leaves(expected), strict=True):
                    np.testing.assert_allclose(results[name], want, 2e-3, 2e-5, strict=True)

    return expect


def numbers(count):
    return ",".join(map(str, range(count)))


@pytest.mark.parametrize("name", MODELS)
def test_gradients_of_hlo(name, dynhlo, expect_run, tmp_path):
    loss, weights, data = MODELS[name][0](5, 8)
    save_hlo(loss, weights + data, tmp_path / "loss.pb")
    dynhlo("grad", "loss.pb", "-o", "grad.hlo")
    everything = tuple(range(len(weights + data)))
    expect_run(
        "grad.hlo", weights + data, jax.jit(jax.value_and_grad(loss, everything))(*weights, *data)
    )


@pytest.mark.parametrize("name", MODELS)
def test_gradients_at_any_size(name, dynhlo, expect_run, tmp_path):
    loss, weights, data = MODELS[name][0](5, 8)
    (rows,) = export.symbolic_shape("rows")
    specs = [jax.ShapeDtypeStruct((rows, *array.shape[1:]), array.dtype) for array in data]
    (tmp_path / "loss.mlir").write_text(
        export.export(jax.jit(loss))(*weights, *specs).mlir_module()
    )
    dynhlo("grad", "loss.mlir", "--bound", "5", "--wrt", numbers(len(weights)), "-o", "grad.pb")
    gradient = jax.jit(jax.value_and_grad(loss, tuple(range(len(weights)))))
    for size in 1, 3, 5:
        arguments = weights + [array[:size] for array in data]
        expect_run("grad.pb", arguments, gradient(*arguments))


@pytest.mark.parametrize("name", MODELS)
def test_gradients_per_example(name, dynhlo, expect_run, tmp_path):
    loss, weights, data = MODELS[name][0](2, 8)
    save_hlo(loss, weights + data, tmp_path / "loss.pb")
    axes = [None] * len(weights) + [0] * len(data)
    dynhlo("grad", "loss.pb", "--wrt", numbers(len(weights)), "-o", "grad.pb")
    dynhlo(
        "vmap",
        "grad.pb",
        "--size",
        "<=4",
        "--in-axes",
        ",".join(map(str, axes)).lower(),
        "-o",
        "each.pb",
    )
    arguments = weights + [normal(3, *array.shape) for array in data]
    gradient = jax.value_and_grad(loss, tuple(range(len(weights))))
    expect_run("each.pb", arguments, jax.jit(jax.vmap(gradient, axes))(*arguments))


TIED = np.array([[0, 1, 1, -1], [2, 2, 2, 0.5], [1, 0, -1, 1], [3, 3, 0, 3]], np.float32)
PLACES = np.array([1, 1, 3, 0])
CONVENTIONS = {
    "maximum": (lambda x: jnp.maximum(x, 1) + jnp.minimum(x, x.T), TIED),
    "reduce_max": (lambda x: x.max(0) + x.min(1), TIED),
    "clamp": (lambda x: lax.clamp(x.T - 1, x, x[::-1] + 1), TIED),
    "abs": (jnp.abs, TIED),
    "power": (lambda x: jnp.abs(x) ** (x * x + 1), TIED),
    "saturated": (lambda x: jax.nn.sigmoid(200 * x) + jax.nn.silu(200 * x), TIED),
    "product": (lambda x: x.prod(0) + jnp.cumprod(x, 1), TIED),
    "pooling": (lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 2), (1, 1), "SAME"), TIED),
    "scatter_max": (lambda x: x.at[PLACES].max(x.T), TIED),
    "sort": (lambda x: jnp.sort(x) + lax.top_k(x, 4)[0], TIED),
    # JAX writes a complex abs as a square root, and keeps its derivative at 0 in a custom_jvp.
    "complex": (lambda z: jnp.abs(z + 0.25) + (z * z.conj()[::-1]).imag, TIED + 1j * TIED.T),
    "fft": (lambda z: jnp.fft.irfft(z) * jnp.abs(jnp.fft.fft(z.real, 6)), normal(4, 4) + 1j * TIED),
    "solve": (lambda x: jnp.linalg.solve(x, x.T @ x), normal(4, 4)),
    "wide_lu": (lambda x: lax.linalg.lu(x)[0], normal(3, 5)),
    "tall_lu": (lambda x: lax.linalg.lu(x)[0], normal(5, 3)),
    "slogdet": (lambda x: jnp.linalg.slogdet(x)[1], normal(4, 4)),
    "cholesky": (lambda x: jnp.linalg.cholesky(x @ x.T + np.eye(4, dtype="f")), normal(4, 4)),
    "eigh": (lambda x: jnp.linalg.eigh(x)[0], normal(4, 4)),
    "switch": (
        lambda x: lax.switch((x[0, 0] > 0).astype("i"), [jnp.sin, jnp.tanh], x),
        normal(4, 4),
    ),
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_conventions(name, dynhlo, expect_run, tmp_path):
    function, argument = CONVENTIONS[name]

    def loss(x):
        result = function(x)
        return (result * normal(result.size).reshape(result.shape)).sum()

    save_hlo(loss, [argument], tmp_path / "loss.pb")
    dynhlo("grad", "loss.pb", "-o", "grad.pb")
    expect_run("grad.pb", [argument], jax.jit(jax.value_and_grad(loss))(argument))

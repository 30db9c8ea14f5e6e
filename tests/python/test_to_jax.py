"""Padded modules on XLA, against numpy and against JAX's own derivatives."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dynhlo
from dynhlo import Padded, ops

jax = pytest.importorskip("jax")
jnp = jax.numpy

X = np.array([3, -1, 4, -1, 5, -9], np.float32)
positives = dynhlo.trace(lambda x: x[x > 0] * 2, "f32[<=8]")
inner = dynhlo.trace(lambda x, y: x @ y, "f32[<=8]", "f32[<=8]")


def poisoned(x, bound=8):
    return Padded(np.pad(x, (0, bound - len(x)), constant_values=np.nan), np.int32([len(x)]))


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
@pytest.mark.parametrize("given", [X, poisoned(X), poisoned(X, 7), Padded(X, [6])])
def test_a_mask_gives_a_padded_result(wrap, given):
    result = wrap(dynhlo.to_jax(positives))(given)
    np.testing.assert_array_equal(result.data, [6, 8, 10, 0, 0, 0, 0, 0])
    np.testing.assert_array_equal(result.sizes, [3])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).trim(), [6, 8, 10])


def test_tuples_keywords_and_python_numbers():
    module = dynhlo.trace(
        lambda pair, scale: (pair[0].sum() * scale, (ops.unique(pair[1])[0],)),
        "(f32[<=8], s32[<=4])",
        "f32[]",
    )
    total, (distinct,) = jax.jit(dynhlo.to_jax(module))((X, np.int32([7, 2, 7])), scale=3)
    assert total == 3 and sorted(distinct.trim().tolist()) == [2, 7]


def test_a_result_that_is_short_without_saying_so_is_padded():
    module = dynhlo.load("ENTRY e {\n x = f32[<=8] parameter(0)\n ROOT n = f32[8] negate(x)\n}")
    np.testing.assert_array_equal(dynhlo.to_jax(module)(X).trim(), -X)


def test_vmap_is_a_ragged_batch():
    rows = Padded(np.stack([X, -X, X]), np.int32([[6], [3], [0]]))
    results = jax.jit(jax.vmap(dynhlo.to_jax(positives)))(rows).trim()
    assert [row.tolist() for row in results] == [[6, 8, 10], [2], []]
    np.testing.assert_allclose(
        jax.vmap(dynhlo.to_jax(inner), (1, None))(np.stack([X, 2 * X], 1), X), [X @ X, 2 * X @ X]
    )


def test_derivatives_equal_those_of_jax():
    module = dynhlo.trace(lambda x, w: ops.sin(x[x > 0] * w).sum(), "f32[<=8]", "f32[]")
    ours = dynhlo.to_jax(module)

    def theirs(x, w):
        return jnp.where(x > 0, jnp.sin(x * w), 0).sum()

    for transform in [
        lambda f: jax.grad(f, (0, 1)),
        lambda f: jax.jit(jax.grad(jax.grad(f, 1), 1)),
        lambda f: lambda x, w: jax.vmap(jax.grad(f, 1), (0, None))(jnp.stack([x, -x]), w),
        lambda f: jax.grad(lambda x, w: jax.vmap(f, (0, None))(jnp.stack([x, -x]), w).sum()),
    ]:
        got, want = (jax.tree.leaves(transform(f)(X, 0.5)) for f in (ours, theirs))
        for a, b in zip(got, want, strict=True):
            np.testing.assert_allclose(a, b, rtol=1e-5)


@pytest.mark.parametrize("cotangent", [2.0, np.float32(2), np.array(2.0, np.float32)])
def test_a_cotangent_need_not_be_an_array_of_jax(cotangent):
    _, pullback = jax.vjp(dynhlo.to_jax(inner), X, -X)
    np.testing.assert_array_equal(pullback(cotangent), [-2 * X, 2 * X])


def test_a_gradient_passes_through_padded_values_and_ignores_poison():
    def loss(data):
        kept = dynhlo.to_jax(positives)(Padded(data, np.int32([6])))
        return dynhlo.to_jax(inner)(kept, kept)

    gradient = jax.jit(jax.grad(loss))(poisoned(X).data)
    np.testing.assert_array_equal(gradient, np.pad(8 * np.maximum(X, 0), (0, 2)))


@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit, jax.grad, lambda f: jax.jit(jax.grad(f))])
def test_a_failed_check_raises(wrap):
    with pytest.raises((dynhlo.RunError, jax.errors.JaxRuntimeError), match="must be equal"):
        jax.block_until_ready(wrap(dynhlo.to_jax(inner))(X, X[:3]))


def test_one_failed_example_raises_for_its_batch():
    rows = Padded(np.stack([X, X]), np.int32([[6], [5]]))
    with pytest.raises(jax.errors.JaxRuntimeError, match="must be equal"):
        jax.jit(jax.vmap(dynhlo.to_jax(inner), (0, None)))(rows, X).block_until_ready()


def test_a_batch_that_passes_does_not_call_the_host(monkeypatch):
    calls = []
    monkeypatch.setattr("dynhlo._padded_call.PaddedCall._raise_unless_zero", calls.append)
    rows = np.tile(X, (2, 3, 1))
    products = jax.jit(jax.vmap(jax.vmap(dynhlo.to_jax(inner))))(rows, rows)
    np.testing.assert_array_equal(products, np.full((2, 3), X @ X))
    assert not calls


def test_only_a_check_that_can_fail_brings_a_callback():
    assert "callback" not in jax.jit(dynhlo.to_jax(positives)).lower(poisoned(X)).as_text()
    assert "callback" in jax.jit(dynhlo.to_jax(inner)).lower(X, X).as_text()


def test_traced_sizes_that_do_not_fit_poison_the_result():
    result = jax.jit(dynhlo.to_jax(positives))(Padded(X, np.int32([7])))
    assert np.isnan(result.data).all()
    with pytest.raises(dynhlo.InvalidError, match="do not fit"):
        result.trim()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (np.zeros(9, np.float32), r"x is f32\[<=8\], but its argument is f32\[9\]"),
        (np.zeros(3, np.int32), r"its argument is s32\[3\]"),
        (Padded(X, [7]), "do not fit"),
        (Padded(X, [1, 1]), "do not fit"),
        (Padded(X, 2), "one for each dimension"),
        (Padded(X, [1.0]), "must be integers"),
    ],
)
def test_arguments_that_do_not_fit(given, words):
    with pytest.raises(dynhlo.InvalidError, match=words):
        dynhlo.to_jax(positives)(given)


def test_errors_that_point_the_way():
    with pytest.raises(TypeError, match=r"dynhlo\.to_jax"):
        jax.jit(positives)(X)
    with pytest.raises(dynhlo.InvalidError, match="outside jit"):
        jax.jit(lambda x: dynhlo.to_jax(positives)(x).trim())(X)
    with jax.enable_x64(False), pytest.raises(dynhlo.UnsupportedError, match="jax_enable_x64"):
        dynhlo.to_jax(dynhlo.trace(lambda x: -x, "f64[<=2]"))(np.zeros(2))


def spectrum(a):
    values, vectors = jnp.linalg.eigh(a + a.T)
    return values, (vectors * values) @ vectors.T


def recomposed(a):
    u, s, vh = jnp.linalg.svd(a[:, :2], full_matrices=False)
    return s, (u * s) @ vh


@pytest.mark.parametrize(
    "function",
    [
        lambda a: jnp.linalg.cholesky(a @ a.T + jnp.eye(a.shape[0])),
        lambda a: jnp.linalg.solve(a, a[0]),
        lambda a: jax.scipy.linalg.lu_factor(a[:, :2])[0],
        lambda a: jnp.linalg.qr(a[:, :2]),
        spectrum,
        recomposed,
    ],
)
def test_factorizations_of_a_short_matrix(function):
    (n,) = jax.export.symbolic_shape("n", constraints=["n >= 2"])
    exported = jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct((n, n), np.float32))
    ours = jax.jit(dynhlo.to_jax(dynhlo.load(exported.mlir_module(), bound=6)))
    a = np.random.default_rng(0).normal(size=(4, 4)).astype(np.float32)
    got = jax.tree.leaves(ours(a), lambda x: isinstance(x, Padded))
    for x, want in zip(got, jax.tree.leaves(function(a)), strict=True):
        np.testing.assert_allclose(x.trim() if isinstance(x, Padded) else x, want, atol=2e-5)


SHARDED = """
import jax, numpy as np, dynhlo
module = dynhlo.trace(lambda x, y, w: (x[x > 0] @ y[x > 0]) * w, *["f32[<=4]"] * 2, "f32[]")
f = dynhlo.to_jax(module)
mesh = jax.make_mesh((4,), ("i",), (jax.sharding.AxisType.Auto,))
total = jax.shard_map(lambda x, w: jax.lax.psum(f(x, x, w), "i"), mesh=mesh,
                      in_specs=(jax.P("i"), jax.P()), out_specs=jax.P())
x = np.arange(-5, 7, dtype=np.float32)
value, (by_x, by_w) = jax.jit(jax.value_and_grad(total, (0, 1)))(x, 2.0)
assert (value, by_w) == (182, 91), (value, by_w)
assert (by_x == 4 * np.maximum(x, 0)).all()

by_data = jax.grad(lambda row, sizes: f(dynhlo.Padded(row, sizes), row, 1.0))
with jax.set_mesh(jax.make_mesh((4,), ("i",), (jax.sharding.AxisType.Explicit,))):
    split, rows = jax.device_put((x[4:8], x.reshape(4, 3)), jax.P("i"))
    by_x = jax.jit(jax.grad(f))(split, split, 2.0)
    by_rows = jax.jit(jax.vmap(by_data))(rows, jax.device_put(np.full((4, 1), 3), jax.P("i")))
assert np.asarray(by_x).tolist() == [0, 0, 2, 4], by_x
assert (np.ravel(by_rows) == 2 * np.maximum(x, 0)).all() and by_rows.sharding.spec[0] == "i"
"""


def test_gradients_of_sharded_arrays():
    devices = {**os.environ, "JAX_NUM_CPU_DEVICES": "4"}
    subprocess.run([sys.executable, "-c", SHARDED], env=devices, check=True, timeout=300)


@pytest.mark.parametrize("processes", [1, 2])
def test_the_sharded_example(processes):
    example = Path(__file__).parents[2] / "examples" / "sharded_group_by.py"
    command = [sys.executable, example, "--processes", str(processes)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == 0 and "equals one dynhlo run" in done.stdout, done.stderr

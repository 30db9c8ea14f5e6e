"""JAX functions on ops give what JAX gives on the actual arrays, at size 0 too."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynhlo
from dynhlo import ops

jax = pytest.importorskip("jax")
jnp = jax.numpy

ROWS = np.float32([[1, 2, 3], [-1, 0, 4], [2, -5, 1], [-3, 1, 1]])
WEIGHTS = {"w": np.float32([[1, 0], [2, -1], [0, 3]])}


def model(params, x):
    y = jax.nn.relu(x @ params["w"])
    return {"rows": jax.nn.softmax(y @ y.T) @ y, "total": y.sum(0)}


def expect_close(got, want):
    for a, b in zip(got, want, strict=True):
        assert a.shape == b.shape
        assert_allclose(a, b, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("route", ["call_jax", "from_jax"])
def test_a_model_on_the_rows_of_a_mask(route):
    converted = dynhlo.from_jax(model, WEIGHTS, "f32[batch,3]", bound=8)
    apply = converted if route == "from_jax" else lambda *given: ops.call_jax(model, *given)
    f = dynhlo.trace(lambda x: apply(WEIGHTS, x[x[:, 0] > 0]), "f32[<=4,3]")
    for x in ROWS, ROWS[:1], ROWS[1::2], ROWS[:0], abs(ROWS):
        expect_close(f(x), jax.tree.leaves(model(WEIGHTS, x[x[:, 0] > 0])))


def test_an_empty_array_takes_the_path_that_it_takes_in_jax():
    def mean_or(x, *, otherwise, how):
        return jnp.float32(otherwise) if x.shape[0] == 0 else getattr(x, how)()

    f = dynhlo.trace(lambda x: ops.call_jax(mean_or, x, otherwise=7, how="max"), "f32[<=4]")
    assert (f([]), f([1, 3])) == (7, 3)


def test_a_size_that_jax_refuses_fails_the_run():
    f = dynhlo.trace(lambda x: ops.call_jax(jnp.max, x), "f32[<=4]")
    assert f([2, 5]) == 5
    with pytest.raises(dynhlo.RunError, match=">= 1"):
        f([])
    with pytest.raises(TypeError, match="contracting"):
        dynhlo.trace(lambda x: ops.call_jax(lambda x: x @ x, x), "f32[<=4,3]")


def test_only_the_sizes_that_must_be_equal_are_tied():
    def outer(a, b, c):
        return jnp.outer(a + c, b)

    f = dynhlo.trace(lambda *given: ops.call_jax(outer, *given), "f32[<=4]", "f32[<=4]", "f32[<=6]")
    for n, m in (2, 3), (0, 3), (4, 0), (0, 0):
        given = [np.arange(size, dtype="f4") for size in (n, m, n)]
        expect_close([f(*given)], [outer(*given)])
    for sizes in (2, 3, 3), (0, 3, 2), (2, 3, 0):
        with pytest.raises(dynhlo.RunError):
            f(*(np.ones(size, "f4") for size in sizes))


def test_wide_integers_are_narrowed_but_never_wrap():
    f = dynhlo.trace(lambda i: ops.call_jax(jnp.cumsum, i), "s64[<=4]")
    assert f([1, 2]).tolist() == [1, 3]
    with pytest.raises(dynhlo.RunError, match="out of range for int32"):
        f([2**31])


def test_static_operands_and_none():
    f = dynhlo.trace(lambda x: ops.call_jax(jnp.flip, x) + ops.call_jax(jnp.ones, 2), "f32[2]")
    assert f([1, 2]).tolist() == [3, 2]


def test_gradients_follow_jaxs_rules():
    def loss(x):
        return (jax.nn.relu(x) * jax.lax.stop_gradient(x + 1)).sum()

    gradient = dynhlo.grad(dynhlo.trace(lambda x: ops.call_jax(loss, x[x < 9]), "f32[<=4]"))
    assert gradient([2, 0, 9, -1])[1].tolist() == [3, 0, 0, 0]
    assert gradient([9])[1].tolist() == [0]


def test_symbols_within_other_sizes():
    def join(a, b, doubled):
        return jnp.concatenate([a, b]), doubled.reshape(a.shape[0], 2)

    converted = dynhlo.from_jax(join, "f32[n]", "f32[m]", "f32[2*n]", bound={"n": 4, "m": (0, 4)})
    f = dynhlo.trace(lambda *given: converted(*given), "f32[<=4]", "f32[<=4]", "f32[<=8]")
    for n, m in (0, 2), (3, 2), (1, 0), (0, 0):
        given = [np.arange(size, dtype="f4") for size in (n, m, 2 * n)]
        expect_close(f(*given), join(*given))


def test_too_many_sizes_that_may_be_0():
    with pytest.raises(dynhlo.LimitError, match="7 sizes"):
        dynhlo.trace(lambda *given: ops.call_jax(jnp.concatenate, given), *["f32[<=2]"] * 7)

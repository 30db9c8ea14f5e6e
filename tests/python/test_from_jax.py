"""from_jax, held against JAX itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynhlo

jax = pytest.importorskip("jax")
jnp = jax.numpy


def assert_same(got, want):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert_allclose(a, b, rtol=1e-5, atol=1e-6)


def model(params, unused, x):
    y = jnp.tanh(x @ params["w"] + params["b"])
    return {"y": y, "more": [y.mean(0), None, jnp.concatenate([x, x])]}


def test_pytrees_at_every_size():
    params = {"w": jnp.arange(6.0).reshape(3, 2) / 9, "b": 0.5}
    f = dynhlo.from_jax(model, params, "s32[1]", "f32[n,3]", bound={"n": 8})
    for n in (1, 5, 8):
        x = np.random.default_rng(n).normal(size=(n, 3))  # float64, which JAX narrows.
        arguments = params, np.int32([1]), x
        assert_same(f(*arguments), jax.jit(model)(*arguments))
    assert f.module.parameter_names == ("params['b']", "params['w']", "unused", "x")
    with pytest.raises(dynhlo.InvalidError, match="above its bound"):
        f(params, np.int32([1]), np.ones((9, 3)))
    with pytest.raises(TypeError, match="must be"):
        f([params], 0, x)


def test_narrowing_wraps_no_integer():
    f = dynhlo.from_jax(lambda x: x + 1, "s32[1]")
    assert f(np.int64([-(2**31)])) == 1 - 2**31
    with pytest.raises(dynhlo.InvalidError, match="out of range for int32"):
        f(np.int64([2**40 + 1]))


def test_bounds_follow_expressions():
    f = dynhlo.from_jax(
        lambda x, y: x.sum() + y.sum(),
        "f32[2*a,b]",
        "bf16[a*b+a^2,floordiv(b,2)]",
        bound={"a": 3, "b": 5},
    )
    assert [p.shape.dims for p in f.module.entry.parameters] == [(6, 5), (24, 2)]
    f = dynhlo.from_jax(lambda *xs: xs, "f32[a,b]", "f32[a-b+1,mod(a,b)+1,floordiv(a,b)]", bound=6)
    assert f.module.entry.parameters[1].shape.dims == (6, 6, 6)
    with pytest.raises(dynhlo.InvalidError, match="the size a has no bound"):
        dynhlo.from_jax(jnp.sin, "f32[a]")
    with pytest.raises(dynhlo.InvalidError, match="not a shape"):
        dynhlo.from_jax(jnp.sin, "f32")


def test_symbols_that_must_agree_are_checked():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), jnp.float32)
    f = dynhlo.from_jax(jnp.add, shape, "f32[n]", bound=4).with_options(engine="reference")
    assert f(np.ones(2), np.ones(2)).tolist() == [2, 2]
    with pytest.raises(dynhlo.RunError, match="inconsistency"):
        f(np.ones(2), np.ones(3))


def test_an_export_with_keywords_for_several_platforms():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), jnp.float32)
    function = jax.jit(lambda x, *, scale: (jnp.cumsum(x) * scale,))
    exported = jax.export.export(function, platforms=["tpu", "cpu"])(shape, scale=1.0)
    x = jnp.arange(3.0)
    assert_same(dynhlo.from_jax(exported, bound=4)(x, scale=2.0), function(x, scale=2.0))


def test_a_serialized_export():
    pytest.importorskip("flatbuffers")
    data = jax.export.export(jax.jit(jnp.negative))(1.0).serialize()
    assert dynhlo.from_jax(bytes(data))(2.0) == -2


def test_random_keys():
    def draw(key):
        return jax.random.split(key)[0], jax.random.uniform(key, (3,))

    key = jax.random.key(7)
    (got_key, got), (want_key, want) = dynhlo.from_jax(draw, key)(key), draw(key)
    assert got_key == want_key
    assert_same(got, want)


def test_no_results():
    assert dynhlo.from_jax(lambda x: None, 1.0)(2.0) is None

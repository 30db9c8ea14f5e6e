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


def test_only_the_branches_for_the_cpu_are_read():
    a, b = np.float32([[2, 1], [1, 3]]), np.float32([4, 7])
    for platforms in ["cpu", "cuda"], ["tpu", "rocm", "cpu"]:
        exported = jax.export.export(jax.jit(jnp.linalg.solve), platforms=platforms)(a, b)
        f = dynhlo.from_jax(exported)
        assert_allclose(f(a, b), [1, 2], rtol=1e-6)
        assert f.module.parameter_names == ("a", "b")


@pytest.mark.parametrize("platforms", [["tpu"], ["tpu", "cuda"]])
def test_an_export_for_other_platforms(platforms):
    f = jax.jit(lambda x: jax.lax.platform_dependent(x, tpu=jnp.negative, default=jnp.square))
    with pytest.raises(dynhlo.UnsupportedError, match="not for the CPU"):
        dynhlo.from_jax(jax.export.export(f, platforms=platforms)(3.0))
    unchecked = [jax.export.DisabledSafetyCheck.platform()]
    exported = jax.export.export(f, platforms=platforms, disabled_checks=unchecked)(3.0)
    assert dynhlo.from_jax(exported)(3.0) == exported.call(3.0) == -3


def test_ffi_targets():
    def scale(x, config):
        assert config == b'{by = 3 : i32, how = "a\\22"}'
        return x * 3

    x = np.int32([1, 2])
    call = jax.ffi.ffi_call("scale", jax.ShapeDtypeStruct(x.shape, x.dtype))
    f = dynhlo.from_jax(
        lambda x: call(x, by=np.int32(3), how='a"'), x, custom_calls={"scale": scale}
    )
    assert f(x).tolist() == [3, 6]


def test_float0_both_ways():
    n, x = np.int32([1, 2]), np.float32([3, 4])
    exported = jax.export.export(jax.jit(lambda n, x: (n + 1, n * x)))(n, x).vjp()
    arguments = n, x, np.zeros(2, jax.dtypes.float0), x
    got, want = dynhlo.from_jax(exported)(*arguments), exported.call(*arguments)
    assert (got[0].dtype, got[0].shape) == (jax.dtypes.float0, (2,))
    assert_same(got[1], want[1])
    nothing = arguments[2]
    assert dynhlo.from_jax(lambda x: x, nothing)(nothing).dtype == jax.dtypes.float0


def test_a_key_must_be_of_its_kind():
    key = jax.random.key(1, impl="rbg")
    f = dynhlo.from_jax(jax.random.key_data, key)
    assert_same(f(key), jax.random.key_data(key))
    for other in jax.random.key(1, impl="unsafe_rbg"), jax.random.key_data(key), 1:
        with pytest.raises(dynhlo.InvalidError, match="must be of type key<rbg>"):
            f(other)


@pytest.mark.parametrize("how", ["twice", "f32[2]", ("a", "b[")])
def test_static_arguments_are_not_shapes(how):
    jitted = jax.jit(lambda x, given: x * 2 if given == how else x, static_argnums=1)
    assert dynhlo.from_jax(jitted, "s32[n]", how, bound=4)(np.int32([1, 2])).tolist() == [2, 4]


def test_a_serialized_export_loads_with_all_its_arguments_and_its_vjp():
    pytest.importorskip("flatbuffers")
    x = np.float32([1, 2])
    exported = jax.export.export(jax.jit(lambda x, unused, *, k: x**3))(x, 1, k=x)
    data = exported.serialize(vjp_order=2)
    f = dynhlo.load(data)
    assert f.parameter_names == ("x", "arg1", "k")
    assert f(x, 1, k=x).tolist() == [1, 8]
    assert dynhlo.load(data, vjp_order=1)(x, 1, x, [1, 1])[0].tolist() == [3, 12]
    second = dynhlo.load(data, vjp_order=2)(x, 1, x, [1, 1], [1, 1], False, [0, 0])
    assert second[0].tolist() == [6, 12]


def attend(cache, unused, x):
    keys = jnp.concatenate([cache["keys"], jnp.stack([x, -x])], axis=1)
    return jax.nn.softmax(keys @ x[-1]).max(1), {"keys": keys}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("by_jax", [True, False])
def test_a_donated_cache_starts_empty_and_grows(by_jax):
    function = jax.jit(attend, donate_argnums=(0,) * by_jax)
    shapes = {"keys": "f32[2,past,8]"}, "s32[]", "f32[n,8]"
    f = dynhlo.from_jax(function, *shapes, bound={"past": (0, 99), "n": 4})
    f, want = f if by_jax else f.donating(0), {"keys": np.zeros((2, 0, 8), np.float32)}
    cache = dynhlo.put(want)
    for n in 3, 1, 1:
        x, old = np.random.default_rng(n).standard_normal((n, 8), np.float32), cache
        (y, cache), (wanted, want) = f(cache, 0, x), attend(want, 0, x)
        assert_same((y, cache), (wanted, want))
        assert old["keys"].is_consumed and type(y) is np.ndarray
    assert "extend" in f.module.plan()


def test_donate_argnums_updates_in_place_and_keeps_the_derivative():
    step = jax.jit(lambda i, x: (x[i].sum(), x.at[i].multiply(2)), donate_argnums=1)
    f, x = dynhlo.from_jax(step, 0, "f32[50,40]"), dynhlo.put(jnp.ones((50, 40)))
    memory = np.asarray(x).ctypes.data
    for want in 40, 80:
        total, x = f(7, x)
        assert total == want and np.asarray(x).ctypes.data == memory
    rounded = jax.custom_jvp(lambda x: jnp.round(x))
    rounded.defjvps(lambda t, y, x: t)
    assert dynhlo.grad(dynhlo.from_jax(rounded, 0.0).module.donating(0))(0.2)[1] == 1


def test_a_resident_array_of_64_bits_is_narrowed_and_donated():
    f = dynhlo.from_jax(jax.jit(jnp.add, donate_argnums=0), "f32[99]", "f32[99]")
    x, y = dynhlo.put([np.ones(99), np.ones(99)])
    total = f(f(x, y), y)
    assert type(total) is dynhlo.Resident and set(np.asarray(total)) == {3}
    assert x.is_consumed and not y.is_consumed
    wide = dynhlo.trace(lambda x: -x, "f64[99]").donating(0)
    assert set(np.asarray(wide(y))) == {-1}
    for use in (lambda: wide(x), lambda: f(total, y)):  # Whichever form was donated.
        with pytest.raises(dynhlo.InvalidError, match="consumed"):
            use()


def test_sizes_that_start_elsewhere_than_1():
    f = dynhlo.from_jax(
        lambda x, y: (x.sum(), y[:3]), "f32[n,n]", "f32[m]", bound={"n": (0, 4), "m": (3, 5)}
    )
    for n, m in (0, 3), (4, 5):
        assert_same(f(np.ones((n, n)), np.ones(m)), (np.float32(n * n), np.ones(3, np.float32)))
    for n, m in (5, 3), (1, 2), (1, 6):
        with pytest.raises(dynhlo.Error):
            f(np.ones((n, n)), np.ones(m))
    assert dynhlo.from_jax(jnp.sum, "f32[a,2*b]", bound=(0, 4))(np.ones((4, 0))) == 0
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    for source in (jnp.sum, symbolic), (jax.export.export(jax.jit(jnp.sum))(symbolic),):
        with pytest.raises(dynhlo.InvalidError, match="JAX has taken n to start at 1"):
            dynhlo.from_jax(*source, bound={"n": (0, 4)})


@pytest.mark.parametrize("least", [0, 1])
def test_a_mask_as_long_as_a_growing_cache_leaves_attention_fused(least):
    def step(keys, x):
        keys = jnp.concatenate([keys, x])
        shown = jnp.tri(x.shape[0], keys.shape[0], keys.shape[0] - x.shape[0], bool)
        return jax.nn.softmax(jnp.where(shown, x @ keys.T, -jnp.inf)) @ keys

    f = dynhlo.from_jax(step, "f32[past,16]", "f32[n,16]", bound={"past": (least, 99), "n": 9})
    assert "= attention" in f.module.plan()
    for past in least, 70:
        keys, x = np.split(np.random.default_rng(0).random((past + 3, 16), np.float32), [past])
        assert_same(f(keys, x), step(keys, x))

"""What comes from JAX is differentiated by JAX's rules, and the transforms keep its pytrees."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynhlo
from dynhlo import ops

jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax

X = np.float32([0, 0.6, -1.7])


def assert_same(got, want):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert_allclose(a, b, rtol=1e-5, atol=1e-6, strict=True)


@jax.custom_jvp
def steep(x):
    return jnp.sin(x)


steep.defjvp(lambda x, dx: (steep(*x), 3 * x[0] * dx[0]))


@jax.custom_vjp
def clipped(x):
    return x


clipped.defvjp(lambda x: (x, None), lambda _, g: (jnp.clip(g, -0.5, 0.5),))


def straight_through(x):
    return ((x + lax.stop_gradient(jnp.round(x) - x)) ** 2).sum()


LOSSES = {
    "stop_gradient": straight_through,
    "custom_jvp": lambda x: (steep(x) * x).sum() + jax.nn.relu(x).sum(),
    "custom_vjp": lambda x: (clipped(x) ** 2).sum(),
}


def symbolic_export(loss):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    return jax.export.export(jax.jit(loss))(shape)


@pytest.mark.parametrize("name", LOSSES)
def test_every_way_in_has_the_rules(name):
    pytest.importorskip("flatbuffers")
    loss = LOSSES[name]
    function, exported = dynhlo.from_jax(loss, "f32[n]", bound=8), symbolic_export(loss)
    serialized = bytes(exported.serialize(vjp_order=1))
    for way in (
        function,
        function.module,
        copy.deepcopy(function.module),
        function.with_options(engine="reference"),
        dynhlo.trace(lambda x: ops.call(function.module, x * 2 / 2), "f32[<=8]"),
        dynhlo.from_jax(exported, bound=8),
        dynhlo.from_jax(serialized, bound=8),
        dynhlo.load(serialized, bound=8),
        dynhlo.load(serialized, bound=8, entry="main"),
    ):
        assert_same(dynhlo.grad(way)(X), jax.value_and_grad(loss)(X))


@pytest.mark.parametrize("name", LOSSES)
def test_the_rules_survive_a_map(name):
    loss, rows = LOSSES[name], np.stack([X, 2 * X])
    function = dynhlo.from_jax(loss, "f32[n]", bound=8)
    want = jax.vmap(jax.value_and_grad(loss))(rows)
    assert_same(dynhlo.vmap(dynhlo.grad(function), 4, dynamic=True)(rows), want)
    assert_same(dynhlo.vjp(dynhlo.vmap(function, 4, dynamic=True))(rows, np.ones(2, "f")), want)


def test_a_size_may_be_zero():
    gradient = dynhlo.grad(dynhlo.from_jax(straight_through, "f32[n]", bound={"n": (0, 4)}))
    for x in X[:0], X:
        assert_same(gradient(x), jax.value_and_grad(straight_through)(x))


def test_forward_mode_and_second_order():
    loss = LOSSES["custom_jvp"]
    function = dynhlo.from_jax(loss, "f32[n]", bound=4)
    assert_same(dynhlo.jvp(function)(X, X + 1), jax.jvp(loss, (X,), (X + 1,)))
    assert_same(dynhlo.hessian(function)(X), jax.hessian(loss)(X))
    with pytest.raises(dynhlo.UnsupportedError, match="no forward-mode derivative.*custom_vjp"):
        dynhlo.jvp(dynhlo.from_jax(LOSSES["custom_vjp"], X))


def test_an_export_gives_forward_mode_from_its_vjp():
    pytest.importorskip("flatbuffers")
    module = dynhlo.load(bytes(symbolic_export(straight_through).serialize(vjp_order=1)), bound=4)
    assert_same(dynhlo.jvp(module)(X, X + 1), jax.jvp(straight_through, (X,), (X + 1,)))


def test_forward_mode_refuses_an_exported_vjp_that_is_not_linear():
    pytest.importorskip("flatbuffers")
    clipped = jax.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (x, None), lambda _, g: (jnp.clip(g, -1, 1),))
    exported = symbolic_export(lambda x: 5 * clipped(x).sum())
    module = dynhlo.load(bytes(exported.serialize(vjp_order=1)), bound=4)
    np.testing.assert_array_equal(dynhlo.grad(module)(X)[1], np.ones_like(X))
    with pytest.raises(dynhlo.UnsupportedError, match="forward mode.*not linear"):
        dynhlo.jvp(module)


def test_a_while_loop_is_reversed_with_its_rules():
    def loss(x):
        return lax.while_loop(lambda y: y < 20, lambda y: y * lax.stop_gradient(y), x)

    gradient = dynhlo.grad(dynhlo.from_jax(loss, "f32[]"), trip_bound=9)
    assert_same(gradient(2.0), (np.float32(256), np.float32(2 * 4 * 16)))


FOLDS = {
    "prod": jnp.prod,
    "cumprod": lambda x: lax.cumprod(x, 1, reverse=True),
    "cummax": lambda x: lax.cummax(x, 0) + lax.cummin(x, 1),
    "cumlogsumexp": lambda x: lax.cond(x[0, 0] > 0, lax.cumlogsumexp, jnp.sin, x),
}


@pytest.mark.parametrize("name", FOLDS)
def test_rules_hold_where_jax_needs_static_sizes(name):
    def loss(x):
        return (FOLDS[name](steep(x) + 2) ** 2).sum()

    x = np.stack([X, X + 1])
    gradient = dynhlo.grad(dynhlo.from_jax(loss, "f32[m,n]", bound=4))
    assert_same(gradient(x), jax.jit(jax.value_and_grad(loss))(x))


def test_no_rule_is_made_until_it_is_needed():
    calls = []
    counted = jax.custom_jvp(jnp.sin)
    counted.defjvp(lambda x, dx: calls.append(1) or (jnp.sin(*x), dx[0]))
    function = dynhlo.from_jax(lambda x: counted(x).sum(), X)
    dynhlo.vmap(function, 1)(X[None])
    assert not calls
    assert_same(dynhlo.grad(function)(X)[1], np.ones(3, "f"))


def model(params, labels, x):
    y = jnp.tanh(x @ params["w"] + params["b"][0])
    return {"loss": (y * labels).sum(), "rows": [y, None]}


PARAMS = {"w": np.float32([1, -2, 0.5]), "b": (np.float32(0.25),), "unused": np.float32([1, 2])}
LABELS, ROWS = np.int32([1, -1]), np.stack([X, X * X])


def test_transforms_keep_pytrees():
    def loss(params, labels, x):
        return model(params, labels, x)["loss"]

    arguments = PARAMS, LABELS, ROWS
    scalar, whole = dynhlo.from_jax(loss, *arguments), dynhlo.from_jax(model, *arguments)
    value, gradients = jax.value_and_grad(loss, (0, 2))(*arguments)
    assert_same(dynhlo.grad(scalar)(*arguments), (value, *gradients))
    assert_same(dynhlo.grad(scalar, "params")(*arguments), (value, gradients[0]))
    assert_same(dynhlo.hessian(scalar, 0)(*arguments), jax.hessian(loss)(*arguments))
    for reverse in False, True:
        jacobian = dynhlo.jacobian(whole, [2, 0], reverse=reverse)
        assert_same(jacobian(*arguments), jax.jacobian(model, (2, 0))(*arguments))

    def of_params(params):
        return model(params, LABELS, ROWS)

    assert_same(dynhlo.jvp(whole, 0)(*arguments, PARAMS), jax.jvp(of_params, (PARAMS,), (PARAMS,)))
    result, pullback = jax.vjp(of_params, PARAMS)
    assert_same(dynhlo.vjp(whole, 0)(*arguments, result), (result, *pullback(result)))
    axes = ({"w": 1, "b": None, "unused": None}, None, 0)
    batch = PARAMS | {"w": ROWS.T}, LABELS, np.stack([ROWS, -ROWS])
    assert_same(dynhlo.vmap(whole, 2, axes)(*batch), jax.vmap(model, axes)(*batch))
    with pytest.raises(dynhlo.InvalidError, match="float or complex"):
        dynhlo.grad(scalar, "labels")
    with pytest.raises(dynhlo.InvalidError, match="no argument 'y'"):
        dynhlo.grad(scalar, "y")


def test_a_rule_may_read_an_argument_that_the_value_does_not():
    scaled = jax.custom_vjp(lambda x, scale: x)
    scaled.defvjp(lambda x, scale: (x, scale), lambda scale, g: (g * scale, None))
    function = dynhlo.from_jax(lambda x, scale: scaled(x, scale).sum(), X, X)
    for way in function, function.module:
        assert_same(dynhlo.grad(way, 0)(X, X + 2)[1], X + 2)


def test_xla_runs_and_differentiates_a_module_with_custom_rules():
    rounded = ops.custom_derivative(ops.floor, jvp=lambda x, y, dx: 2 * dx)
    for shape in "f32[3]", "f32[<=4]":
        module = dynhlo.trace(lambda x: (rounded(x) * x).sum(), shape)
        want = (np.floor(X) * X).sum(), np.floor(X) + 2 * X
        assert_same(jax.jit(jax.value_and_grad(dynhlo.to_jax(module)))(X), want)
    text = dynhlo.trace(rounded, "f32[3]").stablehlo()
    assert "dynhlo_jvp" in text
    device = jax.devices()[0]
    (result,) = device.client.compile_and_load(text, [device]).execute([jnp.asarray(X)])
    assert_same(result, np.floor(X))


BARE = {
    "logaddexp": (lambda x: jnp.logaddexp(x, 2 * x) + jnp.logaddexp2(x, 0), [0, 1, -1]),
    "asinh": (jnp.arcsinh, [0, 1, -1]),
    "lgamma": (lax.lgamma, [1, 2, 0.5]),
    "erf_inv": (lax.erf_inv, [0, 0.5, -0.99]),
    "log_ndtr": (lambda x: jax.scipy.special.log_ndtr(x), [0, 30, -30]),
    "sinc": (jnp.sinc, [0, 1, -2.5]),
    "frexp": (lambda x: jnp.frexp(x)[0] + lax.sinpi(x), [0.25, 1.5, -30]),
    "eigvals": (lambda x: abs(jnp.linalg.eigvals(x[:, None, None] * ROWS[:, 1:] + 1)), [1, 2, 3]),
}


@pytest.mark.parametrize("name", BARE)
def test_bare_text_has_true_slopes_at_any_size(name):
    function, points = BARE[name]

    def loss(x):
        return function(x).sum()

    x = np.float32(points)
    bare = dynhlo.load(symbolic_export(loss).mlir_module(), bound=5)
    assert_allclose(dynhlo.grad(bare)(x)[1], jax.jit(jax.grad(loss))(x), 1e-4, 1e-6)

"""Narrow weights and attention, as JAX writes them, are fused and agree with the reference."""

import numpy as np
import pytest

import dynhlo

jax = pytest.importorskip("jax")
jnp = jax.numpy
bf16, f32 = jnp.bfloat16, jnp.float32


def normal(*shape, dtype=f32):
    return np.random.default_rng(shape).standard_normal(shape, np.float32).astype(dtype)


def codes(*shape, dtype=np.int8):
    return np.random.default_rng(shape).integers(-128, 128, shape, np.int8).astype(dtype)


def steps_of(function, *arguments, examples=None, tolerance=1e-4):
    """The kinds of the steps that ran, once the result is checked against the reference's."""
    converted = dynhlo.from_jax(function, *(examples or arguments), bound=300)
    kinds = []
    got = converted.with_options(profile=lambda kind, *_: kinds.append(kind))(*arguments)
    want = converted.with_options(engine="reference")(*arguments)
    for mine, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        mine, theirs = np.float32(mine), np.float32(theirs)
        size = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=tolerance * size)
    return [kind for kind in kinds if kind not in {"sizes", "small", "move"}]


def in_groups(w, scales):
    return (w.astype(scales.dtype).reshape(len(scales), -1, 80) * scales[:, None]).reshape(-1, 80)


def nibbles(w):
    return jax.lax.bitcast_convert_type(w, jnp.int4).reshape(len(w), -1)


WEIGHTS = {
    "bf16": (lambda x, w: x @ w, normal(128, 80, dtype=bf16)),
    "f16, [out, in]": (lambda x, w: x @ w.T, normal(80, 128, dtype=np.float16)),
    "f8": (lambda x, w: x @ w.astype(f32), normal(128, 80, dtype=jnp.float8_e4m3fn)),
    "int4": (lambda x, w: x @ w.astype(f32), codes(128, 80, dtype=jnp.int4)),
    "on the left": (lambda x, w: w.astype(f32) @ x.T, codes(80, 128)),
    "heads": (lambda x, w: jnp.einsum("td,dhk->thk", x, w), codes(128, 5, 16)),
    "scaled after": (lambda x, w, s: x @ w.astype(f32) * s, codes(128, 80), normal(80)),
    "scaled columns": (lambda x, w, s: x @ (w * s), codes(128, 80), normal(80)),
    "scaled [out, in]": (lambda x, w, s: x @ (w * s).T, codes(80, 128), normal(80, 1)),
    "one scale": (lambda x, w, s: x @ (s * w), codes(128, 80), np.float32(0.3)),
    "groups": (lambda x, w, s: x @ in_groups(w, s), codes(128, 80), normal(4, 80)),
    "groups in bf16": (
        lambda x, w, s: x @ in_groups(w, s),
        codes(128, 80),
        normal(4, 80, dtype=bf16),
    ),
    "repeated scales": (
        lambda x, w, s: x @ (w.astype(f32) * jnp.repeat(s, 32, 1)).T,
        codes(80, 128, dtype=jnp.int4),
        normal(80, 4),
    ),
    "zero points": (
        lambda x, w, z, s: x @ ((w.astype(f32) - z) * s).reshape(80, 128).T,
        codes(80, 2, 64, dtype=jnp.uint4),
        codes(80, 2, 1, dtype=np.uint8),
        normal(80, 2, 1, dtype=np.float16),
    ),
    "packed nibbles": (
        lambda x, w, s: x @ in_groups(nibbles(w), s),
        codes(128, 40, dtype=np.uint8),
        normal(4, 80),
    ),
    "packed nibbles, [out, in]": (
        lambda x, w: x @ nibbles(w).astype(f32).T,
        codes(80, 64, dtype=np.uint8),
    ),
}


@pytest.mark.parametrize("name", WEIGHTS)
def test_a_product_reads_narrow_weights_as_they_are(name):
    function, *weights = WEIGHTS[name]
    for rows in 1, 40:
        examples = "f32[t,128]", *weights
        assert steps_of(function, normal(rows, 128), *weights, examples=examples) == ["dot"]


def test_scales_may_serve_blocks_of_columns():
    def product(x, w, s):
        return x @ (w.astype(f32).reshape(4, 32, 5, 16) * s[:, None, :, None]).reshape(128, 80)

    w = normal(128, 80, dtype=jnp.float8_e4m3fn)
    assert steps_of(product, normal(3, 128), w, normal(4, 5)) == ["copy", "dot"]


def test_stacked_layers_are_read_in_place_and_packed_each():
    def layers(x, w, s):
        return jax.lax.scan(lambda x, at: (x @ (at[0].astype(f32) * at[1]), None), x, (w, s))[0]

    x, *weights = normal(2, 192), codes(9, 192, 192, dtype=jnp.int4), normal(9, 192) / 60
    assert "elementwise" not in steps_of(layers, x, *weights)
    converted, resident = dynhlo.from_jax(layers, x, *weights), dynhlo.put(weights)
    for _ in range(3):
        np.testing.assert_array_equal(converted(x, *resident), converted(x, *weights))


def causal(q, k, v, hidden=-jnp.inf):
    scores = jnp.einsum("qhd,khd->hqk", q, k) * q.shape[-1] ** -0.5
    scores = jnp.where(jnp.tri(q.shape[0], dtype=bool), scores, hidden)
    return jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v)


def grouped(q, k, v):
    shown = jnp.arange(k.shape[0]) <= jnp.arange(q.shape[0])[:, None] + 3
    scores = jnp.einsum("tkgd,skd->kgts", q.reshape(-1, 2, 3, 16), k[:, :2]) / 4
    weights = jax.nn.softmax(jnp.where(shown, scores, -1e30))
    return jnp.einsum("kgts,skd->tkgd", weights, v[:, :2]).reshape(-1, 96)


def repeated(q, k, v):
    return causal(q, jnp.repeat(k[:, :2], 3, 1), jnp.repeat(v[:, :2], 3, 1))


def windowed(q, k, v):
    distance = jnp.arange(q.shape[0])[:, None] - jnp.arange(k.shape[0])
    scores = 30 * jnp.tanh(jnp.einsum("qhd,khd->hqk", q, k) / 30) - 0.1 * distance
    weights = jax.nn.softmax(scores, where=(distance >= 0) & (distance < 20))
    return jnp.einsum("hqk,khd->qhd", weights, v)


def biased(q, k, v):
    scores = q.swapaxes(0, 1) @ k.transpose(1, 2, 0) + jnp.where(k.sum((1, 2)) > 0, 0.0, -1e9)
    return jax.nn.softmax(scores) @ v.swapaxes(0, 1)


ATTENTION = {
    "causal": causal,
    "grouped": grouped,
    "repeated": repeated,
    "windowed": windowed,
    "biased": biased,
    "jax.nn": lambda q, k, v: jax.nn.dot_product_attention(q, k[:, :2], v[:, :2], is_causal=True),
    "one query": lambda q, k, v: jnp.einsum(
        "hk,khd->hd", jax.nn.softmax(jnp.einsum("hd,khd->hk", q.max(0), k)), v
    ),
}


@pytest.mark.parametrize("name", ATTENTION)
@pytest.mark.parametrize("length", [2, 150, "150"])
@pytest.mark.parametrize("dtype", [f32, bf16])
def test_attention_is_one_step(name, length, dtype):
    q, k, v = normal(3, int(length), 6, 16, dtype=dtype)
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("t, 6, 16"), dtype)
    examples = None if isinstance(length, str) else [spec] * 3
    tolerance = 1e-4 if dtype == f32 else 2e-2
    kinds = steps_of(ATTENTION[name], q, k, v, examples=examples, tolerance=tolerance)
    assert "attention" in kinds
    assert not {"dot", "reference"} & set(kinds)


def shuffled_attention(random):
    """Every array has its dimensions in any order. Equal sizes let some be mistaken for others."""
    sizes = {"b": random.choice([1, 2]), "g": 2, "q": 32, "k": 32, "d": 32, "e": 32}
    names = ["".join(random.permutation(list(s))) for s in ("bgqd", "bkd", "bke", "bgqk", "bgqe")]
    q, k, v, scores, mixed = names
    taken = scores if random.random() < 0.8 else scores.translate(str.maketrans("qk", "kq"))
    axis = scores.index("k") if random.random() < 0.8 else random.integers(4)
    first, second = (int(step) for step in random.choice([1, -1], 2))
    mask = [scores.index(name) for name in random.permutation(["q", "k"])]
    cut = random.choice([slice(None), slice(None), slice(None, None, -1)])

    def attend(*arrays):
        x = jnp.einsum(",".join([q, k][::first]) + "->" + scores, *arrays[:2][::first])
        row, column = (jax.lax.broadcasted_iota(np.int32, x.shape, d) for d in mask)
        p = jax.nn.softmax(jnp.where(row >= column, x / 5, -1e9)[..., cut], axis)
        return jnp.einsum(",".join([taken, v][::second]) + "->" + mixed, *[p, arrays[2]][::second])

    return attend, [random.standard_normal([sizes[c] for c in n], np.float32) for n in names[:3]]


def test_attention_in_any_order_of_dimensions():
    random, fused = np.random.default_rng(0), 0
    for _ in range(60):
        function, arguments = shuffled_attention(random)
        fused += "attention" in steps_of(function, *arguments)
    assert 15 < fused < 60


def test_scores_that_a_gradient_needs_are_computed_once():
    gradient = jax.value_and_grad(lambda *qkv: causal(*qkv).sum(), (0, 1, 2))
    assert "attention" not in steps_of(gradient, *normal(3, 50, 2, 16))


def test_sizes_that_share_a_symbol_are_still_checked():
    converted = dynhlo.from_jax(causal, *["f32[t,2,16]"] * 3, bound=300)
    with pytest.raises(dynhlo.Error, match="dimension variable|inconsistency"):
        converted(normal(200, 2, 16), normal(200, 2, 16), normal(3, 2, 16))

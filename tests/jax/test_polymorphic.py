"""Programs exported once with symbolic sizes give JAX's results at every size and every bound."""

import re

import pytest

np = pytest.importorskip("numpy")
jax = pytest.importorskip("jax")
jnp, lax, export = jax.numpy, jax.lax, pytest.importorskip("jax.export")
linalg = pytest.importorskip("jax.scipy.linalg")
special = pytest.importorskip("jax.scipy.special")

PROGRAMS = {}
SIZES = [{"b": 1, "t": 1}, {"b": 2, "t": 5}, {"b": 7, "t": 3}, {"b": 6, "t": 6}]


def program(*specs, least=1, most=None):
    """A spec is a shape over b and t, of f32 unless it starts with "i:"."""

    def register(function):
        PROGRAMS[function.__name__] = function, specs, least, most
        return function

    return register


def weights(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype(np.float32) / 2


def convolve(x, kernel, stride=1, padding="SAME", **options):
    labels = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, kernel, (stride, stride), padding, dimension_numbers=labels, **options
    )


def pool(x, padding):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)


@program("2*b, 3")
def halves(x):
    half = x.shape[0] // 2
    return x[:half] - x[half:], x[::2], x[1::2], x.reshape(half, 6)


@program("b, 2", "t, 2", "b+t, 2")
def joined(x, y, z):
    whole = jnp.concatenate([x, y]) * z
    return whole, whole[x.shape[0] :], jnp.split(whole, [y.shape[0]])[1]


@program("b, t")
def flattened(x):
    flat = x.T.reshape(-1)
    return flat, jnp.cumsum(flat).reshape(x.shape), flat[-1], jnp.argmax(flat)


@program("b, t, 6")
def heads(x):
    b, t, _ = x.shape
    q = x.reshape(b, t, 2, 3).transpose(0, 2, 1, 3)
    return (q @ weights(3, 3)).transpose(0, 2, 1, 3).reshape(b, t, 6)


@program("t, 4")
def causal_attention(x):
    t = x.shape[0]
    scores = jnp.where(jnp.tril(jnp.ones((t, t), bool)), x @ x.T, -jnp.inf)
    return jax.nn.softmax(scores) @ x


@program("i:t", most=16)
def positions(tokens):
    table = jnp.asarray(weights(9, 4))
    return table[tokens] + lax.dynamic_slice_in_dim(jnp.tile(table, (2, 1)), 1, tokens.shape[0])


@program("2, b, t, 2")
def image_same(x):
    return pool(convolve(x, weights(3, 3, 2, 3), stride=2), "SAME").mean((1, 2))


@program("1, b, t, 2", least=5)
def image_valid(x):
    return pool(convolve(x, weights(2, 3, 2, 4), padding="VALID"), "VALID")


@program("1, b, t, 2")
def image_upsampled(x):
    return lax.conv_transpose(x, weights(3, 3, 2, 1), (2, 2), "SAME")


@program("2, b, t, 2", "3, 3, 2, 3")
def image_gradient(x, kernel):
    return jax.grad(lambda x, k: jnp.sum(convolve(x, k) ** 2), (0, 1))(x, kernel)


@program("b, 6, 6, 2", "3, 3, 2, 2")
def pool_gradient(x, kernel):
    return jax.grad(lambda x, k: jnp.sum(pool(convolve(x, k), "SAME") ** 2), (0, 1))(x, kernel)


@program("1, b, t, 2", least=3)
def pool_gradient_any_size(x):
    return jax.grad(lambda x: jnp.sum(pool(x, "VALID") ** 2))(x)


@program("b, 3, 4, 4")
def depthwise_gradient(x):
    def loss(kernel):
        return jnp.sum(convolve(x, kernel, feature_group_count=4) ** 2)

    return jax.grad(loss)(weights(2, 2, 1, 4))


@program("b, t")
def resized(x):
    b, t = x.shape
    return jax.image.resize(x, (2 * b, 3), "linear"), jax.image.resize(x, (b, 2 * t), "nearest")


@program("b, 3", "t")
def padded(x, y):
    t = y.shape[0]
    return (
        jnp.pad(x, ((t, 1), (0, t)), constant_values=2.0),
        lax.pad(x, 1.0, ((0, 0, t), (-1, t, 0))),
        jnp.pad(x, ((0, -x.shape[0] % 4), (0, 0))),
        jnp.pad(y, 2, mode="edge"),
    )


@program("b, 3", least=2)
def shifted(x):
    return x[1:] - x[:-1], x[::-1], jnp.roll(x, 1, 0), x[-1], x[-2:], x[::-2], jnp.diff(x, axis=0)


@program("b, 2", "t")
def tiled(x, y):
    return jnp.tile(x, (y.shape[0], 2)), jnp.repeat(x, 3, axis=0), jnp.outer(x, y)


@program("b, t")
def running(x):
    return jnp.cumsum(x, 0), lax.cummax(x, 1, reverse=True), lax.cumlogsumexp(x, 1)


@program("t, b, 3")
def recurrent_gradient(x):
    def loss(w):
        def step(h, row):
            h = jnp.tanh(h @ w + row)
            return h, h.sum(1)

        return jnp.sum(lax.scan(step, jnp.zeros(x.shape[1:]), x)[1] ** 2)

    return jax.value_and_grad(loss)(weights(3, 3))


@program("b, 2", "i:")
def switched(x, index):
    def grown(x):
        return jnp.concatenate([x, jnp.ones_like(x)])[1 : x.shape[0] + 1]

    def counted(x):
        return lax.fori_loop(0, x.shape[0], lambda i, y: y.at[i].add(jnp.arange(2.0) * i), x)

    return lax.switch(index, [grown, counted, jnp.zeros_like], x), grown(x), counted(x)


@program("b, 3", "i:t")
def indexed_gradient(x, rows):
    rows = rows % x.shape[0]
    return jax.grad(lambda x: jnp.sum(x[rows] ** 2) + jnp.sum(x[:, 1] ** 3))(x)


@program("b, t", "i:b")
def columns(x, picks):
    picks = picks % x.shape[1]
    return x[:, picks], jnp.take_along_axis(x, picks[:, None], 1), x.at[:, 0].set(1.0)


@program("b+t, 2", "t, 2", "i:")
def window(x, update, start):
    return (
        lax.dynamic_slice_in_dim(x, start, update.shape[0]),
        lax.dynamic_update_slice_in_dim(x, update, start, 0),
        x.at[: update.shape[0]].add(update),
        lax.dynamic_update_slice_in_dim(x, update[:1], start, 0),
    )


@program("b+t, 3", "t", "i:2")
def windows(x, y, starts):
    return jax.vmap(lambda start: lax.dynamic_slice_in_dim(x, start, y.shape[0]))(starts)


@program("2, b+t", "t")
def largest(x, y):
    return *lax.top_k(x, y.shape[0]), *lax.top_k(x, 2), jnp.argsort(x), jnp.median(x[:, :2], 0)


@program("b, t")
def noise(x):
    key = jax.random.key(3)
    return x + jax.random.normal(key, x.shape), jax.random.randint(key, x.shape[:1], 0, 9)


@program("b, 3")
def generator_bits(x):
    return jax.random.bits(jax.random.key(1, impl="rbg"), x.shape)


@program("b, 3, 3")
def factorized(x):
    a = x @ x.mT + jnp.eye(3)
    return (
        jnp.linalg.cholesky(a),
        jnp.linalg.solve(a, x),
        jnp.linalg.eigvalsh(a),
        jnp.linalg.svd(x, compute_uv=False),
        jnp.abs(jnp.linalg.qr(x)[1]),
    )


@program("b, t, t")
def eigenvectors(x):
    """Each vector's sign depends on the LAPACK, so only what is free of it is compared."""
    values, vectors = jnp.linalg.eigh(x + x.mT)
    return values, jnp.abs(vectors), (vectors * values[:, None]) @ vectors.mT


@program("b, t, 4, 2")
def grouped_attention(q):
    return jax.nn.dot_product_attention(q, q[:, :, :2], q[:, :, 2:], is_causal=True)


@program("t, t")
def any_matrix(x):
    a = x @ x.T + jnp.eye(x.shape[0])
    lower = jnp.linalg.cholesky(a)
    return linalg.solve_triangular(lower, x, lower=True), jnp.trace(a), jnp.diagonal(a)


@program("b, 8")
def spectrum(x):
    return jnp.fft.irfft(jnp.fft.rfft(x) ** 2)


@program("b, 3")
def special_functions(x):
    y = jnp.abs(x) + 0.5
    return special.gammaln(y), special.digamma(y), special.erfc(x), special.i1e(x)


@program("b, t")
def normalized_gradient(x):
    return jax.grad(lambda x: jnp.sum(jax.nn.gelu(jax.nn.standardize(x, epsilon=0.1)) * x))(x)


@program("b", "i:b")
def counted(x, bins):
    n = x.shape[0]
    return (
        jnp.nonzero(x > 0, size=n, fill_value=-1)[0],
        jax.ops.segment_sum(x, bins, n),
        jax.nn.one_hot(bins, n),
        jnp.searchsorted(jnp.sort(x), x[:1], method="compare_all"),
        jnp.arange(n, 0, -2),
    )


@program("1, b, t, 2")
def residual_network(x):
    for _ in range(8):
        y = convolve(jax.nn.relu(convolve(x, weights(3, 3, 2, 2), 2)), weights(3, 3, 2, 2))
        x = jnp.tanh(y + pool(x, "SAME"))
    return x


@program("1, 4*b, 4*t, 2")
def encoder_decoder_gradient(x):
    def loss(kernel):
        small = convolve(convolve(x, kernel, 2), kernel, 2)
        large = jnp.repeat(jnp.repeat(small, 4, 1), 4, 2)
        return jnp.mean((large - x) ** 2)

    return jax.grad(loss)(weights(3, 3, 2, 2))


@program("b, t, 4")
def decoder(x):
    def step(position, cache):
        row = lax.dynamic_slice_in_dim(x, position, 1, 1)
        scores = jnp.einsum("bqd,btd->bt", row, cache)
        scores = jnp.where(jnp.arange(x.shape[1]) <= position, scores, -1e9)
        mixed = jnp.einsum("bt,btd->bd", jax.nn.softmax(scores), cache)
        mixed = lax.cond(position % 2 == 0, jnp.tanh, lambda y: y - y.mean(0), mixed)
        return cache.at[:, position].set(mixed + row[:, 0])

    return lax.fori_loop(0, x.shape[1], step, jnp.zeros_like(x)).reshape(-1, 4)


@program("b, t, 4")
def stacked_layers_gradient(x):
    def layer(x, w):
        y = (x.reshape(-1, 4) @ w).reshape(x.shape)
        return x + jax.nn.softmax(y @ y.mT) @ y, None

    return jax.grad(lambda w: jnp.mean(lax.scan(layer, x, w)[0] ** 2))(weights(3, 4, 4) / 2)


@program("b+t", "t")
def sliding(x, kernel):
    t = kernel.shape[0]
    return (
        lax.conv(x[None, None], kernel[None, None], (1,), "VALID"),
        lax.conv(x[None, None], kernel[None, None], (2,), "SAME"),
        lax.reduce_window(x, 0.0, lax.add, (t,), (1,), "VALID"),
        lax.reduce_window(x, -jnp.inf, lax.max, (t,), (t,), "VALID"),
        lax.reduce_window(x, 0.0, lax.add, x.shape, (1,), "VALID"),
        lax.reduce_window(x, 0.0, lax.add, (t,), (1,), "SAME"),
    )


@program("b, 2", "t", least=3)
def rearranged(x, y):
    return (
        jnp.roll(x, y.shape[0], 0),
        jnp.pad(x, ((2, 2), (0, 0)), mode="reflect"),
        x[: jax.core.min_dim(x.shape[0], y.shape[0])],
        x.at[1::2].multiply(2.0),
        jnp.linspace(0.0, 1.0, y.shape[0]),
        lax.approx_max_k(y, 2)[0],
        jax.grad(lambda x: jnp.sum(x[1::2] ** 2) + jnp.sum(jnp.cumsum(x, 0) ** 2))(x),
    )


def exported(name):
    function, specs, least, most = PROGRAMS[name]
    symbols = sorted(set(re.findall("[bt]", "".join(specs))))
    limits = [f">= {least}"] * (least > 1) + [f"<= {most}"] * bool(most)
    scope = export.SymbolicScope([f"{symbol} {limit}" for symbol in symbols for limit in limits])
    arguments = [
        jax.ShapeDtypeStruct(
            export.symbolic_shape(spec.removeprefix("i:"), scope=scope),
            np.int32 if spec.startswith("i:") else np.float32,
        )
        for spec in specs
    ]
    return export.export(jax.jit(function))(*arguments).mlir_module()


def sample(spec, sizes, random):
    shape = [eval(size, {}, sizes) for size in spec.removeprefix("i:").split(",") if size]
    if spec.startswith("i:"):
        return random.integers(0, 4, shape, np.int32)
    return random.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("name", PROGRAMS)
def test_matches_jax(name, run_text):
    function, specs, least, _ = PROGRAMS[name]
    text, random = exported(name), np.random.default_rng(0)
    for sizes in SIZES:
        sizes = {symbol: size + least - 1 for symbol, size in sizes.items()}
        arguments = [sample(spec, sizes, random) for spec in specs]
        expected = jax.tree.leaves(jax.jit(function)(*arguments))
        tight = max(size for argument in arguments for size in argument.shape)
        uneven = [
            f"--bound={number}:{dimension}={argument.shape[dimension] + random.integers(4)}"
            for number, (spec, argument) in enumerate(zip(specs, arguments, strict=True))
            for dimension, size in enumerate(spec.split(","))
            if re.search("[bt]", size)
        ]
        # With no flag, each dimension's bound is its actual size.
        for bound in [[], uneven, [f"--bound={tight}"], ["--bound=1000000"]]:
            for engine in ["reference", "fast"]:
                results = run_text(text, arguments, "--engine", engine, *bound)
                case = f"{sizes} {engine} {bound}"
                assert [r.shape for r in results] == [e.shape for e in expected], case
                for got, want in zip(results, expected, strict=True):
                    np.testing.assert_allclose(got, want, rtol=2e-4, atol=2e-4, err_msg=case)


def test_a_failed_assertion_gives_the_message_of_jax(run_text):
    with pytest.raises(RuntimeError, match="Division had remainder 1 when computing .* 'b'"):
        run_text(exported("halves"), [np.zeros((5, 3), np.float32)])

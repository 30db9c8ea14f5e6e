"""The gradient of every function of jax.nn, jax.scipy.special and jax.numpy.linalg is JAX's.

Each is taken twice: through from_jax, which has JAX's rules, and of the export's bare text.
"""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynhlo

jax = pytest.importorskip("jax")
special = pytest.importorskip("jax.scipy.special")
jnp, nn, linalg = jax.numpy, jax.nn, jax.numpy.linalg

POINTS = [0, 1, -1, 30, -30, 0.37, -2.6, 4.2]
UNOPTIMIZED = {"xla_backend_optimization_level": 0}  # Which XLA compiles sooner.


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def each(function, count=1):
    """An element-wise function, at every combination of the points."""
    return function, [list(np.array(list(itertools.product(POINTS, repeat=count))).T)]


def arrays(function, *shapes):
    """A function of whole arrays: random ones, those with the points among them, and constants."""
    random = [normal(*shape) + i / 8 for i, shape in enumerate(shapes)]
    mixed = [np.concatenate([POINTS[:5], x.flat[5:]])[: x.size].reshape(x.shape) for x in random]
    return function, [random, mixed] + [[np.full(s, float(x)) for s in shapes] for x in POINTS[:5]]


def matrices(function, *shapes):
    """A function that is smooth only at full rank, with distinct singular values."""
    random, mixed, *_ = arrays(function, *shapes)[1]
    diagonal = [np.eye(*x.shape) * [1, -30, 0.37, 4.2][: x.shape[1]] for x in random[:1]]
    return function, [random, mixed, diagonal + random[1:]]


def unsigned(vectors, axis=0):
    """LAPACK may negate any of them."""
    return vectors * vectors.sum(axis, keepdims=True)


def eigh(a):
    values, vectors = linalg.eigh(a)
    return values, unsigned(vectors)


def svd(a):
    u, s, vh = linalg.svd(a, full_matrices=False)
    return unsigned(u), s, unsigned(vh, 1)


def in_any_order(values):
    return (values**2).sum(), jnp.sin(values / 30).sum()


def with_names(module, names, *more):
    return {name: each(getattr(module, name), *more) for name in names.split()}


NN = with_names(
    nn,
    """celu elu gelu hard_sigmoid hard_silu hard_swish hard_tanh identity leaky_relu log1mexp
    log_sigmoid mish relu relu6 selu sigmoid silu soft_sign softplus sparse_plus sparse_sigmoid
    squareplus swish tanh""",
) | {
    "dot_product_attention": arrays(nn.dot_product_attention, *[(3, 2, 2)] * 3),
    "gelu exact": each(lambda x: nn.gelu(x, approximate=False)),
    "glu": arrays(nn.glu, (8,)),
    "log_softmax": arrays(nn.log_softmax, (8,)),
    "logmeanexp": arrays(nn.logmeanexp, (8,)),
    "logsumexp": arrays(nn.logsumexp, (8,)),
    "scaled_dot_general": arrays(
        lambda a, b: nn.scaled_dot_general(a, b, (((1,), (0,)), ((), ()))), (2, 3), (3, 2)
    ),
    "softmax": arrays(nn.softmax, (8,)),
    "standardize": arrays(nn.standardize, (8,)),
}

SPECIAL = (
    with_names(
        special,
        """dawsn digamma entr erf erfc erfcinv erfcx erfinv exp1 expi expit factorial fresnel gamma
        gammaln gammasgn i0 i0e i1 i1e log_ndtr loggamma logit ndtr ndtri ndtri_exp sici spence
        wofz""",
    )
    | with_names(
        special,
        """beta betaln boxcox boxcox1p comb gammainc gammaincc gammainccinv gammaincinv kl_div
        owens_t poch rel_entr xlog1py xlogy zeta""",
        2,
    )
    | {
        "betainc": each(lambda x: special.betainc(2.5, 1.5, x)),
        "expn": each(lambda x: special.expn(2, x)),
        "hyp1f1": each(lambda x: special.hyp1f1(1.5, 2.5, x)),
        "hyp2f1": each(lambda x: special.hyp2f1(0.5, 1.5, 2.5, x)),
        "iv": each(lambda x: special.iv(2, x)),
        "jn": each(lambda x: special.jn(2, x)),
        "kn": each(lambda x: special.kn(2, x)),
        "log_softmax": arrays(special.log_softmax, (8,)),
        "logsumexp": arrays(lambda a, b: special.logsumexp(a, b=b * b + 1), (8,), (8,)),
        "multigammaln": each(lambda a: special.multigammaln(a, 2)),
        "polygamma": each(lambda x: special.polygamma(1, x)),
        "softmax": arrays(special.softmax, (8,)),
        "sph_harm_y": each(
            lambda x, y: special.sph_harm_y(jnp.full(64, 2), jnp.full(64, 1), x, y, n_max=2), 2
        ),
        "yn": each(lambda x: special.yn(2, x)),
    }
)

SQUARE, TALL, WIDE = (3, 3), (4, 3), (3, 4)
LINALG = {
    "cholesky": arrays(lambda a: linalg.cholesky(a @ a.T + jnp.eye(3)), SQUARE),
    "cond": matrices(linalg.cond, SQUARE),
    "cross": arrays(linalg.cross, (2, 3), (2, 3)),
    "det": arrays(linalg.det, SQUARE),
    "det by LU": arrays(linalg.det, (4, 4)),
    "diagonal": arrays(linalg.diagonal, WIDE),
    "eigh": matrices(eigh, SQUARE),
    "eigvals": matrices(lambda a: in_any_order(linalg.eigvals(a)), SQUARE),
    "eigvalsh": matrices(linalg.eigvalsh, SQUARE),
    "inv": matrices(linalg.inv, SQUARE),
    "lstsq": matrices(linalg.lstsq, TALL, (4, 2)),
    "matmul": arrays(linalg.matmul, WIDE, TALL),
    "matrix_norm": arrays(linalg.matrix_norm, WIDE),
    "matrix_norm nuclear": matrices(lambda a: linalg.matrix_norm(a, ord="nuc"), WIDE),
    "matrix_power": matrices(lambda a: [linalg.matrix_power(a, n) for n in (3, -2)], SQUARE),
    "matrix_transpose": arrays(linalg.matrix_transpose, WIDE),
    "multi_dot": arrays(lambda *a: linalg.multi_dot(a), WIDE, TALL, SQUARE),
    "norm": arrays(lambda x: [linalg.norm(x, p) for p in (1, 2, 3, np.inf)], (8,)),
    "norm spectral": matrices(lambda a: linalg.norm(a, 2), TALL),
    "outer": arrays(linalg.outer, (6,), (5,)),
    "pinv": matrices(linalg.pinv, TALL),
    "qr": matrices(linalg.qr, TALL),
    "slogdet": matrices(linalg.slogdet, (4, 4)),
    "solve": matrices(linalg.solve, SQUARE, (3, 2)),
    "svd": matrices(svd, TALL),
    "svd wide": matrices(svd, WIDE),
    "svdvals": matrices(linalg.svdvals, WIDE),
    "tensordot": arrays(linalg.tensordot, WIDE, WIDE),
    "tensorinv": matrices(lambda a: linalg.tensorinv(a.reshape(2, 2, 4)), (4, 4)),
    "tensorsolve": matrices(lambda a, b: linalg.tensorsolve(a.reshape(4, 2, 2), b), (4, 4), (4,)),
    "trace": arrays(linalg.trace, SQUARE),
    "vecdot": arrays(linalg.vecdot, WIDE, WIDE),
    "vector_norm": arrays(linalg.vector_norm, WIDE),
}

TABLES = {nn: NN, special: SPECIAL, linalg: LINALG}
WITHOUT_GRADIENT = {
    nn: {"get_scaled_dot_general_config", "one_hot", "scaled_matmul"},
    special: {"bernoulli"},
    linalg: {"eig", "matrix_rank"},
}
CASES = {
    f"{module.__name__.rpartition('.')[2]}.{name}": case
    for module, table in TABLES.items()
    for name, case in table.items()
}

# Where the bare text has another gradient than JAX's custom rule.
BARE_DIFFERENCES = {
    # A true kink.
    "nn.relu": lambda x: x == 0,
    "nn.relu6": lambda x: x == 0,
    "special.i0e": lambda x: x == 0,
    # The text has a formula of its own for just that value.
    "special.owens_t": lambda h, a: abs(a) == 1,
    "special.poch": lambda z, m: m == 0,
    "special.xlog1py": lambda x, y: x == 0,
    "special.xlogy": lambda x, y: x == 0,
    # It divides by 0 on the way.
    "special.fresnel": lambda x: x == 0,
    "linalg.det by LU": lambda a: np.linalg.matrix_rank(a) < len(a),
}
# These iterate until the value has converged, which its derivative need not have.
ONLY_WITH_RULES = {
    f"special.{name}"
    for name in "betainc gammainc gammaincc gammainccinv gammaincinv hyp1f1 hyp2f1".split()
}


def weighted_sum(function):
    def loss(*arguments):
        results = [y for y in jax.tree.leaves(function(*arguments)) if y.dtype.kind in "fc"]
        results = [y.real + y.imag / 2 if y.dtype.kind == "c" else y for y in results]
        return sum(y.ravel() @ (1 + np.arange(y.size) % 5 / 4) for y in results), results[0]

    return loss


@pytest.mark.parametrize("module", TABLES, ids=lambda module: module.__name__)
def test_every_function_is_listed(module):
    public = {name for name in dir(module) if name[0] != "_" and callable(getattr(module, name))}
    assert public == {name.split()[0] for name in TABLES[module]} | WITHOUT_GRADIENT[module]


@pytest.mark.parametrize("name", CASES)
def test_gradient(name):
    function, cases = CASES[name]
    loss, is_elementwise = weighted_sum(function), len(cases) == 1
    with jax.enable_x64():
        gradient = jax.grad(loss, tuple(range(len(cases[0]))), has_aux=True)
        gradient = jax.jit(gradient, compiler_options=UNOPTIMIZED)
        results = [jax.tree.map(np.asarray, gradient(*arguments)) for arguments in cases]
        jitted = jax.jit(lambda *arguments: loss(*arguments)[0])
        with_rules = dynhlo.grad(dynhlo.from_jax(jitted, *cases[0]))
        text = jax.export.export(jitted)(*cases[0]).mlir_module()
    bare = name not in ONLY_WITH_RULES and dynhlo.grad(dynhlo.load(text), trip_bound=10_000)
    for arguments, (gradients, value) in zip(cases, results, strict=True):
        for number, want in enumerate(gradients, 1):
            scale = 1 if is_elementwise else max(1, np.abs(np.nan_to_num(want)).max())
            assert_allclose(with_rules(*arguments)[number], want, 1e-6, 1e-9 * scale)
            is_defined = np.isfinite(want) & (np.isfinite(value) if is_elementwise else True)
            if name in BARE_DIFFERENCES:
                is_defined &= ~BARE_DIFFERENCES[name](*arguments)
            if bare:
                got = bare(*arguments)[number]
                assert_allclose(got[is_defined], want[is_defined], 1e-6, 1e-9 * scale)

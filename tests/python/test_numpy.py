"""numpy's own functions on ops give its values, shapes and types, and fail where it raises."""

import pickle
import re
import warnings

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_checked_sizes import padded

import dynhlo
from dynhlo import ops

BOUND = 6
SIZES = [0, 1, BOUND - 1, BOUND]
ODD = [-np.nan, 0.0, np.inf, -0.0, np.nan, -np.inf]
RANDOM = np.random.default_rng(0)
# At their bounds. A dimension of that size is dynamic.
ARRAYS = {
    "x": np.float32([1.5, -2, 0.25, 1.5, 0, -0.5]),
    "y": np.float32([0.5, 3, -1, 1.5, 2, -2.5]),
    "z": np.float32(ODD),
    "i": np.int32([0, 3, 1, 3, 4, 2]),
    "j": np.int64([-1, 2, 0, -3, 0, 1]),
    "u": np.uint8([200, 0, 7, 255, 7, 1]),
    "h": np.float16([0.5, 300, -7, 1e-3, 300, 2]),
    "c": np.complex64([1 + 2j, -1j, 3, 0.5 - 2.5j, 0, -4 + 1j]),
    "m": RANDOM.integers(-4, 5, (BOUND, 3)).astype("f4"),
    "s": RANDOM.normal(size=(BOUND, BOUND)),
    "t": RANDOM.integers(-9, 9, (2, BOUND, 3, 4)).astype("i4"),
    "w": np.float32([2, -1, 0.5]),
}

EXPRESSIONS = """
    np.tanh(x); np.sqrt(i); np.exp(u // 99); np.arctan2(x, j); np.hypot(h, h); np.log10(10.0 ** j)
    np.maximum(x, z); np.fmax(z, x); np.fmin(x, z); np.logaddexp(z, z); np.logaddexp(x, y)
    np.isnan(z); np.isinf(z); np.isfinite(i); np.isinf(c); np.signbit(z); np.copysign(x, z)
    np.sign(u); np.sign(z); np.abs(c); abs(u); np.rint(c); np.trunc(y); np.floor(x); np.square(j)
    np.heaviside(z, y); np.reciprocal(x); np.deg2rad(h); np.degrees(x); np.float_power(i, 2)
    np.logical_and(x, i); np.logical_or(z, 0); np.logical_not(c); np.logical_xor(x > 0, 2)
    np.divmod(j, i); np.fmod(j, i); u // u; u % u; x // y; x % y; i ** j; j ** i; 2 ** i; u >> 2
    x + i; i / 2; i + 0.5; u + i; u * 2; (x > 0) * x; (x > 0) + (y > 0); (x > 0) + 1; x * 1j; -u
    u < 300; u == -1; j.astype("uint64") > j; j <= j.astype("uint64"); np.add(i, i, dtype="float32")
    np.float32([1, 2, 3]) * m; np.arange(3) < m; m @ np.arange(3); x + w; np.add(x, [1])
    np.clip(x, -1, y); np.clip(u, -1, 300); x.clip(None, 1); np.round(y); np.round(x, 1)
    u.round(-1); np.isclose(z, z); np.isclose(z, z, equal_nan=True); np.allclose(x, x + 1e-9)
    np.nan_to_num(z); np.array_equal(x, x); np.array_equal(x, x[1:]); c.real; np.imag(x); c.conj()
    c.imag; x * -x.shape[0]; h + ~h.shape[0]; x / x.shape[0] ** 2; np.copy(m, "F"); x.copy("C")
    u.sum(dtype="uint8"); m.prod(0, where=m > 0); x.max(initial=1)
    m.min(1, initial=0, keepdims=True); m.mean(0, where=m > 0); np.tensordot(s, m, np.int64(1))

    np.sum(x); np.sum(u); np.sum(x > 0); np.sum(t, (0, -1), keepdims=True); np.prod(m, 1)
    np.sum(m, 0, where=m > 0, initial=2); np.sum(u, dtype="uint8"); np.max(x); np.min(m, 0)
    np.max(m, 1); np.max(s, 1); np.max(z); np.max(x, initial=1); np.ptp(m, 0); np.any(x)
    (m > -4).all(1); np.min(x, where=y > 0, initial=9); np.count_nonzero(m, axis=0); np.argmax(x)
    np.argmin(z); m.argmax(0); np.argmin(m, 1, keepdims=True); np.argmax(t, keepdims=True)
    np.argmax(x > 0); np.mean(x); i.mean(); np.mean(h); np.mean(m, 0, where=m > 0); np.var(c)
    np.std(m, 0, ddof=1); t.var((1, 2)); np.median(x); np.median(z)
    np.median(t, (1, 3), keepdims=True); np.median(s, 1); np.nansum(z[:2]); np.nanmean(z[:2])
    np.nanmax(z); np.nanmin(i); np.linalg.norm(c); np.linalg.norm(m, axis=1, keepdims=True)
    np.linalg.norm(x, 1); np.linalg.norm(m, 3, 0); np.cumsum(u); np.cumsum(m); m.cumsum(0)
    np.cumprod(y); np.maximum.accumulate(m); np.logical_or.accumulate(x < 0); np.add.reduce(m)
    np.bitwise_xor.reduce(u); np.subtract.outer(x, m)

    np.where(x > 0, x, 0); np.where(i, u, 0.5); np.where(m > 0); np.where(x[:, None] > 0, m, w)
    np.select([x > 1, x > 0], [y, i], -1); np.nonzero(z); t.nonzero(); np.flatnonzero(m)
    np.argwhere(s > 0); np.sort(z); np.sort(m, 0); np.sort(s, None); np.sort(x > 0)
    np.argsort(z, kind="stable"); np.argsort(m, 0, kind="stable"); s.argsort(); np.lexsort((y, i))
    np.lexsort(m.T); np.lexsort((x, w)); np.searchsorted(np.sort(x), m)
    np.searchsorted(np.sort(z), z, "right"); np.searchsorted([0, 1], x)
    np.searchsorted(y, 1.5, sorter=np.argsort(y)); np.digitize(x, [-1, 0, 1.5]); np.digitize(m, y)
    np.digitize(x, [1.5, 0], right=True); np.unique(x); np.unique(z, return_counts=True)
    np.unique(i, True, True, True); np.unique(m, return_inverse=True); np.unique(z, equal_nan=False)
    np.unique(x[x > 0], return_counts=True); np.bincount(i); np.bincount(j)
    np.bincount(u, minlength=9); np.bincount(i, x) * 1.0; np.bincount(np.append(i, 0), w)
    np.bincount(x > 0); np.isin(m, x); np.isin(z, z); np.isin(i, [1, 4], invert=True)
    np.union1d(x, i); np.intersect1d(x, y); np.setdiff1d(i, j); np.take(m, j); np.take(m, j, 1)
    x.take([0, -1]); np.take_along_axis(m, np.argsort(m, 0, "stable"), 0)
    np.take_along_axis(m, i[:, None] % 3, 1); np.take_along_axis(m.T, i[:, None] * 0, 1)
    np.compress(x > 0, m, 0); np.extract(m > 0, m); np.delete(x, 0); np.delete(m, j, 1)
    np.delete(x, y > 1)

    np.concatenate([x, i, w]); np.concatenate([m, s], 1); np.concatenate([m, s])
    np.concatenate([m, x], None); np.stack([x, y], -1); np.stack([x, w]); np.stack([x.sum(), 1.0])
    np.vstack([m, w]); np.hstack([x, 1]); np.column_stack([x, m]); np.append(x, 7); np.atleast_2d(x)
    np.split(m, 3, 1); np.split(x, 2); np.split(x, [1, 4]); np.tile(x, 2); np.tile(x, (2, 1))
    np.repeat(x, 2); np.repeat(x, i); np.repeat(x, j); np.repeat(m, [1, 0, 2], 1); m.repeat(i, 0)
    np.repeat(w, i); np.repeat(m, np.size(x)); np.repeat(x, y > 0); np.pad(x, 1)
    np.pad(m, ((0, 1), (2, 0)), constant_values=7); np.pad(w, (0, np.size(x) - 1)); np.diff(x)
    np.diff(m, 2, 0); np.diff(x > 0); np.diff(i, prepend=0); np.roll(x, 2); np.roll(m, -4)
    np.roll(s, (1, -1), (0, 1)); np.flip(m); np.flip(t, 1); np.reshape(m, (3, -1))
    np.reshape(x, (2, -1)); np.ravel(t); m.flatten(); np.transpose(t, (1, 0, 3, 2)); m.transpose()
    t.swapaxes(1, -1); np.moveaxis(t, (0, 1), (-1, 0)); np.expand_dims(x, (0, 2)); np.squeeze(m, 0)
    np.squeeze(w[None]); np.broadcast_to(x, (2, np.size(x))); np.broadcast_to(x, (5,))
    np.broadcast_arrays(x[:, None], w); np.meshgrid(x, w); np.meshgrid(x, w, indexing="ij")
    np.diag(x, -1); np.diag(x, 2); np.diag(s, 1); np.diagonal(t, -1, 1, 3); np.trace(m); np.tril(s)
    np.triu(t, 1); np.shape(t); np.size(m); np.ndim(m); np.zeros_like(m); np.ones_like(x, bool)
    np.full_like(i, 2.5); np.full_like(m, w); np.copy(x); np.zeros_like(x, shape=(2, np.size(x)))
    np.ones(np.shape(m), like=x); np.full(np.size(x) - 1, 7, like=x); np.arange(np.size(x), like=x)
    np.arange(1, np.size(x), 0.5, like=x); np.eye(np.size(x), 3, 1, like=x)
    np.array([x, i], like=x); m.reshape(m.shape[::-1]); np.ones(x.shape, like=x); len(m.shape)
    m.shape[0]

    divmod(j, 2); divmod(7, i); np.einsum("ii", np.vstack([m, w])); at(m, 0).set(m[-1:] + 1)
    np.sum(x) / x.shape[0]; x * (np.size(m) - 1) ** 2; np.where(x > 0, x, x.shape[0] / 2)

    np.dot(x, y); np.dot(m, t); np.dot(x, 2); np.dot(x, w); np.inner(m, m); np.vdot(c, c)
    np.outer(x, m); np.matmul(s, m); (m > 0) @ (m > 0).T; np.tensordot(t, m, ([1, 2], [0, 1]))
    np.tensordot(s, s); np.einsum("i,i", x, y); np.einsum("i,i", x, w); np.einsum("ij,kj", m, m)
    np.einsum("ii", s); np.einsum("ii->i", s); np.einsum("ba", m); np.einsum("i,jk,ij->k", x, m, s)
    np.einsum("i,j", u, u); np.einsum("...ij,...i->...j", t, m); np.einsum("abcd,bc->db", t, m)
    np.einsum("ij->", m)

    m[i, j]; m[i[:, None], [0, 2]]; s[i, i]; m[x > 0, 1]; m[x > 0, [0]]; m[i, [0, 1]]; m[[5], i[:0]]
    t[:, i, j]; t[:, i, :, j]; t[0, :, j, j]; t[1, i, 1:, j]; t[None, :, i, j, None]; t[..., j, j]
    t[:, m > 0, [1]]; t[:, i, ..., j, :]; m[w > 0, [0]]; x[[np.argmax(x), 0]]; x[np.argsort(y)]
    m[np.nonzero(m)]; at(x, 0).set(9); at(x, i).set(y); at(x, i).add(y); at(x, j).max(y)
    at(x, j).min(0); at(x, i).multiply(2); at(x, x > 0).set(0); at(m, x > 0).add(1)
    at(x, y > 0).set(y[y > 0]); at(x, w > 0).set(1); at(x, i).set(w); at(m, i).add(w)
    at(m, (i, j)).add(x); at(m, np.s_[:, 1]).set(x); at(m, np.s_[1:, ::-2]).set(m[:-1, :2])
    at(x, np.s_[:]).set(y); at(x, ...).add(1); at(u, -1).set(2.5); at(x > 0, i).add(True)
    at(w, j).add(x); at(t, np.s_[:, i, :, j]).add(i[:, None, None])
    at(t, np.s_[1, :2, j, None]).set(j[:, None, None, None])
    at(t, np.s_[::-1, i, j, 1:]).max(t[:, :, 0, :3]); at(s, s > 0).set(s[s > 0] * 2)
    at(s, i).set(x)
"""
EXPRESSIONS = [each.strip() for each in re.split("[;\n]", EXPRESSIONS) if each.strip()]


class at:
    """`x.at[index]`, which for an array is numpy's way to do the same."""

    def __init__(self, x, index):
        self.x, self.index = x, index

    def __getattr__(self, name):
        def update(values):
            copy = self.x.copy()
            if name == "set":
                copy[self.index] = values
            else:
                ufunc = getattr(np, {"max": "maximum", "min": "minimum"}.get(name, name))
                ufunc.at(copy, self.index, values)
            return copy

        return getattr(self.x.at[self.index], name) if isinstance(self.x, dynhlo.Op) else update


def cut(array, size):
    return array[tuple(slice(size if n == BOUND else n) for n in array.shape)]


def bounded(array):
    dynamic = tuple(d for d, n in enumerate(array.shape) if n == BOUND)
    return dynhlo.Shape(dynhlo._shape.type_name(array.dtype), array.shape, dynamic)


def function_of(expression):
    names = [name for name in compile(expression, "", "eval").co_names if name in ARRAYS]
    function = eval(f"lambda {', '.join(names)}: {expression}")
    return function, [ARRAYS[name] for name in names]


def expect_same(got, want):
    if isinstance(want, tuple | list):
        for a, b in zip(got, want, strict=True):
            expect_same(a, b)
        return
    assert got.shape == np.shape(want)
    assert got.dtype == getattr(want, "dtype", got.dtype)
    is_exact = got.dtype.kind not in "fc"
    tolerance = 0 if is_exact else 8 * np.finfo(got.dtype).eps
    assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def expect_as_numpy(run, function, arguments):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            want = function(*arguments)
    except (ValueError, IndexError):
        with pytest.raises((dynhlo.RunError, dynhlo.InvalidError, IndexError)):
            run(*arguments)
    else:
        expect_same(run(*arguments), want)


needs_numpy_2 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="older releases promote otherwise"
)


@needs_numpy_2
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_one_module_at_every_size(expression):
    function, arrays = function_of(expression)
    module = dynhlo.trace(function, *map(bounded, arrays))
    for run in module, module.with_options(engine="reference"):
        for size in SIZES:
            expect_as_numpy(run, function, [cut(x, size) for x in arrays])


def as_tuple(result):
    return tuple(result) if isinstance(result, tuple | list) else (result,)


@needs_numpy_2
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_padded(expression):
    function, arrays = function_of(expression)
    module = dynhlo.trace(function, *map(bounded, arrays))
    if f"<={2**30}" in repr(module):
        assert re.search("bincount|repeat", expression)
        return
    run = padded(module)
    for size in SIZES:
        arguments = [cut(x, size) for x in arrays]
        expect_as_numpy(lambda *a: run(a), lambda *a: as_tuple(function(*a)), arguments)


@needs_numpy_2
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_static_shapes(expression):
    function, arrays = function_of(expression)
    for size in 0, 1, BOUND:
        arguments = [cut(x, size) for x in arrays]
        expect_as_numpy(lambda *given: dynhlo.trace(function, *given)(*given), function, arguments)


@needs_numpy_2
@pytest.mark.parametrize("ufunc", dynhlo._numpy.ufuncs.UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_every_ufunc_in_each_kind_of_type(ufunc):
    for name in "xiuhc":
        for given in [ARRAYS[name]] + [ARRAYS[name] > 0] * (name == "x"):
            # What numpy gives for an integer 0 depends on the processor.
            given = given[given != 0] if ufunc is np.reciprocal else given
            arguments = [given, given[::-1]][: ufunc.nin]
            try:
                with np.errstate(all="ignore"):
                    want = ufunc(*arguments)
            except TypeError:
                with pytest.raises(TypeError):
                    dynhlo.trace(lambda *a: ufunc(*a), *arguments)
                continue
            try:
                module = dynhlo.trace(lambda *a: ufunc(*a), *map(bounded, arguments))
            except dynhlo.InvalidError:
                assert name == "c" and re.search("greater|less|max|min", ufunc.__name__)
                continue
            expect_same(module(*arguments), want)


def test_the_types_of_ml_dtypes_stay_narrow():
    x = np.array([3, -1, 2], ml_dtypes.bfloat16)
    results = dynhlo.trace(lambda x: (np.tanh(x) * 0 + x @ x, np.sort(x), np.mean(x + 2 / 3)), x)(x)
    assert {result.dtype for result in results} == {x.dtype}
    assert_array_equal(np.hstack(results).astype("f4"), [14, 14, 14, -1, 2, 3, 2])


@pytest.mark.parametrize(
    "expression, kind, message",
    [
        ("np.linalg.svd(m)", dynhlo.UnsupportedError, "numpy.linalg.svd is not supported"),
        ("np.gcd(i, i)", dynhlo.UnsupportedError, "ufunc gcd is not"),
        ("np.add.reduceat(x, i)", dynhlo.UnsupportedError, "add.reduceat is not"),
        ("np.subtract.reduce(x)", dynhlo.UnsupportedError, "subtract.reduce is not"),
        ("np.add.at(x, i, 1)", dynhlo.UnsupportedError, r"x.at\[index\]"),
        ("np.exp(x, out=x)", dynhlo.UnsupportedError, "exp does not take `out`"),
        ("np.exp(x, where=x > 0)", dynhlo.UnsupportedError, "exp does not take `where`"),
        ("np.ravel(m, 'F')", dynhlo.UnsupportedError, "numpy.ravel on ops"),
        ("np.ravel(m.T, order='K')", dynhlo.UnsupportedError, "`order` 'K'"),
        ("x.sum(out=x)", dynhlo.UnsupportedError, "`out`"),
        ("x / x.size", TypeError, r"np.size\(x\)"),
        ("np.isin(x, {1, 2})", TypeError, "not {1, 2}"),
        ("np.reshape(m, -1, order='F')", dynhlo.UnsupportedError, "`order`"),
        ("np.take(x, i, mode='wrap')", dynhlo.UnsupportedError, "`mode`"),
        ("np.unique(m, axis=0)", dynhlo.UnsupportedError, "`axis`"),
        ("np.pad(x, 1, 'wrap')", dynhlo.UnsupportedError, "'wrap'"),
        ("np.squeeze(m)", dynhlo.UnsupportedError, "needs an axis"),
        ("np.ones(3)[i]", TypeError, "ops.constant"),
        ("x.__setitem__(0, 1)", TypeError, r"x.at\[index\].set"),
        ("len(x)", TypeError, r"x.size\(0\)"),
        ("i.at[0].add(0.5)", TypeError, "cannot hold"),
        ("np.einsum('ij,j->k', m, w)", dynhlo.InvalidError, "output"),
        ("np.sum(m, (0, 0))", dynhlo.InvalidError, "repeated"),
    ],
)
def test_errors_name_what_is_wrong(expression, kind, message):
    function, arrays = function_of(expression)
    with pytest.raises(kind, match=message):
        dynhlo.trace(function, *map(bounded, arrays))


@pytest.mark.parametrize(
    "expression", ["np.max(x)", "x[:3].at[x > 0].set(0)", "np.squeeze(x[1:], 0)"]
)
def test_a_builder_keeps_the_checks_of_what_it_returns(expression):
    builder = dynhlo.Builder()
    module = builder.build(function_of(expression)[0](builder.parameter("f32[<=6]")))
    with pytest.raises(dynhlo.RunError):
        module(np.ones(4 if ".at" in expression else 0, "f4"))


@pytest.mark.parametrize("product", [lambda n: n * (n - 1), lambda n: n**2, lambda n: 50_000 * n])
def test_a_product_of_sizes_never_wraps(product):
    module = dynhlo.trace(lambda x: product(x.shape[0]), "u8[<=70000]")
    assert module(np.zeros(40_000, "u1")) == product(40_000)
    with pytest.raises(dynhlo.RunError, match=f"is {product(70_000)}, too much for an int32"):
        module(np.zeros(70_000, "u1"))
    wide = dynhlo.trace(lambda x: product(x.shape[0].astype("int64")), "u8[<=70000]")
    assert wide(np.zeros(70_000, "u1")) == product(70_000)


def test_gradients_and_batches():
    def loss(x, ids):
        totals = np.bincount(ids, np.sort(x), minlength=3)
        return np.sum(totals**2) + np.max(np.repeat(x.at[ids].add(x), 2))

    module, ids = dynhlo.trace(loss, "f64[<=6]", "s32[<=6]"), np.int32([1, 0, 1])
    # The totals are 2 and 1 + 3, and the greatest element is x[1] + x[0] + x[2].
    assert_allclose(dynhlo.grad(module)([3, 1, 2], ids)[1], [9, 9, 5])
    batch = dynhlo.vmap(module, 2, in_axes=[0, None])([[3, 1, 2], [0, 0, 1]], ids)
    assert_allclose(batch, [26, 2])


def test_the_shape_of_an_op_is_still_a_shape():
    shape, plain = dynhlo.Builder().parameter("f32[<=2,3]").shape, dynhlo.Shape("f32", (2, 3), (0,))
    assert shape == plain == shape and hash(shape) == hash(plain) and shape[-1] == 3
    assert pickle.loads(pickle.dumps(shape)) == plain


def test_inside_a_loop():
    def sieve(n):
        numbers = np.arange(2, ops.set_bound(n, 100), like=n)

        def step(state):
            k, left = state
            return k + 1, left[(left % numbers[k] != 0) | (left == numbers[k])]

        return ops.while_loop(lambda state: state[0] < np.size(numbers), step, (0, numbers))[1]

    assert_array_equal(dynhlo.trace(sieve, "s32[]")(20), [2, 3, 5, 7, 11, 13, 17, 19])

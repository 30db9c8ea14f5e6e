"""Each builder function once, to see that its arguments reach their places."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dynhlo
from dynhlo import ops

X = np.float32([[1, 5, 3], [4, 2, 6]])
V = np.float32([3, 0, 3, 1])
ROWS = ops.Indexing(window_dims=[1], collapsed_dims=[0], index_map=[0], index_vector_dim=1)
ADD = dynhlo.trace(lambda a, b: a + b, "f32[]", "f32[]")
SUM = dynhlo.trace(lambda v: v.sum(), V).entry.root
ONES, ZEROS = np.ones(3, "f4"), np.zeros(3, "f4")

# In an expression, x and v are ops for X and V, and n is an op for 2 with a bound of 4.
CASES = {
    "compare(-0.0, v * 0, 'LT', total_order=True)": [True] * 4,
    "select(v > 2, 1.5, 0)": [1.5, 0, 1.5, 0],
    "fma(v, 2, 1)": 2 * V + 1,
    "log2(exp2(v))": V,
    "clamp(1, v, 2)": [2, 1, 2, 1],
    "bitcast_convert_type(v, np.int32)": V.view("i4"),
    "stochastic_convert_type(v, np.zeros(4, 'u4'), 's8')": V,
    "reduce_precision(v + 0.25, 8, 1)": [3, 0.25, 3, 1],
    "map(lambda a, b: a - 2 * b, v, v)": -V,
    "tuple(min_value('s8'), max_value('u8'))": (-128, 255),
    "iota('s32[2,3]', -1)": [[0, 1, 2]] * 2,
    "broadcast(v, [2])": [V, V],
    "broadcast_in_dim(v, [4, 2], [-2])": np.stack([V, V], 1),
    "collapse(x, 0, 2)": X.ravel(),
    "dynamic_reshape(v, [n, 2], 'f32[<=2,2]')": [[3, 0], [3, 1]],
    "slice(x, [1, 0], [2, 3], [1, 2])": [[4, 6]],
    "slice_in_dim(x, 0, 3, 2, -1)": X[:, ::2],
    "dynamic_slice(x, [0, n], [2, 1])": [[3], [6]],
    "dynamic_update_slice(v, [7, 8], [n])": [3, 0, 7, 8],
    "concat_in_dim([x, x + 1], -1)": np.hstack([X, X + 1]),
    "pad(v, 9, [1], [-2], [1])": [9, 3, 9, 0, 9, 3],
    "pad_in_dim(v, 9, 0, 1, 2)": [9, *V, 9, 9],
    "gather(x, [1, 1, 0], ROWS, [1, 2])": X[[1, 1, 0], :2],
    "scatter(x, [1, 1], x, ROWS, 'add')": [X[0], X[1] + X.sum(0)],
    "scatter([x], [0], [[7, 8, 9]], ROWS)": [[7, 8, 9], X[1]],
    "reduce((x, x), (0, 1), lambda s, p, a, b: (s + a, p * b), [1])": (X.sum(1), X.prod(1)),
    "reduce(x, 0, ADD, [0])": X.sum(0),
    "tuple(arg_max(x), arg_min(x, 0, dtype='s64'))": ([1, 2], [0, 1, 0]),
    "cumsum(v, reverse=np.True_)": [7, 4, 4, 1],
    "reduce_window(v, 0, 'add', [2], [2], [(1, 2)])": [3, 3, 1],
    "reduce_window(v, 0, 'add', [2], padding='SAME', window_dilations=[2])": [0, 6, 1, 3],
    "select_and_scatter(v, [5, 6], 0, ge, 'add', [2], [2])": [5, 0, 6, 0],
    "sort([v, iota('s32[4]')], descending=True)": ([3, 3, 1, 0], [0, 2, 3, 1]),
    "sort(x, 0, comparator=gt)": [[4, 5, 6], [1, 2, 3]],
    "top_k(v, 2, largest=False)": ([0, 1], [1, 3]),
    "scan(lambda a, c: (a + c, a + c), v, 0.0, reverse=True)": ([7, 4, 4, 1], 7),
    "dot(x, ONES)": X.sum(1),
    "dot_general(x, x, ([1], [1]), ([0], [0]), dtype='f64')": (X * X).sum(1),
    "ragged_dot(x, np.stack([X.T, -X.T]), [1, 1], ([1], [1]))": X @ X.T * [[1], [-1]],
    "scaled_dot(x, x, x[:, :1], x[:, :1] * 0 + 1, ([1], [1]))": X * X[:, :1] @ X.T,
    "conv(v[None, None], [[[1, 2]]], [2], [(1, 1)], reversals=[True])": [[[3, 3, 2]]],
    "conv(v[None, :, None], [[[1]], [[2]]], input_dims=[0, 2, 1], kernel_dims=[2, 1, 0])": [
        [[3, 6, 5]]
    ],
    "fft(v, 'rfft', [4])": np.fft.rfft(V),
    "cholesky(x @ x.T, lower=False)": np.linalg.cholesky(X @ X.T).T,
    "triangular_solve(x[:, :2], x, transpose_a='transpose')": np.linalg.solve([[1, 4], [0, 2]], X),
    "batch_norm_inference(x, 2 * ONES, ONES, 3 * ONES, 15 * ONES, 1, 1)": (X - 3) / 2 + 1,
    "batch_norm_training(x, ONES, ZEROS, 0, -1)": (np.sign(X - X.mean(0)), X.mean(0), X.var(0)),
    "batch_norm_grad(x, ONES, ZEROS, ONES, x, 0, 1)[1]": (X * X).sum(0),
    "call(lambda a, t: a + t[0], v, (v,))": 2 * V,
    "inline(ADD.entry, v[0], 1.0)": 4,
    "copy_op(SUM, [x[0], 0.0])": 9,
    "optimization_barrier((copy(v), domain(v)))": (V, V),
    "custom_call('SetBound', [n], 's32[]', literal=3)": 2,
    "rng_uniform(4, 5, 's32[2]')": [4, 4],
    "rng_normal(3, 0, 'f32[2]')": [3, 3],
    "rng_bit_generator([7, 0], 'u32[4]', 'three_fry')[0]": [7, 2],
    "add_dependency(v, after_all(after_all()))": V,
    "tuple(replica_id(), partition_id())": (0, 0),
    "all_to_all(all_gather(v, 0, ReplicaGroups([[0]])), 0)": V,
    "reduce_scatter(collective_reduce(all_reduce(v, 'add'), ADD), add, 0)": V,
    "collective_permute(collective_broadcast(v), ReplicaGroups([[0, 0]]))": V,
    "ragged_all_to_all(v, v * 0, [2], [2], [1], [2])": [0, 3, 1, 0],
    "remove_dynamic_dimension(set_dimension_size(v + 1, n, 0), 0)": [4, 1, 0, 0],
    "size_at(size_vector([2**40, n]), 0)": 2**40,
    "set_dimension_size_with_rebound(v, n, 0)": V[:2],
    "set_all_dimension_sizes(x, [1, n])": [[1, 5]],
    "set_dimension_bound(v, 0, 9)": V,
    "conform(v, 'f32[5]')": [*V, 0],
    "resize(v, [n + 3])": [*V, 0],
    "resize_like(v, x[0])": V[:3],
    "tie(v, v[:n])": V[:2],
    "broadcast_to(v, [4, n], [-2])": np.stack([V, V], 1),
    "broadcast_like(7, v[:n])": [7, 7],
    "zeros_like((v[:n], n))": ([0, 0], 0),
    "iota_to([1, n], -1, dtype='f32')": [[0, 1]],
    "tuple(range(n), range(n, 0, -1))": ([0, 1], [2, 1]),
    "reshape_to(x, [3, n])": X.reshape(3, 2),
    "x.reshape(shape_vector(x.T))": X.reshape(3, 2),
    "tile(v, [n])": [*V, *V],
    "pad_by(v, 9, high=[n])": [*V, 9, 9],
    "slice_range(x, [1, 0], shape_vector(x), [1, n])": [[4, 6]],
    "slice_window(v, [1], [n])": [0, 3],
    "update_window(v, [7], [n])": [3, 0, 7, 1],
    "gather_windows(x, [1], ROWS, [1, n])": [[4, 2]],
    "nonzero(v)": [[0], [2], [3]],
    "repeat(x, [2, 0, 1], -1, bound=9)": [[1, 1, 3], [4, 4, 6]],
    "argsort(v, descending=True)": [0, 2, 3, 1],
    "searchsorted([0, 1, 1], v, right=True)": [3, 1, 3, 3],
    "segment_reduce(v, [1, 0, 1, 1], n, 'multiply')": [0, 9],
    "unique(v)": ([3, 0, 1], [0, 1, 0, 2]),
}


@pytest.mark.parametrize("expression", CASES)
def test_op(expression):
    function = eval(f"lambda x, v, n: {expression}", {**globals(), **vars(ops)})
    got = dynhlo.trace(lambda x, v, n: function(x, v, ops.set_bound(n, 4)), X, V, "s32[]")(X, V, 2)
    want = CASES[expression]
    for a, b in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert a.shape == np.shape(b)
        assert_allclose(a, b, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda v, n: ops.set_bound(n, v.size(0)),
        lambda v, n: ops.set_bound(n, [n]),
        lambda v, n: ops.top_k(v, n),
        lambda v, n: ops.cumsum(v, reverse=n > 0),
        lambda v, n: ops.batch_norm_training(v, v, v, v[0], 0),
    ],
)
def test_an_op_is_no_integer_float_or_bool(function):
    with pytest.raises(TypeError):
        dynhlo.trace(function, V, "s32[]")


@pytest.mark.parametrize("name", [n for n in dir(ops) if n[0] != "_" and hasattr(math, n)])
def test_functions_that_math_has(name):
    arguments = [1.5 if name == "acosh" else 0.5, 3.0][: 1 + (name in ("pow", "atan2"))]
    got = dynhlo.trace(getattr(ops, name), *["f64[]"] * len(arguments))(*arguments)
    assert got == pytest.approx(getattr(math, name)(*arguments))

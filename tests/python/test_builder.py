"""Operators, indexing, control flow, lists, inference and transforms, held against numpy."""

import collections
import inspect
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose as close
from numpy.testing import assert_array_equal as same

import dynhlo
from dynhlo import ops
from dynhlo.ops import TensorList

CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


def loose(x):
    """x's shape, with room to spare in every dimension."""
    name = dynhlo._shape.type_name(x.dtype)
    return dynhlo.Shape(name, tuple(n + 2 for n in x.shape), tuple(range(x.ndim)))


@pytest.mark.parametrize("dtype", ["i4", "u1", "f4"])
@pytest.mark.parametrize(
    "name",
    "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le gt ge eq ne".split(),
)
def test_binary_operators(name, dtype):
    function = getattr(operator, name)
    x, y = (
        np.array([7, -7, 7, -7, 0, 3]).astype(dtype),
        np.array([2, 2, -2, -2, 5, 3]).astype(dtype),
    )
    y = y % 4 if name in ("pow", "lshift", "rshift") else y
    if dtype == "f4" and name in "and_ or_ xor lshift rshift".split():
        with pytest.raises(TypeError):
            dynhlo.trace(function, x, y)
        return

    def forms(x, y):
        return function(x, y), function(x, 3), function(3, y), function(np.array(5, dtype), y)

    for got, want in zip(dynhlo.trace(forms, loose(x), loose(y))(x, y), forms(x, y), strict=True):
        close(got, want, rtol=1e-6)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "expression",
    """
    -x; +x; abs(x-9); ~(x>9); x.T; x.sum(); x.sum(1); (x>9).sum(); x.max((0,-1),keepdims=True)
    x.min(-1); x[:2,:2,1].prod(); x.mean(0); x.mean(keepdims=True); x.reshape(-1); x.reshape((12,5))
    x.astype('int8'); x-x.max(-1,keepdims=True); x@x[0,0]; x@x[0].T; x[0,:,0]@x; x[0].T@x
    x[...,:4]@x; x[1]; x[-1]; x[-1,2,-3]; x[1:]; x[:-1,::2]; x[::-1]; x[...,3:0:-2]; x[:,-2::-1]
    x[:,9:-9:-1]; x[2:1]; x[-99:10**30]; x[None]; x[:,None,...,None,1]; x[()]; x[[2,-1,0]]; x[[]]
    x[:,np.array([[0,1],[3,-2]])]; x[0,:,[1,2]]; x[[1,2],:,0]; x[:,0,[1,2]]; x[:,[1,2],...,0]
    x[x>40]; x[x[:,0,0]>9]; x[:,x[0]>9]; x[0,:,x[0,0]>1]; x[np.int64(1)]; x/np.sqrt(2)
    x[x[0,0,1].astype('int32'):]; x[-x[0,0,1].astype('int8')]; x[:,x[0,0,2].astype('int32')::-1]
    """.replace(";", " ").split(),
)
def test_expressions_mean_what_they_do_in_numpy(expression, dynamic):
    function = eval(f"lambda x: {expression}")
    got, want = dynhlo.trace(function, loose(CUBE) if dynamic else CUBE)(CUBE), function(CUBE)
    assert got.shape == want.shape
    close(got, want, rtol=1e-6)


@pytest.mark.parametrize(
    "function, kind, message",
    [
        (lambda x: x[3], IndexError, "out of range"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[1.5], IndexError, "not f32"),
        (lambda x: x[::0], ValueError, "zero"),
        (lambda x: ops.tuple(x)[1], IndexError, "no element"),
        (lambda x: ops.add(x, 0.5), dynhlo.InvalidError, "not of type s32"),
        (lambda x: x + 2**31, dynhlo.InvalidError, "out of range"),
        (lambda x: ops.add(x, x.astype("f32")), dynhlo.InvalidError, "f32"),
        (lambda x: x.sum(2), dynhlo.InvalidError, "no dimension 2"),
        (lambda x: 1 if x else 0, TypeError, "ops.cond"),
        (lambda x: np.asarray(x), TypeError, "dynhlo.ops"),
        (lambda x: list(x), TypeError, "static"),
        (lambda x: ops.exp([x, x]), TypeError, "one op"),
        (lambda x: ops.get_tuple_element(5, 0), dynhlo.InvalidError, "tuple"),
        (lambda x: ops.pad(x, 0, [1]), dynhlo.InvalidError, "low needs 2"),
        (lambda x: ops.top_k(x, 2**64 + 1), dynhlo.InvalidError, "out of range"),
        (lambda x: x + dynhlo.Builder().constant(1), dynhlo.InvalidError, "another builder"),
        (lambda x: ops.map(lambda a: a + x[0, 0], x), dynhlo.InvalidError, "outside"),
        (lambda x: ops.iota(3), TypeError, "a shape is"),
        (lambda x: ops.inline(x, x), TypeError, "a Module or a Computation"),
        (lambda x: ops.custom_call("f", x, "s32[]"), TypeError, "a list of operands"),
        (lambda x: ops.assert_(True, "a\0b"), dynhlo.InvalidError, "NUL"),
        (lambda x: ops.switch(x[0, 0] > 0, [int, int]), dynhlo.InvalidError, "must be s32"),
        (
            lambda x: ops.cond(x[0, 0] > 0, lambda: [{"a": x}], lambda: [{"b": x}]),
            dynhlo.InvalidError,
            "keys",
        ),
    ],
)
def test_mistakes(function, kind, message):
    with pytest.raises(kind, match=message):
        dynhlo.trace(function, "s32[<=3,2]")


def test_an_error_names_the_line_and_the_builder_goes_on():
    builder = dynhlo.Builder("sum")
    x, y = builder.parameter("f32[2]", "x"), builder.parameter("f32[3]")
    line = inspect.currentframe().f_lineno
    with pytest.raises(dynhlo.InvalidError, match=f"test_builder.py:{line + 2}"):
        x + y
    total = sum(x) + y * builder.constant(np.float64(2), "f32")
    assert total.source == (__file__, line + 3) and x in {x, y}
    same(builder.build(total)([1, 2], [1, 2, 3]), [5, 7, 9])
    with pytest.raises(dynhlo.InvalidError, match="with builder"):
        ops.iota("s32[2]")


def test_floor_division_of_floats_at_the_edges():
    f = dynhlo.trace(operator.floordiv, "f64[4]", "f64[4]")
    same(f([1, -1, 1, -1], [0.1, np.inf, 0, 0]), [9, -1, np.inf, -np.inf])


def test_run_time_errors_name_the_line():
    f = dynhlo.trace(lambda n: ops.assert_(n > 0, "n is {0}", n) or n, "s32[]")
    assert f(1) == 1
    with pytest.raises(dynhlo.RunError, match="n is -4") as caught:
        f(-4)
    assert "test_builder.py" in str(caught.value)


def test_branches_differ_in_size_and_use_outer_ops():
    def choose(x, n):
        scale = ops.constant(2.0)
        both = ops.cond(n > 0, lambda: {"v": x[:n] * scale}, lambda: {"v": ops.tile(x, [2])})
        return both["v"], ops.switch(n, [lambda v: v + x, lambda v: v[:n], negate], x)

    negate = dynhlo.trace(operator.neg, "f32[3]")
    f = dynhlo.trace(choose, "f32[3]", "s32[]")
    results = [[part.tolist() for part in f([1, 2, 3], n)] for n in range(3)]
    assert results == [[[1, 2, 3] * 2, [2, 4, 6]], [[2], [1]], [[2, 4], [-1, -2, -3]]]


def test_nested_branches_are_not_built_twice_per_level():
    depth, levels_built = 16, []

    def chain(x, n):
        def level(k, y):
            levels_built.append(k)
            z = y + x
            ops.assert_(z > 0, "z is {0}", z)
            return z if k == depth else ops.cond(n == k, lambda: -z, lambda: level(k + 1, z))

        return level(0, x)

    f = dynhlo.trace(chain, "s32[]", "s32[]")
    assert (f(1, 3), f(1, 99)) == (-5, depth + 2) and "missing" not in f.text()
    assert len(levels_built) < depth**2


def test_an_outer_size_keeps_its_bound():
    def ramps(n):
        size = ops.min(n, 5)
        total = ops.while_loop(lambda s: s < 9, lambda s: s + ops.range(size).sum(), 0)
        return ops.switch(n, [lambda: ops.range(size) + total])

    same(dynhlo.trace(ramps, "s32[]")(4), [12, 13, 14, 15])


def test_a_known_predicate_builds_one_branch():
    f = dynhlo.trace(lambda x: ops.cond(x.size(0) < 9, lambda: x + 1, lambda: 1 / 0), "f32[<=4]")
    assert f([1]) == 2 and "conditional" not in f.text()


def test_nested_loops_use_outer_ops_and_keep_structures():
    State = collections.namedtuple("State", "i total")

    def sums(x, n):
        def outer(s):
            def inner(t):
                return [t[0] + 1, t[1] + ops.cond(x[t[0]] > 0, lambda: x[t[0]] * n, lambda: s.i)]

            return State(
                s.i + 1, ops.while_loop(lambda t: t[0] < x.size(0), inner, [0, s.total])[1]
            )

        return ops.while_loop(lambda s: s.i < n, outer, State(0, 0)).total

    assert dynhlo.trace(sums, "s32[<=8]", "s32[]")([1, -1, 4], 3) == 3 * 15 + 0 + 1 + 2


def test_a_counter_below_a_size_is_a_size():
    def sum_prefixes(x):
        def body(s):
            return s[0] + 1, s[1] + ops.range(0, s[0]).sum()

        return ops.while_loop(lambda s: s[0] < x.size(0), body, (0, 0))[1]

    assert dynhlo.trace(sum_prefixes, "s32[<=8]")([9, 9, 9, 9]) == 0 + 0 + 1 + 3


@pytest.mark.parametrize("bounds", [None, ("s32[]", "f32[<=50]")])
def test_a_loop_grows(bounds):
    def repeat(x):
        def body(s):
            return s[0] + 1, ops.concat_in_dim([s[1], x])

        return ops.while_loop(lambda s: s[0] < 9, body, (0, x), bounds=bounds)[1]

    f = dynhlo.trace(repeat, "f32[<=2]")
    same(f([1, 2]), [1, 2] * 10)
    assert f.entry.root.shape.dims == (50 if bounds else 20,)


@pytest.mark.parametrize("failure", [KeyError("mine"), dynhlo.LimitError("mine")])
def test_exceptions_of_functions_come_out_as_themselves(failure):
    def fail(*values):
        raise failure

    builder = dynhlo.Builder()
    n = builder.parameter("s32[]")
    for attempt in (
        lambda: ops.while_loop(lambda i: i < n, lambda i: ops.cond(i > 0, fail, fail), n),
        lambda: ops.switch(n, [fail]),
        lambda: ops.map(fail, n),
    ):
        with pytest.raises(type(failure)) as caught:
            attempt()
        assert caught.value is failure
    assert builder.build(n + 1)(1) == 2


def test_an_op_cannot_leave_its_function():
    inside, n = [], dynhlo.Builder().parameter("s32[]")
    ops.while_loop(lambda i: i < 3, lambda i: inside.append(i) or i + 1, n)
    with pytest.raises(dynhlo.InvalidError, match="inside a function"):
        n + inside[0]
    with pytest.raises(dynhlo.InvalidError, match=r"returns \[\['b'\]\]"):
        ops.while_loop(lambda s: s["a"] < 3, lambda s: {"b": s["a"]}, {"a": n})


def test_lists():
    def prefixes(x):
        def body(found):
            return found.push(x[: found.length() + 1])

        empty = TensorList.empty("f32", [None], 4)
        found = ops.while_loop(lambda found: found.length() < x.size(0), body, empty)
        rest, last = found.pop()
        scalars = TensorList.reserve("f32", [], x.size(0)).set(1, 5)
        picked = TensorList.from_tensor(x).gather([2, 0])
        return (
            found.concat(),
            rest.stack(),
            last,
            found[-2],
            found.element_shape(),
            scalars.stack(),
            picked,
        )

    got = [part.tolist() for part in dynhlo.trace(prefixes, "f32[<=4]")([1, 2, 3])]
    assert got[0] == [1, 1, 2, 1, 2, 3] and [row[:2] for row in got[1]] == [[1, 0], [1, 2]]
    assert got[2:] == [[1, 2, 3], [1, 2], [-1], [0, 5, 0], [3, 1]]


def test_value_inference():
    x = dynhlo.Builder().parameter("f32[<=8,3]")
    sizes = ops.shape_vector(x) * 2 + 1
    same([sizes.lower_bound(), sizes.upper_bound()], [[1, 7], [17, 7]])
    same([sizes.constant_value(), sizes.is_dynamic()], [[0, 7], [True, False]])
    assert x[2:].size_range(0) == (0, 6) and x.size_range(-1) == (3, 3)
    assert ops.range(x.size(0) // 2).shape.dims == (4,) and (x.size(0) % 3).upper_bound() == 2


def test_transforms():
    f = dynhlo.trace(lambda x, w: (x**3 * ops.stop_gradient(w) + w).sum(), "f32[<=4]", "f32[]")
    x = np.float32([1, 2])
    assert [r.tolist() for r in dynhlo.grad(f)(x, 2)] == [22, [6, 24], 2]
    assert dynhlo.grad(f, "w")(w=2, x=x) == (22, 2)
    assert dynhlo.jvp(f, [0])(x, 2, [1, 1]) == (22, 30)
    same(dynhlo.jvp(f, 1, batch=2)(x, 2, [1, 3])[1], [2, 6])
    assert dynhlo.vjp(f, "w")(x, 2, 5) == (22, 10)
    same(dynhlo.jacobian(f, "x", reverse=True)(x, 2), [6, 24])
    same(dynhlo.hessian(f, "x")(x, 2), [[12, 0], [0, 24]])
    same(dynhlo.vmap(f, 8, [None, 0], dynamic=True)(x, [1, 2]), [11, 22])
    step = dynhlo.trace(lambda x: x - ops.call(dynhlo.grad(f, 0), x, 2.0)[1], "f32[<=4]")
    same(step(x), [-5, -22])
    for mistake in (
        lambda: dynhlo.grad(f, "y"),
        lambda: dynhlo.grad(f, []),
        lambda: dynhlo.grad(step),
        lambda: dynhlo.jvp(f, batch=0),
        lambda: dynhlo.vmap(f, 2, [-1, 0]),
    ):
        with pytest.raises(dynhlo.InvalidError):
            mistake()


def test_a_number_is_not_taken_for_a_list():
    with pytest.raises(dynhlo.InvalidError, match="list"):
        dynhlo.trace(lambda: TensorList.stack(8))


@pytest.mark.parametrize(
    "dtype, wide",
    [("?", "i4"), ("i1", "i4"), ("u1", "u4"), ("i2", "i4"), ("u2", "u4"), ("i8", "i8")],
)
@pytest.mark.parametrize("size", [0, 1, 4])
def test_totals_of_masks_and_narrow_integers_widen(dtype, wide, size):
    x = np.array([100, 127, 90, 3][:size]).astype(dtype)
    got = dynhlo.trace(lambda a: (a.sum(), a.prod(), ops.cumsum(a)), loose(x))(x)
    for total, want in zip(got, (x.sum(), x.prod(), x.cumsum()), strict=True):
        assert total.dtype == wide
        same(total, want)


def test_a_list_of_arrays_is_a_list(tmp_path):
    a, b = np.int32([1, 2]), np.float64([0.1, 0.2, 0.3])

    def loop(n):
        def step(state):
            assert isinstance(state[1], list)
            return state[0] + 1, [v + v for v in state[1]]

        return ops.while_loop(lambda state: state[0] < n, step, (0, [a, b]))[1]

    def branch(n):
        return ops.cond(n > 0, lambda p: [p[0] * 4, p[1] * 4], lambda p: [a, b], [a, b])

    def called_back(n):
        return ops.custom_call("scale", [[a, b]], [a, b])

    dynhlo.save_arrays(tmp_path / "both.npz", [a * 4, b * 4])
    results = [dynhlo.load_arrays(tmp_path / "both.npz").values()]
    for function in loop, branch, called_back:
        module = dynhlo.trace(function, "s32[]")
        results += [module.with_options(custom_calls={"scale": lambda p: [v * 4 for v in p]})(2)]
    for first, second in results:
        same(first, a * 4)
        same(second, b * 4)


def test_a_list_of_numbers_is_an_array():
    f = dynhlo.trace(
        lambda n: ops.while_loop(lambda v: v.sum() < n, lambda v: v * 2, [1, 2]), "s32[]"
    )
    same(f(10), [4, 8])


def test_a_random_size_has_a_bound():
    with dynhlo.Builder() as builder:
        steps = ops.range(ops.rng_uniform(1, 10, "s32[3]").max())
    assert steps.shape.dims == (9,)
    assert 1 <= len(builder.build(steps)()) <= 9

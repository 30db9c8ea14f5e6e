"""Cost follows the work. These count work, and never time it."""

import sys
from ctypes import c_uint64, pointer

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dynhlo
from dynhlo import ops
from dynhlo._api import lib
from dynhlo._literal import copied_literal
from dynhlo._native import Handle, options, output_of, pointers

WIDTH = 256
ROWS = f"f32[<=50000,{WIDTH}]"


def work(module, *arguments):
    """What `work` of hlo_run_options receives."""
    compiling, count = options("compile_options", threads=1), c_uint64()
    executable = Handle(output_of(lib.compile, module._owner, compiling), lib.executable_release)
    literals = [copied_literal(x) for x in arguments]
    given = pointers(literal.pointer for literal in literals)
    running = options("run_options", work=pointer(count))
    lib.literal_release(output_of(lib.run, executable, given, len(literals), running))
    return count.value


def is_linear(module, make_arguments):
    small, large = (work(module, *make_arguments(n)) for n in (250, 2000))
    return 0 < large <= 12 * small


def rows(*leading):
    return lambda n: [np.full((*leading, n, WIDTH), 0.5, np.float32)]


def counted(x, step, start, first=0):
    def body(state):
        return state[0] + 1, step(state[0], state[1])

    return ops.while_loop(lambda state: state[0] < x.size(0), body, (first, start))[1]


def put(y, i, row):
    return ops.dynamic_update_slice(y, ops.broadcast(row, [1]), [i, 0])


def test_the_measure_tells_a_quadratic_loop():
    f = dynhlo.trace(lambda x: counted(x, lambda i, y: y * 0.5 + x[i], x), ROWS)
    assert not is_linear(f, rows())


def scan(x):
    return ops.scan(lambda row, c: (c, ops.tanh(row + c)), [x], [x[0]])[0]


def recurrence(x):
    return counted(x, lambda i, y: put(y, i, ops.tanh(y[i - 1] + y[i])), x, first=1)


def branch_that_reads(x):
    return counted(x, lambda i, c: ops.cond(c[0] > 0.4, lambda: c * x[i], lambda: c + 1), x[0])


def branch_that_writes(x):
    return counted(
        x, lambda i, y: ops.cond(i % 2 == 0, lambda: put(y, i, ops.sin(x[i])), lambda: y), x * 2
    )


def inner_loop(x):
    return counted(x, lambda i, c: counted(x[:2], lambda _, c: ops.sin(c + x[i]), c), x[0])


def windows(x):
    return counted(x, lambda i, y: ops.update_window(y, ops.sin(x[i : i + 2]), [i, 0]), x)


def one_row_or_none(x):
    return counted(x, lambda i, c: ops.sin(c + x[i : i + 1].sum(0) * x[i - 1 : i].sum(0)), x[0])


def appending(x):
    return counted(x, lambda i, y: ops.concat_in_dim([y, ops.sin(y[-1:] + x[i])]), x[:1])


def consuming(x):
    return counted(x, lambda i, s: (s[0][1:], ops.sin(s[1] + s[0][0])), (x, x[0]))[1]


def ragged_list(x):
    empty = ops.TensorList.empty("f32", [None], capacity=50000)
    return counted(x, lambda i, found: found.push(ops.sin(x[i])[: i % 7 + 1]), empty).concat()


def list_in_branch(x):
    def step(i, found):
        return ops.cond(i % 3 > 0, lambda: found.push(ops.sin(x[i])), lambda: found)

    return counted(x, step, ops.TensorList.empty("f32", [WIDTH], capacity=50000)).stack()


def popping(x):
    def step(i, state):
        rest, last = state[0].pop()
        return rest, ops.sin(state[1] + last)

    return counted(x, step, (ops.TensorList.from_tensor(x), x[0]))[1]


LOOPS = [
    scan, recurrence, branch_that_reads, branch_that_writes, inner_loop, windows, appending,
    consuming, ragged_list, list_in_branch, popping, one_row_or_none,
]  # fmt: skip


@pytest.mark.parametrize("loop", LOOPS)
def test_the_gradient_of_a_loop_is_linear_in_its_trips(loop):
    f = dynhlo.trace(lambda x: ops.sin(loop(x)).sum(), ROWS)
    assert is_linear(dynhlo.grad(f), rows())

    random = np.random.default_rng(0)
    for n in (1, 2, 6):
        x, direction = random.uniform(0.5, 1, (2, n, WIDTH)).astype(np.float32)
        slope = dynhlo.jvp(f)(x, direction)[1]
        assert_allclose((dynhlo.grad(f)(x)[1] * direction).sum(), slope, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("rows_kept, wanted", [(4, [2, 4, 6, 8]), (2, [2, 0, 0, 8])])
def test_only_the_last_write_of_a_row_has_a_gradient(rows_kept, wanted):
    def loss(x):
        def step(i, y):
            return ops.dynamic_update_slice(y, ops.dynamic_slice(x, [i], [1]), [i])

        return (counted(x, step, ops.constant(np.zeros(rows_kept, np.float32))) ** 2).sum()

    assert dynhlo.grad(dynhlo.trace(loss, "f32[<=4]"))([1, 2, 3, 4])[1].tolist() == wanted


def test_the_gradient_of_a_loop_over_dynamic_rows_is_linear():
    def loss(x):
        def step(i, state):
            row = ops.broadcast(state[0], [1])
            return ops.tanh(state[0] + x[i]), ops.update_window(state[1], row, [i, 0, 0])

        return ops.sin(counted(x, step, (x[0], x))[1]).sum()

    gradient = dynhlo.grad(dynhlo.trace(loss, "f32[<=50000,<=99,64]"))
    assert is_linear(gradient, lambda n: [np.ones((n, 4, 64), np.float32)])


@pytest.mark.parametrize("reverse", [False, True])
def test_the_gradient_of_a_cumulative_product_does_not_feel_the_bound(reverse):
    bound = 10**8
    padding = [(0, bound - 1) if reverse else (bound - 1, 0), (0, 0)]

    def loss(x):
        one = ops.constant(1.0)
        return ops.reduce_window(x, one, "multiply", [bound, 1], padding=padding).sum()

    gradient = dynhlo.grad(dynhlo.trace(loss, f"f32[<={bound},16]"))
    x = np.repeat(np.float32([[2], [0], [3], [5], [7]]), 16, 1)
    wanted = [0, 105 + 210, 35, 21 + 7, 15 + 5 + 1] if reverse else [1, 2 + 6 + 30 + 210, 0, 0, 0]
    for engine in ("fast", "reference"):
        limited = gradient.with_options(engine=engine, memory_limit=1 << 22)
        assert_array_equal(limited(x)[1][:, 0], wanted)


def branch_that_updates(x):
    def step(i, y):
        return ops.cond(x[i, 0] > 0.4, lambda: put(y, i, x[i] * 2), lambda: put(y, i, -x[i]))

    return counted(x, step, x)


def loop_of_its_own_length(x):
    def step(state):
        i, y = state
        return i + 1, put(y, i, ops.sin(x[i]))

    limit = x.size(0) - (x[0, 0] > 0).astype("s32")
    return ops.while_loop(lambda state: state[0] < limit, step, (0, x))[1]


@pytest.mark.parametrize("loop", [branch_that_reads, branch_that_updates, loop_of_its_own_length])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_mapped_loop_selects_no_whole_arrays(loop, dynamic):
    mapped = dynhlo.vmap(dynhlo.trace(lambda x: loop(x).sum(), ROWS), 2, dynamic=dynamic)
    assert is_linear(mapped, rows(2))
    assert is_linear(dynhlo.vjp(mapped), lambda n: [*rows(2)(n), np.ones(2, np.float32)])


def test_padding_ever_longer_results_is_linear():
    mapped = dynhlo.vmap(
        dynhlo.trace(lambda x: x[x > 0], "f32[2000]"), 2000, dynamic=True, ragged=True
    )
    assert is_linear(
        mapped, lambda n: [np.float32(np.arange(2000) * n < np.arange(n)[:, None] * 2000)]
    )


def switch_of_weights(count):
    def pick(i, x, *weights):
        return ops.switch(i, [lambda w=w: ops.sin(x @ w) for w in weights]).sum()

    return dynhlo.trace(pick, "s32[]", "f32[<=4,2]", *["f32[2,2]"] * count)


def switch_of_sizes(count):
    branches = [lambda x, k=k: ops.sin(x[: k + 1] * k) for k in range(count)]
    return dynhlo.trace(lambda i, x: ops.switch(i, branches, x).sum(), "s32[]", "f32[<=1000]")


@pytest.mark.parametrize("switch", [switch_of_weights, switch_of_sizes])
def test_a_wide_switch_and_its_gradient_are_linear_in_their_branches(switch):
    small, large = switch(40), switch(160)
    assert len(large.text()) < 5 * len(small.text())
    assert len(dynhlo.grad(large).text()) < 5 * len(dynhlo.grad(small).text())


@pytest.mark.parametrize("index, taken", [(0, 0), (25, 25), (59, 59), (-1, 59), (60, 59)])
def test_the_gradient_of_a_wide_switch(index, taken):
    random = np.random.default_rng(0)
    x, *weights = random.standard_normal((61, 2, 2)).astype(np.float32)
    _, of_x, *of_weights = dynhlo.grad(switch_of_weights(60))(index, x, *weights)
    slopes = np.cos(x @ weights[taken])
    assert_allclose(of_x, slopes @ weights[taken].T, atol=1e-5)
    assert_allclose(of_weights, [x.T @ slopes * (k == taken) for k in range(60)], atol=1e-5)

    v = random.uniform(0, 0.1, 30).astype(np.float32)
    wanted = taken * np.cos(taken * v) * (np.arange(30) <= taken)
    assert_allclose(dynhlo.grad(switch_of_sizes(60))(index, v)[1], wanted, atol=1e-3)


def appended(x):
    return ops.concat_in_dim([x, ops.constant([1])])


@pytest.mark.parametrize("kind", ["counted", "limited"])
def test_nested_growing_loops_are_built_a_few_times_each(kind):
    builds = []

    def level(k, x):
        builds.append(k)
        if not k:
            return appended(x)
        if kind == "limited":
            return ops.while_loop(
                lambda y: y.size(0) < 10 * k, lambda y: appended(level(k - 1, y)), x
            )
        return ops.while_loop(lambda s: s[0] > 0, lambda s: (s[0] - 1, level(k - 1, s[1])), (2, x))[
            1
        ]

    def size_after(k, size):
        if not k:
            return size + 1
        if kind == "counted":
            return size_after(k - 1, size_after(k - 1, size))
        while size < 10 * k:
            size = size_after(k - 1, size) + 1
        return size

    f = dynhlo.trace(lambda x: level(12, x), "s32[1]")
    assert len(builds) < 20 * 12 and "stand_in" not in f.text()
    assert len(f([0])) == size_after(12, 1)


def test_a_wrong_guess_at_an_inner_loop_is_put_right():
    def doubled_twice(x):
        def step(state):
            return state[0] + 1, ops.concat_in_dim([state[1], state[1]])

        return ops.while_loop(lambda s: s[0] < 2, step, (0, x))[1]

    def outer(x):
        return ops.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, doubled_twice(s[1])), (0, x))

    f = dynhlo.trace(lambda x: outer(x)[1], "s32[1]")
    assert str(f.entry.root.shape) == "s32[<=64]" and f([7]).tolist() == [7] * 64


def test_conditionals_nest_to_the_limit():
    builds, limit = [], sys.getrecursionlimit()

    def level(k, x, n):
        builds.append(k)
        y = x + 1
        return ops.cond(n > k, lambda: x[:1], lambda: level(k - 1, x, n) + y[0]) if k else x

    f = dynhlo.trace(lambda x, n: level(126, x, n), "s32[2]", "s32[]")
    assert len(builds) == 127 and f([1, 5], 0).tolist() == [1 + 2 * 126, 5 + 2 * 126]
    with pytest.raises(dynhlo.LimitError, match="128"):
        dynhlo.trace(lambda x, n: level(10**6, x, n), "s32[2]", "s32[]")
    assert sys.getrecursionlimit() == limit


def test_arrays_that_take_the_same_elements_share_a_bound():
    def collect(x):
        def step(state):
            kept = x > state["i"] % 3
            return {
                "i": state["i"] + 1,
                "values": ops.concat_in_dim([state["values"], x[kept]]),
                "doubles": ops.concat_in_dim([state["doubles"], (2 * x)[kept]]),
            }

        start = {"i": 0, "values": x[:0], "doubles": x[:0]}
        by_size = ops.while_loop(lambda s: s["values"].size(0) < 4, step, start)
        by_sum = ops.while_loop(
            lambda s: s["values"].sum() < 9, step, start, bounds={"values": "s32[<=20]"}
        )
        with pytest.raises(dynhlo.InvalidError, match="keys"):
            ops.while_loop(lambda s: s["i"] < 1, step, start, bounds={"value": "s32[<=20]"})
        return by_size["doubles"], by_sum["doubles"]

    for shape in ("s32[3]", "s32[<=3]"):
        results = dynhlo.trace(collect, shape)([1, 2, 3])
        assert [each.tolist() for each in results] == [[2, 4, 6, 4, 6]] * 2

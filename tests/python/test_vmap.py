"""Mapped functions whose elements differ in their sizes or their paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dynhlo
from dynhlo import ops


def overlaps(box, boxes):
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    shared = np.maximum(sides, 0).prod(1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared / ((box[2:] - box[:2]).prod() + areas - shared)


def suppress(boxes, scores):
    def step(state):
        left, kept = state
        rest = left[1:]
        return rest[overlaps(left[0], rest) < 0.3], ops.concat_in_dim([kept, left[:1]])

    likely = scores > 0.4
    ranked = boxes[likely][np.argsort(-scores[likely])]
    return ops.while_loop(lambda state: state[0].size(0) > 0, step, (ranked, ranked[:0]))[1]


def suppress_with_numpy(boxes, scores):
    kept = np.zeros((0, 4), np.float32)
    for i in np.argsort(-scores):
        if scores[i] > 0.4 and (overlaps(boxes[i], kept) < 0.3).all():
            kept = np.vstack([kept, boxes[i]])
    return kept


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_non_max_suppression_for_each_image(engine):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 4, (5, 30, 2))
    boxes = np.float32(np.concatenate([corners, corners + random.uniform(1, 3, (5, 30, 2))], 2))
    scores = np.float32(random.uniform(0, 1, (5, 30)) * [[1], [0.3], [0.5], [1], [1]])
    one = dynhlo.trace(suppress, "f32[<=100000,4]", "f32[<=100000]")
    mapped = dynhlo.vmap(one, 1000, dynamic=True, ragged=True)
    kept, sizes = mapped.with_options(engine=engine, memory_limit=1 << 23)(boxes, scores)
    wanted = [suppress_with_numpy(*image) for image in zip(boxes, scores, strict=True)]
    assert sizes.tolist() == [list(each.shape) for each in wanted]
    assert kept.shape == (5, sizes[:, 0].max(), 4) and len(set(sizes[:, 0])) > 2
    for padded, each in zip(kept, wanted, strict=True):
        assert_array_equal(padded[: len(each)], each)
        assert not padded[len(each) :].any()


def test_only_the_ragged_part_loops():
    def f(x, w):
        y = x @ w
        return (y * y[y > 0].sum()) @ w

    mapped = dynhlo.vmap(dynhlo.trace(f, "f32[3]", "f32[3,3]"), 4, [0, None])
    assert [op.opcode for op in mapped.entry.instructions if op.opcode in ("dot", "while")] == [
        "dot", "while", "dot",
    ]  # fmt: skip
    assert "= compact" in mapped.plan() and "= sort" not in mapped.plan()
    x, w = np.float32(np.arange(12).reshape(4, 3) - 5), np.float32(np.eye(3))
    assert_array_equal(mapped(x, w), x * np.maximum(x, 0).sum(1, keepdims=True))


def test_maps_of_ragged_work_compose():
    distinct = dynhlo.trace(lambda x: ops.unique(x)[0], "s32[3]")
    twice = dynhlo.vmap(dynhlo.vmap(distinct, 2, ragged=True), 2, ragged=True)
    (values, sizes), _ = twice([[[1, 1, 1], [2, 2, 2]], [[3, 4, 3], [5, 5, 5]]])
    assert values.tolist() == [[[1, 0], [2, 0]], [[3, 4], [5, 0]]]
    assert sizes.tolist() == [[[1], [1]], [[2], [1]]]

    squares = dynhlo.vmap(dynhlo.trace(lambda x: x[x > 0] ** 2, "f32[2]"), 3, ragged=True)
    total = dynhlo.trace(lambda x: ops.call(squares, x)[0].sum(), "f32[3,2]")
    assert dynhlo.grad(total)([[1, -1], [-2, -3], [4, 5]])[1].tolist() == [[2, 0], [0, 0], [8, 10]]


def test_a_ragged_map_can_be_padded():
    mapped = dynhlo.vmap(dynhlo.trace(lambda x: x[x > 0], "s32[3]"), 2, ragged=True)
    values, sizes, _, status = dynhlo.pad(mapped)([[-1, 2, -3], [4, -5, 6]], [2, 3])
    assert (values.tolist(), sizes.tolist(), status) == ([[2, 0, 0], [4, 6, 0]], [[1], [2]], 0)


def test_ragged_work_in_a_branch_runs_only_for_its_elements():
    def f(x, n):
        return ops.cond(n <= 3, lambda: ops.set_dimension_size(x, n, 0).sum(), lambda: -x[0])

    mapped = dynhlo.vmap(dynhlo.trace(f, "s32[3]", "s32[]"), 3, [None, 0])
    assert mapped([1, 2, 4], [2, 9, 3]).tolist() == [3, -1, 7]


def test_an_index_is_checked_only_for_the_elements_that_use_it():
    def f(x, i, j):
        return ops.cond(i < 5, lambda: x[i] + x[j], lambda: -1)

    mapped = dynhlo.vmap(dynhlo.trace(f, "s32[<=4]", "s32[]", "s32[]"), 2, [None, 0, None])
    assert "while(" not in mapped.text()
    assert mapped([10, 20], [1, 7], 0).tolist() == [30, -1]
    assert mapped([], [8, 7], 3).tolist() == [-1, -1]
    for i, j in ((2, 0), (0, 3)):
        with pytest.raises(dynhlo.RunError, match=str(i + j)):
            mapped([10, 20], [i, 7], j)


def descend(x, w):
    return ops.while_loop(lambda v: v.min() > 0, lambda v: ops.sqrt(v) @ w - 2, x).sum()


def walk(x, w):
    def step(state):
        i, total = state
        row = ops.dynamic_slice(x, [i], [1])
        more = ops.cond(total > 1, lambda: ops.log(row * w[0, 0]).sum(), lambda: total * w[1, 1])
        return i + 1, total + more

    return ops.while_loop(lambda s: (s[0] < 2) & (s[1] > 0), step, (0, x[0]))[1]


def never_taken(x, w):
    return ops.cond(x[0] > 1000, lambda: (ops.log(x - 1000) @ ops.sqrt(w - 9)).sum(), x.sum)


@pytest.mark.parametrize("function", [descend, walk, never_taken])
def test_the_gradient_of_a_map_is_the_map_of_the_gradient(function):
    f = dynhlo.trace(function, "f32[2]", "f32[2,2]")
    x, w = np.float32([[1, 2], [100, 90], [-1, 0], [0.2, 0]]), np.float32([[1, 0.1], [0.1, 1]])
    each = [dynhlo.grad(f, trip_bound=9)(row, w) for row in x]
    mapped = dynhlo.vmap(f, 4, [0, None])
    assert mapped.text().count(" while(") <= 1
    values, of_x, of_w = dynhlo.vjp(mapped, trip_bound=9)(x, w, np.ones(4, np.float32))
    assert np.isfinite(of_x).all() and np.isfinite(of_w).all()
    assert_allclose(values, [one[0] for one in each], rtol=1e-5)
    assert_allclose(of_x, [one[1] for one in each], rtol=1e-5)
    assert_allclose(of_w, sum(one[2] for one in each), rtol=1e-5)


def random_update(random, depth):
    """A function of (a, b, i, flags), which changes either array in branches and at places."""
    kind = random.integers(4 if depth else 3)
    k, swaps = int(random.integers(4)), random.random() < 0.2
    first, second, after = (
        (random_update(random, depth - 1) for _ in range(3)) if kind == 3 else [None] * 3
    )

    def update(a, b, i, flags):
        if kind == 1:
            a = ops.dynamic_update_slice(a, ops.dynamic_slice(b, [i], [1]) + 1 + k, [i + k])
        if kind == 2:
            b = b.at[ops.min(i + k, 7)].add(a[k] + 1)
        if kind == 3:
            holds = flags[k] if k else i % 2 == 0
            a, b = ops.cond(holds, first, second, a, b, i, flags)
            a, b = after(a, b, i, flags)
        return (b, a) if swaps else (a, b)

    return update


@pytest.mark.parametrize("seed", range(25))
def test_updates_under_mapped_predicates(seed):
    random = np.random.default_rng(seed)
    updates = [random_update(random, 2) for _ in range(3)]

    def f(a, b, flags, n):
        def step(state):
            i, a, b = state
            for update in updates:
                a, b = update(a, b, i, flags)
            return i + 1, a, b

        return ops.while_loop(lambda s: s[0] < (n if seed % 2 else 3), step, (0, a, b))[1:]

    one = dynhlo.trace(f, "f32[8]", "f32[8]", "pred[4]", "s32[]")
    arguments = (*np.float32(random.integers(9, size=(2, 6, 8))), random.random((6, 4)) < 0.5)
    arguments += (np.int32(random.integers(4, size=6)),)
    wanted = [one(*row) for row in zip(*arguments, strict=True)]
    assert_array_equal(np.stack(dynhlo.vmap(one, 6)(*arguments), 1), wanted)

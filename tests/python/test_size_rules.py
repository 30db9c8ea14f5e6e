"""Single cases of the rules for built programs, C1 to C11 in docs/dynamic-shapes.md."""

import numpy as np
import pytest

import dynhlo
from dynhlo import ops

VECTOR, MATRIX = "f32[<=8]", "f32[<=4,<=4]"


def counting(*sizes):
    return np.arange(1, np.prod(sizes) + 1, dtype=np.float32).reshape(sizes)


def run(function, shapes, sizes, engine):
    module = dynhlo.trace(function, *shapes).with_options(engine=engine)
    return module(*(counting(*each) for each in sizes))


@pytest.fixture(params=["fast", "reference"])
def engine(request):
    return request.param


def inlined_sum(x, y):
    return ops.inline(dynhlo.trace(ops.add, VECTOR, VECTOR), x, y)


def scan_with_static_body(rows, carry):
    body = dynhlo.trace(lambda row, total: total + row, "f32[4]", "f32[4]")
    return ops.scan(body, rows, carry)


def inlined_scan(x, y):
    def products(x, y):
        return ops.scan(lambda a, b, total: total + a * b, [x, y], np.float32(0))

    return ops.inline(dynhlo.trace(products, "f32[8]", "f32[8]"), x, y)


REFUSED = {
    "a new axis": (lambda x, y: x[:, None] @ y, [VECTOR, VECTOR], [(2,), (0,)]),
    "a new axis beside <=1": (lambda x, y: x[:, None] @ y, ["f32[<=1]", VECTOR], [(1,), (0,)]),
    "a kept axis": (lambda x, y: x.sum(keepdims=True) @ y, [VECTOR, VECTOR], [(2,), (0,)]),
    "zeros like data": (lambda x, y: ops.zeros_like(x) + y, ["f32[4]", VECTOR], [(4,), (3,)]),
    "an empty reshape": (lambda x, y: x.reshape(-1, 3) + y, ["f32[<=2]", VECTOR], [(0,), (2,)]),
    "inlined data": (inlined_sum, ["f32[8]", VECTOR], [(8,), (3,)]),
    "negative padding": (lambda x: ops.pad(x, 0, [-3], [0]), [VECTOR], [(2,)]),
    "half of an f64": (lambda x: ops.bitcast_convert_type(x, "f64"), ["f32[<=2]"], [(1,)]),
    "a short row": (scan_with_static_body, [MATRIX, "f32[4]"], [(2, 3), (4,)]),
    "an inlined scan": (inlined_scan, [VECTOR, VECTOR], [(2,), (3,)]),
    "batches": (lambda x, y: x @ y, ["f32[<=4,2,2]"] * 2, [(2, 2, 2), (3, 2, 2)]),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_run_fails_where_the_static_program_would(case, engine):
    with pytest.raises(dynhlo.RunError):
        run(*REFUSED[case], engine)


@pytest.mark.parametrize(
    ("shapes", "sizes"),
    [
        (["f32[<=4,2,3]", "f32[<=3,3,2]"], [(1, 2, 3), (3, 3, 2)]),
        (["f32[<=4,2,3]", "f32[1,3,2]"], [(0, 2, 3), (1, 3, 2)]),
        (["f32[5,2,3]", "f32[<=2,3,2]"], [(5, 2, 3), (1, 3, 2)]),
        (["f32[<=4,1,2,3]", "f32[2,3,2]"], [(3, 1, 2, 3), (2, 3, 2)]),
    ],
)
def test_matmul_broadcasts_its_batches(shapes, sizes, engine):
    product = run(lambda x, y: x @ y, shapes, sizes, engine)
    np.testing.assert_array_equal(product, counting(*sizes[0]) @ counting(*sizes[1]), strict=True)


@pytest.mark.parametrize("carry_bound", [3, 4, 6])
@pytest.mark.parametrize("length", [0, 2])
def test_a_scan_does_not_show_its_bounds(length, carry_bound, engine):
    def running_sums(rows, start):
        sums, doubles, last = ops.scan(lambda row, s: (s + row, row * 2, s + row), rows, start)
        return sums + doubles - rows, last

    rows, start = counting(length, 3), counting(3)
    result, last = run(running_sums, [MATRIX, f"f32[<={carry_bound}]"], [rows.shape, (3,)], engine)
    np.testing.assert_array_equal(result, rows.cumsum(0) + start + rows, strict=True)
    np.testing.assert_array_equal(last, rows.sum(0) + start, strict=True)


def stablehlo(parameters, result, op):
    named = ", ".join(f"%{'abc'[i]}: tensor<{each}>" for i, each in enumerate(parameters))
    types = ", ".join(f"tensor<{each}>" for each in parameters)
    text = f"""func.func @main({named}) -> tensor<{result}> {{
      %r = {op} : ({types}) -> tensor<{result}>
      return %r : tensor<{result}>
    }}"""
    return dynhlo.load(text, bound=8)


def test_a_dynamic_gather_must_fit():
    numbers = "offset_dims = [0], start_index_map = [0], index_vector_dim = 0"
    attribute = f"dimension_numbers = #stablehlo.gather<{numbers}>"
    op = f'"stablehlo.dynamic_gather"(%a, %b, %c) {{{attribute}}}'
    gather = stablehlo(["?xf32", "1xi32", "1xi32"], "?xf32", op)
    assert gather(counting(3), [1], [2]).tolist() == [2, 3]
    with pytest.raises(dynhlo.RunError, match="size 3 does not fit in the size 2"):
        gather(counting(2), [0], [3])


def test_a_size_must_be_the_one_that_its_type_declares():
    reshape = stablehlo(["?xf32", "2xi32"], "?x2xf32", "stablehlo.dynamic_reshape %a, %b")
    assert reshape(counting(4), [2, 2]).tolist() == [[1, 2], [3, 4]]
    with pytest.raises(dynhlo.RunError, match="a size is 1, but its type declares 2"):
        reshape(counting(4), [2, 1])

import numpy as np
import pytest

import dynhlo
from dynhlo import conformance, ops


def long_program():
    def body(x, y):
        z = ops.tanh(x * y + 1) - x
        return (z[z > -9] * 3).sum() + ops.floor(y).sum()

    return dynhlo.trace(body, "f32[<=6]", "f32[<=6]")


def opcodes(module):
    return [op.opcode for c in module.computations for op in c.instructions]


def wrong_floor(module, *arguments):
    return dynhlo.load(module.text().replace(" floor(", " ceil("))(*arguments)


@pytest.mark.parametrize("padded", [False, True])
def test_generated_cases_repeat_and_pass(padded):
    for number in range(20):
        module, arguments, result = conformance.generate(
            5, number, dynamic_entry=True, padded=padded
        )
        assert conformance.mismatch(module(*arguments), result) is None
        assert any(op.shape.dynamic for op in module.entry.instructions) != padded
    assert (
        conformance.generate(5, 19, dynamic_entry=True, padded=padded).module.text()
        == module.text()
    )
    with pytest.raises(dynhlo.InvalidError, match="from 1 to 64"):
        conformance.generate(0, steps=65)


def test_mismatch():
    want = np.float32([1, 2, np.nan])
    assert conformance.mismatch([1, 2.000001, np.nan], want) is None
    assert "at [1] got 2.5, want 2" in conformance.mismatch([1, 2.5, np.nan], want)
    assert conformance.mismatch([1, 2.5, np.nan], want, atol=0.5) is None
    assert conformance.mismatch([1, 2.000001, np.nan], want, rtol=0, atol=0)
    assert conformance.mismatch((want[:2],), (want,)) == "element 0: got f32[2], want f32[3]"
    with pytest.raises(dynhlo.InvalidError, match="rtol"):
        conformance.mismatch(want, want, rtol=-1)


def test_diff_names_the_instruction():
    module, given = long_program(), ([1, 2, 3], [0.5, 1.5, 2.5])
    assert conformance.diff(module, *given) is None
    assert conformance.diff(module, *given, backend=lambda m, *x: m(*x)) is None
    assert " = floor(" in conformance.diff(module, *given, backend=wrong_floor).splitlines()[1]

    def without_tanh(part, *arguments):
        if "tanh" in opcodes(part):
            raise NotImplementedError("no tanh")
        return part(*arguments)

    first, second, *_ = conformance.diff(module, *given, backend=without_tanh).splitlines()
    assert "no tanh" in first and " = tanh(" in second


def test_an_interrupt_ends_the_search():
    def interrupted(*_):
        raise KeyboardInterrupt

    for search in (
        lambda: conformance.diff(long_program(), [1], [1], backend=interrupted),
        lambda: conformance.shrink(long_program(), interrupted),
    ):
        with pytest.raises(KeyboardInterrupt):
            search()


def test_shrink():
    def fails(module, *arguments):
        return conformance.mismatch(wrong_floor(module, *arguments), module(*arguments))

    module, arguments, result = conformance.shrink(long_program(), fails, [1, 2], [0.5, 1.5])
    assert opcodes(module) == ["parameter", "floor"]
    np.testing.assert_array_equal(result, np.floor(arguments[0]))
    bare = conformance.shrink(long_program(), lambda m: "tanh" in opcodes(m))
    assert opcodes(bare.module) == ["parameter", "tanh"] and bare.arguments == ()
    with pytest.raises(dynhlo.InvalidError, match="must fail"):
        conformance.shrink(long_program(), lambda m: False)


def test_dot():
    module = long_program()
    floor = next(op.name for op in module.entry.instructions if op.opcode == "floor")
    assert "<b>tanh</b>" in module.dot()
    assert module.dot(floor, 0).count("<b>") == 2  # The op, and its computation.
    with pytest.raises(dynhlo.InvalidError, match="no instruction"):
        module.dot("absent")

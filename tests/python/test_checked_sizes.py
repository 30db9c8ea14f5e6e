"""Random programs give what numpy gives, and fail where it raises, whatever their bounds.

A longer run: `python test_checked_sizes.py FIRST_SEED COUNT`.
"""

import random
import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import dynhlo
from dynhlo import ops

# Of the dynamic dimensions, in the order that they have here.
PARAMETERS = {"x": "{}", "y": "{}", "a": "{},{}", "b": "{},3"}
BOUNDS = [(4, 4, 4, 4, 4), (3, 6, 5, 3, 4), (5, 2, 1, 4, 2), (1, 3, 3, 1, 7), (3, 1100, 4, 2, 3)]

# p, q and r are earlier values, d is a dimension of p, and i and j are small integers.
STEPS = """
    p + q; p - q; p * q; f.maximum(p, q); -p; p * 2; f.clip(p, q, r); p % 3
    f.where(p > 0, q, r); f.where(p > q, p, 0.5); (p < q).astype("float64")
    p + data(1); p * data(3); data(2, 1) - p; p + data(3, 3); f.where(data(3) > 0, p, q)
    p[i:]; p[:i]; p[i:j]; p[::2]; p[::-1]; p[j:i:-2]; p[..., :i]; p[..., i:]; p[:1]
    p[i]; p[..., i]; p[None]; p[..., None]; p[[0, i]]
    p[:f.size(q, 0)]; p[f.size(q, 0) - 1]; p[f.arange(f.size(q, 0))]
    p[p > 0]; f.mask(p, q > 0, 0); f.mask(p, q > 0, d); p[data(3) > 0]; f.mask(data(3), p > 0, 0)
    p.reshape(-1); p.reshape(-1, 2); p.reshape(3, -1); p.reshape(3); p.reshape(-1, 1); p.T
    p.reshape(f.size(q, 0) + 1, -1); p.reshape(f.shape(q)); f.broadcast_to(p, f.shape(q))
    f.concatenate([p, q], d); f.concatenate([p, q, r], d); f.concatenate([p, data(2, 3)], d)
    f.concatenate([p[None], q[None]], 0); f.pad(p, 1); f.tile(p, 2)
    p @ q; p @ q.T; p @ data(3); data(2, 3) @ p; p[None] @ q; p[..., None] @ q
    p[:, None] @ q[..., None]
    p.sum(); p.sum(d); p.sum(d, keepdims=True); f.max(p, d); p - p.sum(d, keepdims=True)
    f.cumsum(p, d); f.sort(p, d); f.sort_by(p, q); f.zeros_like(p)
    f.cond(p.sum() > 0, lambda: q + r, lambda: q * r[:1]); f.thrice(lambda v: v - q, p + q * 0)
    f.call(lambda u, v: u * v, p, q)
"""
STEPS = [step.strip() for line in STEPS.strip().splitlines() for step in line.split(";")]


def sort_by(keys, values):
    return np.take_along_axis(np.stack([keys, values])[1], np.argsort(keys, kind="stable"), -1)


def mask(x, kept, d):
    """numpy lets an empty mask pass whatever the size that it covers."""
    if kept.shape != x.shape[d : d + kept.ndim]:
        raise IndexError
    return x[(slice(None),) * d + (kept,)]


NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in "maximum where size shape arange broadcast_to".split()},
    **{name: getattr(np, name) for name in "concatenate pad cumsum sort zeros_like".split()},
    clip=lambda x, low, high: np.minimum(np.maximum(x, low), high),
    tile=lambda x, times: np.tile(x, [times] * x.ndim),
    max=lambda x, d: np.max(x, d, initial=-9),
    sort_by=sort_by,
    mask=mask,
    cond=lambda holds, on_true, on_false: on_true() if holds else on_false(),
    thrice=lambda step, x: step(step(step(x))),
    call=lambda function, *operands: function(*operands),
)
DYNHLO = SimpleNamespace(
    **{
        name: getattr(ops, name) for name in "broadcast_to cumsum sort zeros_like cond call".split()
    },
    maximum=ops.max,
    where=ops.select,
    size=ops.get_dimension_size,
    shape=lambda x: [x.size(d) for d in range(x.ndim)],
    arange=ops.range,
    concatenate=ops.concat_in_dim,
    pad=lambda x, width: ops.pad(x, 0, [width] * x.ndim, [width] * x.ndim),
    clip=lambda x, low, high: ops.clamp(low, x, high),
    tile=lambda x, times: ops.tile(x, [times] * x.ndim),
    max=lambda x, d: ops.max(x.max(d), -9),
    sort_by=lambda keys, values: ops.sort([keys, values])[1],
    mask=lambda x, kept, d: x[(slice(None),) * d + (kept,)],
    thrice=lambda step, x: ops.while_loop(
        lambda state: state[0] < 3, lambda state: (state[0] + 1, step(state[1])), (0, x)
    )[1],
)


def data(*sizes):
    return np.arange(np.prod(sizes), dtype=np.float64).reshape(sizes) * 2 - 1


def evaluate(program, arguments, functions):
    """Every value, by name. The last is the result."""
    constant = data if functions is NUMPY else lambda *sizes: ops.constant(data(*sizes))
    scope = {"f": functions, "data": constant, **dict(zip(PARAMETERS, arguments, strict=True))}
    for name, expression in program:
        scope[name] = eval(expression, scope)
    return {name: scope[name] for name in [*PARAMETERS, *dict(program)]}


def expected(program, arguments):
    """numpy's result, or None if it raises."""
    try:
        return np.asarray(evaluate(program, arguments, NUMPY)[program[-1][0]])
    except (ValueError, IndexError):
        return None


def arguments_of(sizes, rng):
    x, y, rows, columns, b = sizes
    return [rng.integers(-3, 5, n).astype(np.float64) for n in (x, y, (rows, columns), (b, 3))]


def random_step(values, rng):
    names = list(values)
    p = names[-1] if len(names) > len(PARAMETERS) and rng.random() < 0.7 else rng.choice(names)
    words = {"p": p, "q": rng.choice(names), "r": rng.choice(names)}
    words.update(d=rng.randrange(values[p].ndim or 1), i=rng.randint(-3, 2), j=rng.randint(-2, 4))
    return re.sub(r"\b[pqrdij]\b", lambda word: str(words[word[0]]), rng.choice(STEPS))


def random_program(rng):
    """One that numpy runs at some sizes, on arrays of one to three dimensions."""
    arguments = arguments_of([rng.choice([1, 2, 3, 3])] * 5, np.random.default_rng(0))
    program, length = [], rng.randint(2, 5)
    while len(program) < length:
        values = {k: v for k, v in evaluate(program, arguments, NUMPY).items() if v.ndim}
        longer = [*program, (f"v{len(program)}", random_step(values, rng))]
        result = expected(longer, arguments)
        if result is not None and result.ndim <= 3:
            program = longer
    return program


def traced(program, bounds, finish=lambda result: result):
    marks = iter(f"<={bound}" for bound in bounds)
    shapes = [re.sub("{}", lambda _: next(marks), f"f64[{dims}]") for dims in PARAMETERS.values()]
    result = program[-1][0]
    return dynhlo.trace(lambda *given: finish(evaluate(program, given, DYNHLO)[result]), *shapes)


def sizes_within(bounds, rng):
    least = min(bounds)
    edges = [(0, 1, bound - 1, bound) for bound in bounds]
    equal = [[min(n, bound) for bound in bounds] for n in {0, 1, 2, 3, least - 1, least}]
    at_edges = [[edge[k] for edge in edges] for k in (2, 3)]
    unequal = [[rng.choice(edge) for edge in edges] for _ in range(4)]
    for d, edge in enumerate(edges):
        unequal.append(list(rng.choice(equal)))
        unequal[-1][d] = rng.choice(edge)
    return equal + at_edges + unequal


def padded(module):
    """Runs the padded module on poisoned arguments, and cuts its results to size."""
    static = dynhlo.pad(module)
    shapes = [parameter.shape for parameter in module.entry.parameters]

    def run(given):
        arrays = [np.full(s.dims, np.nan if s.dtype.kind in "fc" else 99, s.dtype) for s in shapes]
        for array, x in zip(arrays, given, strict=True):
            array[tuple(map(slice, x.shape))] = x
        *results, sizes, status = static(*arrays, np.int32([n for x in given for n in x.shape]))
        if status:
            raise dynhlo.RunError(dynhlo.status_message(static, int(status)))
        ends = np.cumsum([result.ndim for result in results])
        cut = [
            r[tuple(map(slice, sizes[e - r.ndim : e]))] for r, e in zip(results, ends, strict=True)
        ]
        assert [np.count_nonzero(r) for r in results] == [np.count_nonzero(r) for r in cut]
        return cut

    return run


def forms_of(program, bounds, rng):
    """By name: how to run one form of the program, and what that makes of numpy's result."""
    module = traced(program, bounds)
    total = traced(program, bounds, lambda result: result.sum())

    def plain(f):
        return lambda given: f(*given), lambda value: value

    axes = [0, *(rng.choice([0, 1, None]) for _ in range(3))]
    vmap = dynhlo.vmap(module, 3, axes, dynamic=True)

    def run_twice(given):
        pairs = zip(given, axes, strict=True)
        return vmap(*(x if d is None else np.stack([x, x], d) for x, d in pairs))

    grad, jvp = dynhlo.grad(total), dynhlo.jvp(module)
    padded_module, padded_grad = padded(module), padded(grad)

    def run_padded_grad(given):
        value, *gradients = padded_grad(given)
        for got, want in zip(gradients, grad(*given)[1:], strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-12, atol=1e-12, strict=True)
        return value

    return {
        "padded": (lambda given: padded_module(given)[0], lambda value: value),
        "padded grad": (run_padded_grad, np.sum),
        "fast": plain(module),
        "reference": plain(module.with_options(engine="reference")),
        "text": plain(dynhlo.load(module.text())),
        "proto": plain(dynhlo.load(module.proto(), engine="reference")),
        "grad": (lambda given: grad(*given)[0], np.sum),
        "jvp": (lambda given: jvp(*given, *given)[0], lambda value: value),
        "vmap": (run_twice, lambda value: np.stack([value, value])),
    }


def check_program(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    program = random_program(rng)
    for bounds in [BOUNDS[0], *rng.sample(BOUNDS[1:], 2)]:
        cases = [arguments_of(sizes, numbers) for sizes in sizes_within(bounds, rng)]
        results = [expected(program, arguments) for arguments in cases]
        where = f"seed {seed}: {program} under the bounds {bounds}"
        try:
            traced(program, bounds)
        except (dynhlo.InvalidError, IndexError) as error:
            assert all(result is None for result in results), f"{where} is refused: {error}"
            continue
        for form, (run, view) in forms_of(program, bounds, rng).items():
            for arguments, result in zip(cases, results, strict=True):
                case = f"{where}, as {form}, at {[x.shape for x in arguments]}"
                try:
                    got = run(arguments)
                except dynhlo.RunError as error:
                    assert result is None, f"{case} fails: {error}"
                    continue
                assert result is not None, f"{case} runs, but numpy raises"
                np.testing.assert_array_equal(got, view(result), case, strict=True)


@pytest.mark.parametrize("seed", range(100))
def test_a_random_program_acts_as_numpy(seed):
    check_program(seed)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        try:
            check_program(seed)
        except (AssertionError, dynhlo.Error) as error:
            print(seed, str(error).strip()[:600], flush=True)

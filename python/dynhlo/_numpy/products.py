"""Products that contract or pair dimensions."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import ops
from .._errors import InvalidError, UnsupportedError
from .._op import Op
from . import basics, reductions, shapes, ufuncs
from .basics import array, flat, implements


def _promoted(*values: Any) -> list[Op]:
    return basics.promoted(*map(array, values))


@implements("dot")
def dot(a: Any, b: Any) -> Op:
    x, y = _promoted(a, b)
    return ops.dot_general(x, y, ([-1], [max(y.ndim - 2, 0)])) if x.ndim and y.ndim else x * y


@implements("inner")
def inner(a: Any, b: Any) -> Op:
    x, y = _promoted(a, b)
    return ops.dot_general(x, y, ([-1], [-1])) if x.ndim and y.ndim else x * y


@implements("vdot")
def vdot(a: Any, b: Any) -> Op:
    x, y = _promoted(a, b)
    return ops.dot(ops.conj(flat(x)), flat(y))


def ufunc_outer(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    x, y = array(a), array(b)
    return ufuncs.apply(ufunc, basics.with_new_axes(x, range(x.ndim, x.ndim + y.ndim)), y)


@implements("outer")
def outer(a: Any, b: Any) -> Any:
    return ufunc_outer(np.multiply, flat(array(a)), flat(array(b)))


@implements("tensordot")
def tensordot(a: Any, b: Any, axes: Any = 2) -> Op:
    left, right = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    x, y = _promoted(a, b)
    return ops.dot_general(x, y, (basics.places_in(x.ndim, left), basics.places_in(y.ndim, right)))


Label = str | int  # The dimensions of an ellipsis are numbered from its end.


class _Term(NamedTuple):
    x: Op
    labels: list[Label]


def _labels(text: str, spare: int) -> list[Label]:
    before, dots, after = text.partition("...")
    return [*before, *(range(-spare, 0) if dots else ()), *after]


def _parse(subscripts: str, arrays: Sequence[Op]) -> tuple[list[_Term], list[Label]]:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    texts = inputs.split(",")
    is_wellformed = all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", t) for t in (*texts, output))
    if not is_wellformed or len(texts) != len(arrays):
        raise InvalidError(f"{subscripts!r} are not subscripts for {len(arrays)} operands")
    terms = [
        _Term(x, _labels(t, x.ndim - len(t.replace("...", ""))))
        for x, t in zip(arrays, texts, strict=True)
    ]
    for (x, labels), text in zip(terms, texts, strict=True):
        if len(labels) != x.ndim:
            raise InvalidError(f"the subscripts {text!r} do not fit {x.shape}")
    uses = Counter(label for term in terms for label in term.labels)
    spare = sum(isinstance(label, int) for label in uses)
    if not arrow:
        output = "..." + "".join(sorted(k for k in uses if isinstance(k, str) and uses[k] == 1))
    wanted = _labels(output, spare)
    if len(set(wanted) & set(uses)) < len(wanted) or (spare and "..." not in output):
        raise InvalidError(f"the output of {subscripts!r} does not fit its inputs")
    return terms, wanted


def _without_repeats(term: _Term) -> _Term:
    x, labels = term
    for i, j in itertools.combinations(range(x.ndim), 2):
        if labels[i] == labels[j]:
            message = f"einsum: the subscript {labels[i]} has sizes {{0}} and {{1}}"
            x = basics.with_size_checked(x, j, x.size(i), x.size(i), message)
            others = [label for d, label in enumerate(labels) if d not in (i, j)]
            return _without_repeats(_Term(shapes.diagonal(x, 0, i, j), [*others, labels[i]]))
    return term


def _summed(term: _Term, needed: set[Label]) -> _Term:
    dropped = [d for d, label in enumerate(term.labels) if label not in needed]
    x = reductions.reduce(term.x, "add", dropped) if dropped else term.x
    return _Term(x, [label for label in term.labels if label in needed])


def _contracted(left: _Term, right: _Term, needed: set[Label]) -> _Term:
    x, x_labels = _summed(left, needed | set(right.labels))
    y, y_labels = _summed(right, needed | set(left.labels))
    shared = [label for label in x_labels if label in y_labels]
    for i, j in ((x_labels.index(label), y_labels.index(label)) for label in shared):
        x, y = basics.repeated_if_one(x, i, y, j), basics.repeated_if_one(y, j, x, i)

    def places(labels: list[Label]) -> tuple[list[int], list[int]]:
        return [x_labels.index(k) for k in labels], [y_labels.index(k) for k in labels]

    batch, summed = [k for k in shared if k in needed], [k for k in shared if k not in needed]
    free = [label for label in x_labels + y_labels if label not in shared]
    return _Term(ops.dot_general(x, y, places(summed), places(batch)), batch + free)


@implements("einsum")
def einsum(subscripts: Any, *operands: Any, dtype: Any = None, optimize: Any = False) -> Op:
    if not isinstance(subscripts, str):
        raise UnsupportedError("numpy.einsum takes its subscripts as one string, on ops")
    terms, wanted = _parse(subscripts, _promoted(*(array(x, dtype) for x in operands)))
    terms = list(map(_without_repeats, terms))
    bounds = {k: n for x, labels in terms for k, n in zip(labels, x.shape.dims, strict=True)}

    def needed_after(pair: tuple[int, int]) -> set[Label]:
        return set(wanted).union(*(t.labels for i, t in enumerate(terms) if i not in pair))

    def result_size(pair: tuple[int, int]) -> int:
        held = {label for i in pair for label in terms[i].labels}
        return math.prod(bounds[label] for label in held & needed_after(pair))

    while len(terms) > 1:
        i, j = min(itertools.combinations(range(len(terms)), 2), key=result_size)
        terms[i] = _contracted(terms[i], terms[j], needed_after((i, j)))
        del terms[j]
    x, labels = _summed(terms[0], set(wanted))
    return ops.transpose(x, [labels.index(label) for label in wanted])

"""The examples that are written with numpy, held against plain loops."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")


def test_non_max_suppression(capsys):
    module = run_example("non_max_suppression")["module"]
    assert re.findall(r"boxes (\[.*\])", capsys.readouterr().out) == ["[1 2]", "[1 2 4]", "[]"]
    random = np.random.default_rng(0)
    for count in 0, 1, 60:
        corners = random.integers(0, 12, (count, 2))
        boxes = np.hstack([corners, corners + random.integers(1, 9, (count, 2))])
        cells = [{(i, j) for i in range(a, c) for j in range(b, d)} for a, b, c, d in boxes]
        scores, kept = random.permutation(count).astype("f4"), []
        for i in sorted(range(count), key=lambda i: -scores[i]):
            if all(4 * len(cells[i] & cells[k]) <= len(cells[i] | cells[k]) for k in kept):
                kept.append(i)
        assert module(boxes.astype("f4"), scores, 0, 0.25).tolist() == kept


def test_mixture_of_experts(capsys):
    example = run_example("mixture_of_experts")
    losses = [float(text) for text in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    assert losses[-1] < losses[0] / 4
    router, up, down = example["weights"]
    for count in 0, 1, 50:
        x = np.random.default_rng(count).normal(size=(count, len(router))).astype("f4")
        want = np.zeros_like(x)
        for row, token in zip(want, x, strict=True):
            scores = np.exp(token @ router)
            chosen = np.argsort(scores)[-2:]
            for k in chosen:
                row += scores[k] / scores[chosen].sum() * np.maximum(token @ up[k], 0) @ down[k]
        assert example["module"](router, up, down, x) == pytest.approx(want, abs=1e-4)

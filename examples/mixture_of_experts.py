"""A mixture of experts in which each expert computes just the tokens that are routed to it.

With static shapes an expert needs a capacity: tokens past it are dropped, and room below it is
wasted. Here an expert's batch has its actual size, even 0. The layer is trained by its gradient.
"""

from typing import Any

import numpy as np

import dynhlo

EXPERTS, CHOSEN, WIDTH, HIDDEN = 8, 2, 16, 32
TOKENS = f"f32[<=4096,{WIDTH}]"


def layer(router: Any, up: Any, down: Any, x: Any) -> Any:
    logits = x @ router
    choices = np.argsort(-logits, axis=1)[:, :CHOSEN]
    best = np.take_along_axis(logits, choices, axis=1)
    gates = np.exp(best - best[:, :1])
    gates = gates / gates.sum(axis=1, keepdims=True)

    y = np.zeros_like(x)
    for expert in range(EXPERTS):
        token, rank = np.nonzero(choices == expert)
        hidden = np.maximum(x[token] @ up[expert], 0)
        y = y.at[token].add(gates[token, rank, None] * (hidden @ down[expert]))
    return y


def loss(router: Any, up: Any, down: Any, x: Any, target: Any) -> Any:
    return np.mean((layer(router, up, down, x) - target) ** 2)


random = np.random.default_rng(0)
shapes = (WIDTH, EXPERTS), (EXPERTS, WIDTH, HIDDEN), (EXPERTS, HIDDEN, WIDTH)
weights = [random.normal(0, shape[-2] ** -0.5, shape).astype("f4") for shape in shapes]
module = dynhlo.trace(layer, *weights, TOKENS)

if __name__ == "__main__":
    gradient = dynhlo.grad(dynhlo.trace(loss, *weights, TOKENS, TOKENS), ["router", "up", "down"])
    for step in range(301):
        x = random.normal(size=(random.integers(100, 300), WIDTH)).astype("f4")
        value, *slopes = gradient(*weights, x, np.abs(x))
        weights = [w - 2 * slope for w, slope in zip(weights, slopes, strict=True)]
        if step % 100 == 0:
            print(f"step {step}: {len(x)} tokens, loss {value:.3f}")

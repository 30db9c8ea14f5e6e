"""Times a token of examples/smollm beside the speed of memory, and checks its tokens against JAX's.

Needs jax and huggingface_hub. Run it on an idle machine: python bench/generation.py
"""

import argparse
import runpy
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download

import dynhlo

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples/smollm/export.py"))
SHORT, LONG, ROUNDS = 16, 2000, 25
# A user's turn, "Tell me a story.", and the start of the answer.
PROMPT = np.array([1, 4093, 198, 31530, 549, 253, 1977, 30, 2, 198, 1, 520, 9531, 198], np.int32)


def cache_of(length: int) -> Any:
    shape = length, EXAMPLE["KEY_HEADS"], EXAMPLE["HEAD_SIZE"]
    return [(np.random.default_rng(0).standard_normal(shape, np.float32),) * 2] * EXAMPLE["LAYERS"]


def generator(step: Any, weights: Any, tokens: Any, cache: Any) -> Callable[[], int]:
    def next_token() -> int:
        nonlocal tokens, cache
        tokens, cache = step(tokens, cache, weights)
        return int(tokens[0])

    return next_token


def seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", type=int, default=8, help="tokens to compare; JAX compiles each")
    count = parser.parse_args().check
    published = dynhlo.load_arrays(hf_hub_download(EXAMPLE["MODEL"], "model.safetensors"))
    theirs = generator(jax.jit(EXAMPLE["step"]), jax.device_put(published), PROMPT, cache_of(0))
    wanted = [theirs() for _ in range(count)]

    # A product with a vector reads memory faster than a sum does, and as fast as BLAS.
    matrix, vector = dynhlo.put(np.ones((1 << 16, 2048), np.float32)), np.ones(2048, np.float32)
    read = dynhlo.trace(lambda x: x @ vector, "f32[65536,2048]")
    runs: dict[object, Callable[[], object]] = {"memory": lambda: read(matrix)}
    sizes = {}
    for name, dtype in ("f32", np.float32), ("bf16", jnp.bfloat16):
        weights = dynhlo.put({key: array.astype(dtype) for key, array in published.items()})
        step, sizes[name] = EXAMPLE["exported"](weights), sum(w.nbytes for w in weights.values())
        ours = generator(step, weights, PROMPT, dynhlo.put(cache_of(0)))
        if (got := [ours() for _ in range(count)]) != wanted:
            raise SystemExit(f"in {name}, the tokens are {got}, but JAX's are {wanted}")
        for length in SHORT, LONG:
            runs[name, length] = generator(step, weights, PROMPT[:1], dynhlo.put(cache_of(length)))

    rounds = [[seconds(run) for run in runs.values()] for _ in range(ROUNDS)]
    took = dict(zip(runs, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    bandwidth = matrix.nbytes / took["memory"]
    reading = sum(x.nbytes for x in jax.tree.leaves(cache_of(LONG - SHORT))) / bandwidth
    print(f"{count} tokens equal JAX's. Memory is read at {bandwidth / 1e9:.1f} GB/s.\n")
    print(f"| Weights | Tokens a second | Weights read | At {LONG} positions | Extra / reading |")
    print("|---|---|---|---|---|")
    for name, size in sizes.items():
        short, long = took[name, SHORT], took[name, LONG]
        print(
            f"| {name} | {1 / short:.0f} | {size / short / 1e9:.1f} GB/s | {1 / long:.0f} "
            f"| {(long - short) / reading:.2f} |"
        )


if __name__ == "__main__":
    main()

"""Exports distilgpt2 once, for any sequence length, with cases to check it by.

    pip install jax huggingface_hub safetensors
    python export.py FOLDER

Writes gpt2.mlir, weights.safetensors, and length_N.npz with tokens and JAX's logits for them.
"""

import argparse
import statistics
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download
from jax import export
from safetensors.numpy import load_file, save_file

LAYERS, HEADS, CONTEXT, VOCABULARY = 6, 12, 1024, 50257
Weights = dict[str, jax.Array]


def normalize(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    centred = x - x.mean(-1, keepdims=True)
    scaled = centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)
    return scaled * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def dense(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attend(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    length, width = x.shape
    q, k, v = (
        part.reshape(length, HEADS, width // HEADS)
        for part in jnp.split(dense(weights, f"{name}.c_attn", x), 3, axis=-1)
    )
    scores = jnp.einsum("qhd,khd->hqk", q, k) * (width // HEADS) ** -0.5
    scores = jnp.where(jnp.tri(length, dtype=bool), scores, -jnp.inf)
    mixed = jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v)
    return dense(weights, f"{name}.c_proj", mixed.reshape(length, width))


def gpt2(weights: Weights, tokens: jax.Array) -> jax.Array:
    """The logits of the next token at each position."""
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][: tokens.shape[0]]
    for layer in (f"h.{number}" for number in range(LAYERS)):
        x += attend(weights, f"{layer}.attn", normalize(weights, f"{layer}.ln_1", x))
        hidden = dense(weights, f"{layer}.mlp.c_fc", normalize(weights, f"{layer}.ln_2", x))
        x += dense(weights, f"{layer}.mlp.c_proj", jax.nn.gelu(hidden))
    return normalize(weights, "ln_f", x) @ weights["wte.weight"].T


def median_milliseconds(weights: Weights, tokens: jax.Array) -> float:
    times = []
    for _ in range(7):
        start = time.perf_counter()
        jax.jit(gpt2)(weights, tokens).block_until_ready()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description="Exports distilgpt2 as StableHLO.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    published = load_file(hf_hub_download("distilbert/distilgpt2", "model.safetensors"))
    arrays = {
        name.removeprefix("transformer."): array
        for name, array in published.items()
        if not name.endswith(".attn.bias")  # A causal mask, which `attend` computes.
    }
    # The published file's arrays start at an odd offset; saved again, they can be mapped.
    save_file(arrays, folder / "weights.safetensors")
    weights = {name: jnp.asarray(array) for name, array in arrays.items()}

    shape = export.symbolic_shape("t", constraints=[f"t <= {CONTEXT}"])
    exported = export.export(jax.jit(gpt2))(weights, jax.ShapeDtypeStruct(shape, jnp.int32))
    (folder / "gpt2.mlir").write_text(exported.mlir_module(), encoding="utf-8")

    for length in (5, 64, 200):
        tokens = jnp.asarray(np.random.default_rng(length).integers(0, VOCABULARY, length))
        logits = jax.jit(gpt2)(weights, tokens)
        np.savez(folder / f"length_{length}.npz", tokens=tokens, logits=logits)
        print(f"{length:4} tokens: {median_milliseconds(weights, tokens):6.1f} ms in XLA")


if __name__ == "__main__":
    main()

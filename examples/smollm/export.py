"""Exports SmolLM2-135M-Instruct once, for prompts and caches of any length.

    pip install jax huggingface_hub
    python export.py FOLDER

Writes step.pb, the published model.safetensors, and vocabulary.npy.
"""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download

import dynhlo

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LAYERS, KEY_HEADS, HEAD_SIZE, CONTEXT, ROPE_BASE = 30, 3, 64, 8192, 100_000.0

Weights = dict[str, Any]
Cache = list[tuple[Any, Any]]  # Each layer's keys and values, as [position, head, feature].


def normalize(x: jax.Array, scale: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-5) * scale


def rotate(x: jax.Array, positions: jax.Array) -> jax.Array:
    angles = positions[:, None, None] * ROPE_BASE ** (-np.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
    cos, sin, (low, high) = jnp.cos(angles), jnp.sin(angles), jnp.split(x, 2, axis=-1)
    return jnp.concatenate([low * cos - high * sin, high * cos + low * sin], axis=-1)


def attend(q: jax.Array, keys: jax.Array, values: jax.Array, positions: jax.Array) -> jax.Array:
    q = q.reshape(q.shape[0], KEY_HEADS, -1, HEAD_SIZE)  # Several heads share each one's keys.
    scores = jnp.einsum("qhgd,khd->hgqk", q, keys) * HEAD_SIZE**-0.5
    scores = jnp.where(jnp.arange(keys.shape[0]) <= positions[:, None], scores, -jnp.inf)
    return jnp.einsum("hgqk,khd->qhgd", jax.nn.softmax(scores), values).reshape(q.shape[0], -1)


def step(tokens: jax.Array, cache: Cache, weights: Weights) -> tuple[jax.Array, Cache]:
    """The likeliest token to follow `tokens`, and the cache with them. It computes in f32."""

    def weight(name: str) -> Any:
        return weights[f"model.{name}.weight"].astype(jnp.float32)

    count, grown = tokens.shape[0], []
    positions = cache[0][0].shape[0] + jnp.arange(count)
    x = weights["model.embed_tokens.weight"][tokens].astype(jnp.float32)
    for number, (keys, values) in enumerate(cache):
        layer = f"layers.{number}"
        y = normalize(x, weight(f"{layer}.input_layernorm"))
        q, k, v = (
            (y @ weight(f"{layer}.self_attn.{part}_proj").T).reshape(count, -1, HEAD_SIZE)
            for part in "qkv"
        )
        keys, values = jnp.concatenate([keys, rotate(k, positions)]), jnp.concatenate([values, v])
        grown.append((keys, values))
        y = attend(rotate(q, positions), keys, values, positions)
        x += y @ weight(f"{layer}.self_attn.o_proj").T
        y = normalize(x, weight(f"{layer}.post_attention_layernorm"))
        gate, up = (y @ weight(f"{layer}.mlp.{part}_proj").T for part in ("gate", "up"))
        x += (jax.nn.silu(gate) * up) @ weight(f"{layer}.mlp.down_proj").T
    logits = normalize(x[-1], weight("norm")) @ weight("embed_tokens").T
    return logits.argmax(keepdims=True), grown


def exported(weights: Weights) -> dynhlo.JaxFunction:
    cache = [(f"f32[past,{KEY_HEADS},{HEAD_SIZE}]",) * 2] * LAYERS
    bound: dict[str, Any] = {"count": CONTEXT, "past": (0, CONTEXT)}
    return dynhlo.from_jax(
        jax.jit(step, donate_argnums=1), "s32[count]", cache, weights, bound=bound
    )


def vocabulary() -> bytes:
    """Each token's bytes and a 0, in order. The file spells a byte as a printable character."""
    spelled = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_bytes())["model"][
        "vocab"
    ]
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = dict(enumerate((byte for byte in range(256) if byte not in printable), 256))
    tokens = (text.translate(others).encode("latin-1") for text in sorted(spelled, key=spelled.get))
    return b"".join(token.replace(b"\0", b"") + b"\0" for token in tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Exports {MODEL}.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--f32", action="store_true", help="take weights in f32, and not bf16")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    published = hf_hub_download(MODEL, "model.safetensors")
    dtype = jnp.float32 if options.f32 else jnp.bfloat16
    arrays = dynhlo.load_arrays(published, map=True)
    weights = {name: jax.ShapeDtypeStruct(array.shape, dtype) for name, array in arrays.items()}
    exported(weights).module.save(options.folder / "step.pb")
    shutil.copyfile(published, options.folder / "model.safetensors")
    np.save(options.folder / "vocabulary.npy", np.frombuffer(vocabulary(), np.uint8))


if __name__ == "__main__":
    main()

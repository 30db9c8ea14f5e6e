"""Runs what `jax.export` writes through the command, which the variable DYNHLO names."""

import os
import subprocess

import pytest


@pytest.fixture
def run_text(tmp_path):
    """Runs StableHLO text on arrays. Gives the list of results, or raises RuntimeError."""
    np = pytest.importorskip("numpy")
    command = os.environ.get("DYNHLO") or pytest.skip("set DYNHLO to the built command")

    def run(text, arguments, *flags):
        module, out = tmp_path / "module.mlir", tmp_path / "out.npz"
        module.write_text(text)
        inputs = [tmp_path / f"{number}.npy" for number in range(len(arguments))]
        for path, argument in zip(inputs, arguments, strict=True):
            np.save(path, argument)
        words = [command, "run", module, *inputs, "-o", out, *flags]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)
        if done.returncode:
            raise RuntimeError(f"exit {done.returncode}: {done.stderr}")
        with np.load(out) as results:
            return [results[name] for name in results.files]

    return run

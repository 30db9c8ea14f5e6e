"""JAX on the PJRT plugin. A process chooses its backend once, so the programs run in another."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

if not importlib.util.find_spec("jax"):
    pytest.skip("needs jax", allow_module_level=True)


def test_programs():
    programs = Path(__file__).with_name("pjrt_programs.py")
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(programs)]
    settings = {**os.environ, "JAX_PLATFORMS": "dynhlo,cpu"}
    done = subprocess.run(words, env=settings, capture_output=True, text=True, timeout=600)
    assert not done.returncode, done.stdout + done.stderr


def test_it_is_not_loaded_unless_it_is_named(python):
    program = """
        import sys, jax
        print(jax.devices()[0].client.platform_version, "jax_plugins.dynhlo_backend" in sys.modules)
        print("dynhlo" in sys.modules, "libdynhlo" in open("/proc/self/maps").read())
    """
    assert python(program, JAX_PLATFORMS="").split() == ["cpu", "True", "False", "False"]


def test_an_unknown_release_is_refused(python):
    program = """
        import jax
        jax.__version__ = "0.99.0"
        try:
            jax.devices()
        except RuntimeError as error:
            print(error)
    """
    assert "not 0.99.0" in python(program, JAX_PLATFORMS="dynhlo")


def test_the_persistent_cache_and_scipys_lapack(python, tmp_path):
    program = """
        import jax, numpy as np
        jax.monitoring.register_event_listener(lambda event, **_: print(event.split("/")[-1]))
        print(*jax.jit(jax.numpy.linalg.eigvalsh)(np.float32([[2, 1], [1, 2]])).tolist())
        assert "liblapack.so" not in open("/proc/self/maps").read()
    """
    settings = {
        "JAX_PLATFORMS": "dynhlo",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    first, second = (python(program, **settings).split() for _ in range(2))
    assert "cache_hits" not in first and "cache_hits" in second
    assert [float(word) for word in first[-2:] + second[-2:]] == pytest.approx([1, 3, 1, 3])


def test_the_hosts_later_writes_reach_only_views(python):
    program = """
        import jax, numpy as np
        host = np.zeros(4, np.float32)
        view = jax.dlpack.from_dlpack(host, copy=False)
        put, copied = jax.device_put(host), jax.jit(lambda x: x.reshape(2, 2))(view)
        host[0] = 1
        print(view.sum(), put.sum(), copied.sum())
        turned = np.arange(6, dtype=np.float32).reshape(2, 3).T
        assert jax.dlpack.from_dlpack(turned).tolist() == turned.tolist()
        try:
            jax.dlpack.from_dlpack(np.frombuffer(bytearray(9), np.float32, offset=1), copy=False)
        except ValueError as error:
            print("requires a copy" in str(error))
    """
    assert python(program, JAX_PLATFORMS="dynhlo") == "1.0 0.0 0.0\nTrue\n"

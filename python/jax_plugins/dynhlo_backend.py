"""Makes dynhlo a JAX backend where JAX_PLATFORMS names it, and does nothing elsewhere.

Every use of JAX's private names by the plugin is in this file.
"""

import importlib.machinery
import importlib.util
import logging
import os
import re
from typing import Any

import jax

KNOWN_RELEASES = ("0.11", "0.12")


def initialize() -> None:
    """JAX calls this before it starts any backend."""
    if "dynhlo" in (jax.config.jax_platforms or "").split(","):
        from jax.extend.backend import register_backend_factory

        register_backend_factory("dynhlo", _make_client, priority=-1, fail_quietly=False)


def _make_client() -> Any:
    if ".".join(jax.__version__.split(".")[:2]) not in KNOWN_RELEASES:
        raise RuntimeError(
            f"this dynhlo works with JAX {' and '.join(KNOWN_RELEASES)}, not {jax.__version__}; "
            "install one of those, or a newer dynhlo"
        )
    from jax._src import xla_bridge
    from jax._src.lib import xla_client

    if not xla_client.pjrt_plugin_loaded("dynhlo"):
        xla_client.load_pjrt_plugin_dynamically("dynhlo", _plugin_path())
        _send_callbacks_to_host()
    _warn_of_more_devices()
    client = xla_bridge.make_pjrt_c_api_client("dynhlo", {"lapack": _scipy_lapack()})
    # Its platform is "cpu", and JAX looks backends up by that. XLA's own comes first, if it starts.
    xla_bridge._backends.setdefault("cpu", client)
    return client


def _plugin_path() -> str:
    """It lies beside the library, in the package unless DYNHLO_LIBRARY says otherwise."""
    package: Any = importlib.util.find_spec("dynhlo")
    neighbour = os.path.abspath(os.environ.get("DYNHLO_LIBRARY") or package.origin)
    return os.path.join(os.path.dirname(neighbour), "libdynhlo_pjrt.so")


def _scipy_lapack() -> str:
    """The extension that links SciPy's LAPACK, found without the time that an import takes."""
    scipy: Any = importlib.util.find_spec("scipy")
    folders = [os.path.join(folder, "linalg") for folder in scipy.submodule_search_locations]
    extension: Any = importlib.machinery.PathFinder.find_spec("cython_lapack", folders)
    return str(extension.origin)


def _warn_of_more_devices() -> None:
    forced = re.findall(r"host_platform_device_count=(\d+)", os.environ.get("XLA_FLAGS", ""))
    count = max([jax.config.jax_num_cpu_devices, *map(int, forced)])
    if count > 1:
        logging.getLogger(__name__).warning(
            "dynhlo has one device; for %d, use XLA (JAX_PLATFORMS=cpu)", count
        )


def _is_ours(backend: Any) -> bool:
    return backend is not None and "dynhlo" in backend.platform_version


class _AsTpu:
    """A lowering's context, with another platform but the same backend."""

    platforms = ("tpu",)

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


def _send_callbacks_to_host() -> None:
    """Lowers callbacks as for a TPU, to sends and receives: the CPU's way needs XLA's runtime."""
    from jax._src import callback
    from jax.interpreters import mlir

    emit = callback.emit_python_callback

    def emit_for_dynhlo(ctx: Any, *arguments: Any, **options: Any) -> Any:
        module = ctx.module_context
        if tuple(module.platforms) == ("cpu",) and _is_ours(module.get_backend(optional=True)):
            ctx = ctx.replace(module_context=_AsTpu(module))
            options["partitioned"] = False
        return emit(ctx, *arguments, **options)

    callback.emit_python_callback = mlir.emit_python_callback = emit_for_dynhlo

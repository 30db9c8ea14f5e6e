"""Builds, analyses and runs XLA HLO with bounded dynamic dimensions.

>>> f = dynhlo.trace(lambda x: x[x > 0] * 2, "f32[<=8]")
>>> f([1, -2, 3])
array([2., 6.], dtype=float32)
"""

import sys as _sys

from . import _numpy as _numpy  # Op's methods reach it through the package.
from . import conformance, ops
from ._api import lib as _lib
from ._builder import Builder, trace
from ._errors import (
    CancelledError,
    Error,
    FileError,
    InvalidError,
    LimitError,
    OutOfMemoryError,
    RunError,
    UnsupportedError,
)
from ._files import load_arguments, load_arrays, load_snapshot, save_arrays, save_snapshot
from ._inspect import Computation, Instruction
from ._jax import from_jax
from ._jax_function import JaxFunction
from ._module import Module, load
from ._op import Op
from ._padded import Padded
from ._resident import Resident, put
from ._run import Options
from ._shape import Shape
from ._to_jax import to_jax
from ._transforms import grad, hessian, jacobian, jvp, pad, status_message, vjp, vmap

__version__: str = _lib.version().decode()

__all__ = [
    "Builder", "CancelledError", "Computation", "Error", "FileError", "Instruction", "InvalidError",
    "JaxFunction", "LimitError", "Module", "Op", "Options", "OutOfMemoryError", "Padded",
    "Resident", "RunError", "Shape", "UnsupportedError", "conformance", "from_jax", "grad",
    "hessian", "jacobian", "jvp", "load", "load_arguments", "load_arrays", "load_snapshot", "ops",
    "pad", "put", "save_arrays", "save_snapshot", "status_message", "to_jax", "trace", "vjp",
    "vmap",
]  # fmt: skip

# Tracebacks and pickles then name dynhlo.Module, whichever file holds it.
for _public in (_sys.modules[__name__], ops):
    for _name in _public.__all__:
        if isinstance(getattr(_public, _name), type):
            getattr(_public, _name).__module__ = _public.__name__

"""The public C API, as ctypes sees it. Every declaration is read from the headers."""

import ctypes
import os
import re
from ctypes import CFUNCTYPE, c_char_p, c_void_p
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).resolve().parent
# These can take long, so they release the GIL. The rest keep it, since taking it back from a busy
# thread costs milliseconds.
_SLOW = """
    run compile module_read module_load module_write module_save snapshot_load snapshot_save
    arrays_load arrays_match literal_save jvp vjp grad jacobian hessian vmap padded
    run_donating literal_put generate diff shrink module_draw
""".split()


def _headers() -> str:
    """A wheel has them joined in one file."""
    paths = [*_PACKAGE.glob("declarations.txt")] or _PACKAGE.parents[1].glob("include/dynhlo/*.h")
    return "".join(path.read_text(encoding="utf-8") for path in paths)


_SOURCE = re.sub(r"/\*[^*]*\*+(?:[^/*][^*]*\*+)*/", "", _headers())
_SCALARS: dict[str, Any] = {
    "void": None,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    **dict.fromkeys(re.findall(r"typedef int32_t (\w+);", _SOURCE), ctypes.c_int32),
}
_CALLBACK = re.compile(r"\b(\w+ \*?)\(\*(\w+)\)\(([^)]*)\)")


def _c_type(declaration: str) -> Any:
    words = declaration.replace("*", " * ").replace("const ", "").split()
    if words[0] == "char" and words.count("*") == 1 and words[-1] != "config":  # It may hold NULs.
        return c_char_p
    return c_void_p if "*" in words or words[0].endswith("_function") else _SCALARS[words[0]]


def _signature(result: str, parameters: str) -> list[Any]:
    listed = _CALLBACK.sub(r"void *\2", parameters).split(",")
    return [_c_type(result), *(_c_type(each) for each in listed if each.strip() != "void")]


def _struct_type(name: str, body: str) -> type[ctypes.Structure]:
    fields = _CALLBACK.sub(r"void *\2", body).split(";")[:-1]
    typed = [(re.findall(r"\w+", field)[-1], _c_type(field)) for field in fields]
    return type(name, (ctypes.Structure,), {"_fields_": typed, "__slots__": ()})


def _constants(kind: str, prefix: str = "") -> dict[str, int]:
    """By their names in lower case, and without the prefix that they share."""
    body = re.findall(rf"typedef int32_t hlo_{kind};\s*enum {{([^}}]*)", _SOURCE)[0]
    return {name.lower(): int(n) for name, n in re.findall(rf"HLO_{prefix}(\w+) = (\d+)", body)}


# All without their "hlo_".
FUNCTIONS = {
    name: (result, parameters)
    for result, name, parameters in re.findall(r"HLO_API ([\w *]+)hlo_(\w+)\(([^;]*)\);", _SOURCE)
}
CALLBACKS = {
    name.removeprefix("hlo_"): CFUNCTYPE(*_signature(result, parameters))
    for result, name, parameters in _CALLBACK.findall(_SOURCE)
}
STRUCTS = {
    name: _struct_type(name, body)
    for name, body in re.findall(r"typedef struct hlo_(\w+) \{([^}]*)", _SOURCE)
}
ENGINES = _constants("engine", "ENGINE_")
FORMATS = _constants("format", "FORMAT_")
QUESTIONS = _constants("question")
DIRECTIONS = _constants("direction")
FFT_TYPES = _constants("fft_type")
TRANSPOSITIONS = _constants("transposition")
RNG_ALGORITHMS = _constants("rng_algorithm", "RNG_")
NOT_MAPPED = int(re.findall(r"HLO_NOT_MAPPED = (-?\d+)", _SOURCE)[0])
_INSTALLED = next(_PACKAGE.glob("libdynhlo.so.*"), _PACKAGE / "libdynhlo.so")
LIBRARY_PATH = Path(os.environ.get("DYNHLO_LIBRARY") or _INSTALLED)


class _Library:
    """`lib.run` is hlo_run. Each function is bound when it is first used."""

    def __init__(self) -> None:
        try:
            self._quick = ctypes.PyDLL(str(LIBRARY_PATH.absolute()))
            self._slow = ctypes.CDLL(str(LIBRARY_PATH.absolute()))
        except OSError as error:
            raise ImportError(
                f"dynhlo cannot open its library: {error}. If it was built from source, it needs"
                " the system's protobuf-c, SLEEF, zlib and cJSON. In a checkout, set DYNHLO_LIBRARY"
                " to build/libdynhlo.so."
            ) from None

    def __getattr__(self, name: str) -> Any:
        function = getattr(self._slow if name in _SLOW else self._quick, f"hlo_{name}")
        function.restype, *function.argtypes = _signature(*FUNCTIONS[name])
        setattr(self, name, function)
        return function


lib = _Library()

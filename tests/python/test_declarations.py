"""Holds the ctypes declarations against the public headers."""

import ctypes
import re
from pathlib import Path

import dynhlo
from dynhlo import _api, _errors, _shape

HEADERS = "".join(p.read_text() for p in Path(__file__).parents[2].glob("include/dynhlo/*.h"))
SOURCE = re.sub(r"(?ms)/\*.*?\*/|^#.*?$", "", HEADERS)
ALIASES = dict.fromkeys(re.findall(r"typedef int32_t (\w+);", SOURCE), ctypes.c_int32)
SCALARS = {
    "void": None,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint64_t": ctypes.c_uint64,
    **ALIASES,
}
CONSTANTS = {name: int(n) for name, n in re.findall(r"HLO_(\w+) = (-?\d+)", SOURCE)}


def c_type(declaration):
    words = declaration.replace("*", " * ").replace("const ", "").split()
    if words[0] == "char" and words.count("*") == 1:
        return ctypes.c_char_p
    return ctypes.c_void_p if "*" in words or words[0].endswith("_function") else SCALARS[words[0]]


def types_of(result, arguments):
    return [c_type(result), *(c_type(a) for a in arguments.split(",") if a.strip() != "void")]


def without_callbacks(text):
    return re.sub(r"[\w *]+\(\*(\w+)\)\([^)]*\)", r" void *\1", text)


def test_functions():
    found = re.findall(r"HLO_API ([^;(]*)\bhlo_(\w+)\(([^;]*)\);", without_callbacks(SOURCE))
    assert {name for _, name, _ in found} == _api.SIGNATURES.keys()
    for result, name, arguments in found:
        function = getattr(_api.lib, name)
        assert [function.restype, *function.argtypes] == types_of(result, arguments), name


def test_structs():
    found = dict(re.findall(r"typedef struct hlo_(\w+) \{(.*?)\}", SOURCE, re.S))
    assert found.keys() == _api.STRUCTS.keys()
    for name, body in found.items():
        fields = without_callbacks(body).split(";")[:-1]
        declared = [(re.findall(r"\w+", field)[-1], c_type(field)) for field in fields]
        if name == "custom_call_options":
            declared[1] = ("config", ctypes.c_void_p)  # It may hold NULs.
        assert _api.STRUCTS[name]._fields_ == declared, name


def test_callbacks():
    pattern = r"(\w+ \*?)\(\*(?:hlo_)?(\w+)\)\(([^)]*)\)"
    found = {name: types_of(result, rest) for result, name, rest in re.findall(pattern, SOURCE)}
    del found["release"]  # Arguments are lent for a call, so nothing waits for their release.
    found["custom_call_function"][3] = ctypes.c_void_p  # The config may hold NULs.
    declared = {name: [f._restype_, *f._argtypes_] for name, f in _api.CALLBACKS.items()}
    assert declared == found


def test_constants():
    groups = {
        "ENGINE_": [_api.ENGINES],
        "FORMAT_": [_api.FORMATS],
        "RNG_": [_api.RNG_ALGORITHMS],
        "": [_api.QUESTIONS, _api.DIRECTIONS, _api.FFT_TYPES, _api.TRANSPOSITIONS],
    }
    for prefix, tables in groups.items():
        for name, value in (item for table in tables for item in table.items()):
            assert CONSTANTS[prefix + name.upper()] == value
    assert CONSTANTS["NOT_MAPPED"] == _api.NOT_MAPPED
    codes = "INVALID UNSUPPORTED RUN_FAILED LIMIT OUT_OF_MEMORY CANCELLED IO".split()
    kinds = "Invalid Unsupported Run Limit OutOfMemory Cancelled File".split()
    pairs = zip(codes, kinds, strict=True)
    assert {CONSTANTS[c]: getattr(dynhlo, f"{k}Error") for c, k in pairs} == _errors.CLASSES


def test_every_element_type_has_a_dtype_of_its_size():
    sizes = {name: _api.lib.type_size(code) for name, code in _shape.TYPE_CODES.items()}
    assert {name for name, size in sizes.items() if size} == _shape._NUMPY_NAMES.keys()
    assert all(sizes[name] == dtype.itemsize for name, dtype in _shape._DTYPES.items())


def test_every_builder_function_is_offered():
    found = set(re.findall(r"HLO_API hlo_op \*hlo_(\w+)\(", SOURCE))
    offered = {name.rstrip("_") for name in dynhlo.ops.__all__} | set(dir(dynhlo.Builder))
    offered |= {f"list_{name}" for name in dir(dynhlo.ops.TensorList)}
    within_others = {
        "constant": {"constant_literal", "constant_int", "constant_float"},
        "cond": {"conditional", "dynamic_conditional", "smart_conditional"},
        "switch": {"dynamic_switch"},
        "while_loop": {"while", "dynamic_while"},
        "list___getitem__": {"list_get"},
    }
    assert within_others.keys() <= offered
    assert found - offered == {"builder_fail"}.union(*within_others.values())

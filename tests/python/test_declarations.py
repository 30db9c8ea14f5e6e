"""Holds the ctypes declarations against what a C compiler and the library make of the headers."""

import ctypes
import re
import subprocess
from pathlib import Path

import dynhlo
from dynhlo import _api, _errors, _shape

INCLUDE = Path(__file__).parents[2] / "include"
SOURCE = "".join(path.read_text() for path in INCLUDE.glob("dynhlo/*.h"))


def test_every_function_is_declared_and_binds():
    assert len(_api.FUNCTIONS) == len(re.findall(r"(?m)^HLO_API ", SOURCE))
    for name in _api.FUNCTIONS:
        getattr(_api.lib, name)
    wrap = _api.lib.literal_wrap
    assert (
        wrap.argtypes == [ctypes.c_int32, ctypes.c_void_p, ctypes.c_size_t] + [ctypes.c_void_p] * 4
    )
    assert _api.lib.version.restype is ctypes.c_char_p and not _api.lib.version.argtypes


def test_structs_and_constants_are_the_compilers():
    claims = [f"HLO_NOT_MAPPED == {_api.NOT_MAPPED}", f"HLO_IO == {max(_errors.CLASSES)}"]
    claims += [f"HLO_ENGINE_{name.upper()} == {n}" for name, n in _api.ENGINES.items()]
    claims += [f"HLO_{name.upper()} == {n}" for name, n in _api.TRANSPOSITIONS.items()]
    for name, struct in _api.STRUCTS.items():
        claims.append(f"sizeof(hlo_{name}) == {ctypes.sizeof(struct)}")
        for field, _ in struct._fields_:
            place = getattr(struct, field)
            claims.append(f"offsetof(hlo_{name}, {field}) == {place.offset}")
            claims.append(f"sizeof((hlo_{name}){{0}}.{field}) == {place.size}")
    program = "#include <dynhlo/dynhlo.h>\n" + "".join(
        f'_Static_assert({c}, "");\n' for c in claims
    )
    command = ["cc", "-fsyntax-only", "-I", INCLUDE, "-x", "c", "-"]
    subprocess.run(command, input=program, text=True, check=True)
    assert len(_api.STRUCTS) == len(re.findall(r"size_t struct_size;", SOURCE))


def test_each_error_code_has_its_class():
    codes = "INVALID UNSUPPORTED RUN_FAILED LIMIT OUT_OF_MEMORY CANCELLED IO".split()
    kinds = "Invalid Unsupported Run Limit OutOfMemory Cancelled File".split()
    numbers = [int(re.search(rf"HLO_{code} = (\d+)", SOURCE)[1]) for code in codes]
    assert [_errors.CLASSES[n] for n in numbers] == [getattr(dynhlo, f"{k}Error") for k in kinds]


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
        "switch": {"dynamic_switch", "smart_switch"},
        "while_loop": {"while", "dynamic_while"},
        "list___getitem__": {"list_get"},
    }
    assert within_others.keys() <= offered
    assert found - offered == {"builder_fail", "capture"}.union(*within_others.values())

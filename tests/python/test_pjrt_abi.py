"""Holds pjrt/abi.h to PJRT's real header, as the package pypjrt has it."""

import ctypes
import re
import subprocess
from pathlib import Path

import pytest

real = pytest.importorskip("pypjrt._abi.pjrt_0_114")
ROOT = Path(__file__).parents[2]


def fields_of(struct, start=0):
    """Each field's offset and size, with those of unnamed unions."""
    for name, kind in struct._fields_:
        offset = start + getattr(struct, name).offset
        if issubclass(kind, ctypes.Union):
            yield from fields_of(kind, offset)
        else:
            yield name, offset, ctypes.sizeof(kind)


def compile_c(*options, source=""):
    words = ["cc", f"-I{ROOT}", "-include", "pjrt/abi.h", *options, "-x", "c", "-"]
    done = subprocess.run(words, input=source, capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def test_fields_slots_and_constants():
    header = compile_c("-E", "-P")
    claims = [f"PJRT_SLOT_{name[5:]} == {slot}" for name, slot in real.SLOT.items()]
    claims += [f"offsetof(pjrt_Api, slots) == {real.VTABLE_OFFSET}"]
    claims += [f"sizeof(pjrt_Api) == {real.PJRT_Api_STRUCT_SIZE}"]
    claims += [f"{name} == {getattr(real, name)}" for name in re.findall(r"(PJRT_\w+) =", header)]
    structs = re.findall(r"typedef struct pjrt_([A-Z]\w*) \{(.*?)\} pjrt_\1;", header, re.S)
    assert len(structs) > 100
    for name, body in structs:
        theirs = getattr(real, f"PJRT_{name}_Args", None) or getattr(real, f"PJRT_{name}")
        body = re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", body)
        ours = set(re.findall(r"(\w+) *[,;]", body)) - {"slots"}
        for field, offset, size in fields_of(theirs):
            if field in ours:
                ours.remove(field)
                claims += [f"offsetof(pjrt_{name}, {field}) == {offset}"]
                claims += [f"sizeof ((pjrt_{name} *)0)->{field} == {size}"]
        assert not ours, name
    compile_c("-fsyntax-only", source="".join(f'_Static_assert({c}, "{c}");\n' for c in claims))


def test_types():
    table = re.search(r"types\[\] = \{(.*?)\}", (ROOT / "pjrt/buffers.c").read_text(), re.S)
    names = re.findall(r"HLO_(\w+)", table[1].replace("NO_TYPE", "INVALID"))
    assert [getattr(real, f"PJRT_Buffer_Type_{name}") for name in names] == list(range(34))


@pytest.mark.parametrize("name", ["Layouts", "Shardings"])
def test_the_order_of_an_extension(name):
    ours = re.findall(rf"enter_({name}_\w+)", (ROOT / "pjrt/api.c").read_text())
    theirs = getattr(real, f"PJRT_{name}_Extension")._fields_[1:]
    assert ours == [field[5:] for field, _ in theirs]

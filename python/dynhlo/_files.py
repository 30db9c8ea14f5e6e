"""Array files and snapshots."""

from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_void_p
from typing import Any

from ._api import lib
from ._errors import check
from ._literal import copied_literal, taken_value
from ._module import Module, module_at
from ._native import (
    Handle,
    Path,
    c_path,
    c_string,
    from_c_string,
    options,
    output_of,
    pointers,
    positive,
)
from ._shape import Shape


def _open(path: Path, map: bool, copy: bool, memory_limit: int | None, skip: bool) -> Handle:
    limit = positive(memory_limit, "read_memory_limit")
    settings = options(
        "arrays_options", memory_limit=limit, map=map, copy=copy, skip_unsupported=skip
    )
    return Handle(output_of(lib.arrays_load, c_path(path), settings), lib.arrays_free)


def load_arrays(
    path: Path, *, map: bool = False, copy: bool = False, read_memory_limit: int | None = None
) -> dict[str, Any]:
    """Reads npy, npz, safetensors or a literal. Entries with no name are arr_0, arr_1...

    The arrays are read-only. `map` maps a large file instead of reading it, unless `copy` is set
    too; the file must then not be cut short or rewritten in place while they live.
    `read_memory_limit` is the most bytes that reading may hold, a mapped file aside.
    """
    arrays, values = _open(path, map, copy, read_memory_limit, skip=False), {}
    for i in range(lib.arrays_count(arrays)):
        name = from_c_string(lib.arrays_name(arrays, i)) or f"arr_{i}"
        values[name] = taken_value(lib.literal_retain(lib.arrays_value(arrays, i)), views=True)
    return values


def load_arguments(
    module: Module,
    *paths: Path,
    cast: bool = False,
    map: bool = False,
    copy: bool = False,
    read_memory_limit: int | None = None,
) -> dict[str, Any]:
    """Finds read-only arguments for a module in array files, and gives them by their keywords.

    An entry "a.b" is for the parameter `params['a']['b']`. One that is for no parameter is ignored,
    whatever its type. `cast` converts element types. The other keywords act on each file as in
    `load_arrays`.
    """
    files = [_open(path, map, copy, read_memory_limit, skip=True) for path in paths]
    names = module.parameter_names
    lists, found = pointers(file.pointer for file in files), (c_void_p * len(names))()
    settings = options("match_options", cast=cast)
    check(lib.arrays_match(lists, len(files), module._owner, settings, found, len(names)))
    return {name: taken_value(x, views=True) for name, x in zip(names, found, strict=True) if x}


def save_arrays(path: Path, values: Any) -> None:
    """Writes an array, a tuple, or a mapping from names to arrays, in the extension's format."""
    names, count = None, 0
    if isinstance(values, Mapping):
        count = len(values)
        names, values = (c_char_p * count)(*map(c_string, values)), tuple(values.values())
    check(lib.literal_save(copied_literal(values), names, count, c_path(path)))


def load_snapshot(path: Path) -> tuple[Module | None, tuple[Any, ...], Any]:
    """An HloSnapshot's module, arguments and result. A module or result that it lacks is None."""
    module, arguments, result = c_void_p(), c_void_p(), c_void_p()
    check(lib.snapshot_load(c_path(path), byref(module), byref(arguments), byref(result)))
    return (
        module_at(module.value, {}) if module.value else None,
        taken_value(arguments.value) if arguments.value else (),
        taken_value(result.value) if result.value else None,
    )


def save_snapshot(path: Path, module: Module, arguments: Sequence[Any], result: Any = None) -> None:
    """Writes an HloSnapshot: a test case that `dynhlo test` and XLA's tools can replay."""
    entry = module.entry
    shapes = Shape("tuple", elements=tuple(parameter.shape for parameter in entry.parameters))
    expected = None if result is None else copied_literal(result, entry.root.shape)
    given = copied_literal(tuple(arguments), shapes)
    check(lib.snapshot_save(module._owner, given, expected, c_path(path)))

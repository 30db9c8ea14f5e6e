"""Modules: reading, writing and calling them."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from ctypes import c_char_p
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ._api import FORMATS, lib
from ._errors import InvalidError, check
from ._graph import svg_of
from ._inspect import Computation, Owner
from ._native import (
    Path,
    bytes_from,
    c_path,
    from_c_string,
    integers,
    options,
    output_of,
    positive,
    text_from,
)
from ._run import COMPILE_OPTIONS, Executable, Options, Runner

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Module:
    """A verified HLO module. It is immutable, and any thread may call it at any time.

    `load`, `trace`, `Builder.build` and the transforms make modules.
    """

    def __init__(self, owner: Owner, given: Options) -> None:
        for name in given.keys() - Options.__annotations__.keys():
            raise TypeError(f"{name!r} is not one of {', '.join(Options.__annotations__)}")
        self._owner = owner
        self._options = given
        self._runner: Runner | None = None
        # Shared among the modules that differ only in the options of their runs.
        self._compiled: list[Executable] = []

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        """Runs on numpy arrays at any sizes within the bounds. Several results are a tuple."""
        runner = self._runner or self._prepare()
        if named or len(arguments) != len(runner.executable.lenders):
            return runner.run(self._in_order(arguments, named))
        return runner.run(arguments)

    def with_options(self, **options: Unpack[Options]) -> Module:
        """The same module under other options. It is compiled again only if they require it."""
        other = Module(self._owner, {**self._options, **options})
        if COMPILE_OPTIONS.isdisjoint(options):
            other._compiled = self._compiled
        return other

    def donating(self, *parameters: int | str) -> Module:
        """The same module, with these parameters donated too. Give their numbers or names.

        A call consumes a `Resident` argument of a donated parameter, and may reuse its memory.
        """
        numbers = integers(map(self._number_of, parameters))
        donating = output_of(lib.module_donate, self._owner, numbers, len(numbers))
        return module_at(donating, self._options)

    def compile(self) -> Module:
        """Compiles now, and not at the first call. Returns the module."""
        self._prepare()
        return self

    @property
    def name(self) -> str:
        """The name in HLO text."""
        return from_c_string(lib.module_name(self._owner))

    @property
    def entry(self) -> Computation:
        """The computation that a run starts in."""
        return Computation(self._owner, lib.module_entry(self._owner))

    @property
    def computations(self) -> tuple[Computation, ...]:
        """All of them, each after those that it calls."""
        owner = self._owner
        numbers = range(lib.module_computation_count(owner))
        return tuple(Computation(owner, lib.module_computation(owner, i)) for i in numbers)

    @cached_property
    def parameter_names(self) -> tuple[str, ...]:
        """The keyword of each parameter: its frontend's name, or else its instruction's."""
        parameters = self.entry.parameters
        labels = (c_char_p * len(parameters))()
        check(lib.computation_parameter_names(lib.module_entry(self._owner), labels))
        names = [
            label if label == p.source_name else re.sub(r"\.\d+$", "", label)
            for label, p in zip(map(from_c_string, labels), parameters, strict=True)
        ]
        uses = Counter(names)
        return tuple(n if uses[n] == 1 else p.name for n, p in zip(names, parameters, strict=True))

    def text(self) -> str:
        """The module as HLO text."""
        return from_c_string(bytes_from(lib.module_write, self._owner, FORMATS["text"]))

    def proto(self) -> bytes:
        """The module as a serialized HloModuleProto."""
        return bytes_from(lib.module_write, self._owner, FORMATS["proto"])

    def stablehlo(self) -> str:
        """The module as StableHLO text. It must have no dynamic dimension."""
        return from_c_string(bytes_from(lib.module_write, self._owner, FORMATS["stablehlo"]))

    def plan(self) -> str:
        """The steps by which the fast engine runs the module, as `dynhlo plan` prints them."""
        executable = (self._runner or self._prepare()).executable
        return text_from(lib.executable_plan, executable.handle) or ""

    def dot(self, focus: str | None = None, radius: int = 2) -> str:
        """A graph in Graphviz's language: all of it, or `radius` edges around one instruction."""
        settings = options("draw_options", focus=focus, radius=radius)
        return text_from(lib.module_draw, self._owner, settings) or ""

    def save(self, path: Path) -> None:
        """Writes a proto if the path ends in .pb, StableHLO for .mlir, and else HLO text."""
        check(lib.module_save(self._owner, FORMATS["auto"], c_path(path)))

    def _prepare(self) -> Runner:
        if not self._compiled:
            self._compiled.append(Executable(self._owner, self.parameter_names, self._options))
        self._runner = Runner(self._owner, self._compiled[0], self._options)
        return self._runner

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> list[Any]:
        names = self.parameter_names
        rest = names[len(arguments) :]
        if len(arguments) > len(names):
            problem = f"was given {len(arguments)} arguments"
        elif extra := named.keys() - rest:
            name = min(extra)
            problem = f"was given {name!r} twice" if name in names else f"has no {name!r}"
        elif missing := [name for name in rest if name not in named]:
            problem = f"lacks {', '.join(missing)}"
        else:
            return [*arguments, *(named[name] for name in rest)]
        raise TypeError(f"{self.name}({', '.join(names)}) {problem}")

    def _number_of(self, parameter: int | str) -> int:
        if not isinstance(parameter, str):
            return parameter
        if parameter not in self.parameter_names:
            raise InvalidError(f"{self!r} has no parameter {parameter!r}")
        return self.parameter_names.index(parameter)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.proto(), self._options)

    def __deepcopy__(self, memo: object = None) -> Module:
        """A module is immutable, and a proto would leave out JAX's derivatives."""
        return self

    __copy__ = __deepcopy__

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        pairs = zip(self.parameter_names, self.entry.parameters, strict=True)
        parameters = ", ".join(f"{name}: {parameter.shape}" for name, parameter in pairs)
        return f"<Module {self.name}({parameters}) -> {self.entry.root.shape}>"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        svg = svg_of(self._owner)
        return (
            {"image/svg+xml": svg, "text/plain": repr(self)} if svg else {"text/plain": str(self)}
        )


def module_at(pointer: int, given: Options) -> Module:
    """Takes over a reference to an hlo_module."""
    return Module(Owner(pointer, lib.module_release), given)


def _unpickle(proto: bytes, given: Options) -> Module:
    return load(proto, **given)


def _is_text(source: str) -> bool:
    return "\n" in source or ("{" in source and not os.path.exists(source))


def load(
    source: Path | bytes | bytearray | memoryview,
    *,
    bound: int | None = None,
    bounds: Mapping[tuple[int, int], int] | None = None,
    entry: str | None = None,
    platforms: Sequence[str] | None = None,
    vjp_order: int = 0,
    read_memory_limit: int | None = None,
    **settings: Unpack[Options],
) -> Module:
    """Reads HLO text, an HLO proto, StableHLO or a serialized JAX export, from a path or memory.

    A string is a module's text if it has several lines, or has a `{` and names no file. `bound`
    limits every `?` dimension of the parameters, and `bounds` single ones, as in
    `{(parameter, dimension): bound}`. `entry` names the function to take. `platforms` are those
    that JAX exported bare StableHLO for, of which the CPU's part is taken. `vjp_order` takes a
    serialized export's VJP. `read_memory_limit` is the most bytes that reading may hold.
    """
    triples = integers(n for (number, d), most in (bounds or {}).items() for n in (number, d, most))
    read = options(
        "read_options",
        bound=bound,
        bounds=triples,
        bound_count=len(triples) // 3,
        entry=entry,
        platforms=platforms if isinstance(platforms, str | None) else ",".join(platforms),
        vjp_order=vjp_order,
        memory_limit=positive(read_memory_limit, "read_memory_limit"),
    )
    if isinstance(source, str) and _is_text(source):
        source = source.encode(errors="surrogateescape")
    if isinstance(source, bytes | bytearray | memoryview):
        data = bytes(source)
        return module_at(output_of(lib.module_read, data, len(data), read), settings)
    return module_at(output_of(lib.module_load, c_path(source), read), settings)

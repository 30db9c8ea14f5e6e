"""Compiling and running, with their options."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from ctypes import byref, c_void_p, string_at
from itertools import count
from typing import Any, Literal, TypedDict

from ._api import ENGINES, lib
from ._callbacks import Guard, SignalPoll, guarded, handles_signals
from ._errors import CODES, RunError, check, exception_from
from ._inspect import Computation, Instruction, Owner
from ._literal import Lender, Loan, copied_literal, copied_value, lender_for, taker_for
from ._native import Handle, c_string, choice, options, output_of, pointers_at, positive
from ._shape import Shape, shape_at


class Options(TypedDict, total=False):
    """How a module is compiled and run. None means the default; docs/python.md has each one."""

    engine: Literal["fast", "reference"] | None
    threads: int | None
    strict: bool | None
    isa: str | None
    codegen: Literal["hot", "off", "always", "midway"] | None
    compile_memory_limit: int | None
    custom_calls: Mapping[str, Callable[..., Any]] | None
    timeout: float | None
    memory_limit: int | None
    seed: int | None
    should_stop: Callable[[], bool] | None
    infeed: Callable[[Shape], Any] | None
    outfeed: Callable[[Any], object] | None
    observe: Callable[[Instruction, tuple[Any, ...], Any], object] | None
    profile: Callable[[str, tuple[Instruction, ...], int, float], object] | None


COMPILE_OPTIONS = {
    "engine",
    "threads",
    "strict",
    "isa",
    "codegen",
    "compile_memory_limit",
    "custom_calls",
}


def callback_failure() -> Any:
    return lib.error_new(CODES[RunError], b"a Python callback raised an exception")


def _store(address: int, value: object, shape: Shape) -> None:
    c_void_p.from_address(address).value = lib.literal_retain(copied_literal(value, shape))


def _values_at(address: int, count: int) -> tuple[Any, ...]:
    return tuple(map(copied_value, pointers_at(address, count)))


def _custom_call(function: Callable[..., Any]) -> Any:
    def call(op: int, config: int, size: int, operands: int, count: int, result: int) -> None:
        keywords = {"config": string_at(config, size)} if size else {}
        value = function(*_values_at(operands, count), **keywords)
        _store(result, value, shape_at(lib.op_shape(op)))

    return guarded("custom_call_function", call, callback_failure)


def _hooks(module: Owner, given: Mapping[str, Any]) -> dict[str, Any]:
    """The C callbacks of hlo_run_options that the options call for."""

    def infeed(op: int, shape: int, value: int) -> None:
        _store(value, given["infeed"](shape_at(shape)), shape_at(shape))

    def outfeed(op: int, value: int) -> None:
        given["outfeed"](copied_value(value))

    def observe(op: int, operands: int, count: int, value: int) -> None:
        given["observe"](Instruction(module, op), _values_at(operands, count), copied_value(value))

    def profile(kind: bytes, ops: int, count: int, calls: int, seconds: float) -> None:
        instructions = tuple(Instruction(module, op) for op in pointers_at(ops, count))
        given["profile"](kind.decode(), instructions, calls, seconds)

    hooks: dict[str, Callable[..., None]] = {
        "infeed": infeed,
        "outfeed": outfeed,
        "observe": observe,
        "profile": profile,
    }
    made = {
        kind: guarded(kind, hook, callback_failure if hook is not profile else lambda: None)
        for kind, hook in hooks.items()
        if given.get(kind) is not None
    }
    should_stop = given.get("should_stop")
    if made or should_stop or given.get("custom_calls"):
        answer = should_stop or bool
        made["should_stop"] = guarded("should_stop", lambda: bool(answer()), lambda: True)
    return made


def compile_options(given: Options) -> tuple[Any, object]:
    """An hlo_compile_options, and the callbacks that must outlive what is compiled with it."""
    registry = Handle(output_of(lib.registry_new), lib.registry_free)
    targets = {
        target: _custom_call(function)
        for target, function in (given.get("custom_calls") or {}).items()
    }
    for target, callback in targets.items():
        check(lib.registry_add(registry, c_string(target), callback, None))
    settings = options(
        "compile_options",
        engine=choice(given.get("engine") or "fast", ENGINES),
        threads=given.get("threads"),
        strict=bool(given.get("strict")),
        isa=given.get("isa"),
        codegen=given.get("codegen"),
        registry=registry,
        memory_limit=positive(given.get("compile_memory_limit"), "compile_memory_limit"),
    )
    return settings, targets


class Executable:
    """A compiled module, with what converts its arguments and its result."""

    def __init__(self, module: Owner, names: Sequence[str], given: Options) -> None:
        settings, self._targets = compile_options(given)
        self.handle = Handle(output_of(lib.compile, module, settings), lib.executable_release)
        entry = Computation(module, lib.module_entry(module))
        self.lenders: list[Lender] = []
        self.donated: list[int] = []
        """The numbers of the parameters that have a donated leaf."""
        donates = (self._is_donated(leaf) for leaf in count())
        for parameter, name in zip(entry.parameters, names, strict=True):
            self.lenders.append(lender_for(parameter.shape, name, donates))
        self.pack_pointers = struct.Struct(f"{len(self.lenders)}P").pack
        self.take_result = taker_for(entry.root.shape)
        if self.donated:
            stays = (lib.executable_returns_donated(self.handle, leaf) for leaf in count())
            self.take_donated_result = taker_for(entry.root.shape, stays=stays)

    def _is_donated(self, leaf: int) -> bool:
        """For a leaf of the parameter whose lender is being made."""
        is_donated = bool(lib.executable_donates(self.handle, leaf))
        if is_donated and self.donated[-1:] != [len(self.lenders)]:
            self.donated.append(len(self.lenders))
        return is_donated


class Runner:
    """An executable with the options of its runs."""

    def __init__(self, module: Owner, executable: Executable, given: Options) -> None:
        self.executable = executable
        self._hooks = _hooks(module, given)
        self._limits = {
            "timeout_seconds": positive(given.get("timeout"), "timeout"),
            "memory_limit": positive(given.get("memory_limit"), "memory_limit"),
            "seed": given.get("seed"),
        }
        self._options = options("run_options", **self._limits, **self._hooks)
        self._idle_polls: list[tuple[SignalPoll, Any]] = []

    def run(self, arguments: Sequence[object]) -> Any:
        executable, loan, result = self.executable, Loan(), c_void_p()
        try:
            lent = [lend(x, loan) for lend, x in zip(executable.lenders, arguments, strict=True)]
            if loan.donated:
                self._run_donating(lent, loan, result)
                take = executable.take_donated_result
            else:
                self._call(lib.run, executable.pack_pointers(*lent), result)
                take = executable.take_result
            literal, result.value = result.value or 0, None
            return take(literal)
        finally:
            if result:
                lib.literal_release(result)
            loan.end()

    def _run_donating(self, lent: list[Any], loan: Loan, result: c_void_p) -> None:
        """Leaves the run the only reference to each donated array that nothing else is using."""
        executable = self.executable
        slots = (c_void_p * len(lent)).from_buffer_copy(executable.pack_pointers(*lent))
        consumed = [(array, handle.pointer) for array, handle in loan.donated]
        given = [lib.literal_retain(lent[number]) for number in executable.donated]
        try:
            for array, _ in consumed:
                array._handle = None
            loan.donated.clear()
            loan.hand_over(given)
            self._call(lib.run_donating, slots, result)
        finally:
            if slots[executable.donated[0]]:  # The run was refused, and took nothing.
                for array, literal in consumed:
                    array._handle = Handle(lib.literal_retain(literal), lib.literal_release)
                for literal in given:
                    lib.literal_release(literal)

    def _call(self, run: Callable[..., Any], arguments: object, result: c_void_p) -> None:
        call = self.executable.handle.pointer, arguments, len(self.executable.lenders)
        if self._hooks:
            with Guard():
                check(run(*call, self._options, byref(result)))
        elif handles_signals():
            self._call_interruptibly(run, call, result)
        else:
            check(run(*call, self._options, byref(result)))

    def _call_interruptibly(
        self, run: Callable[..., Any], call: tuple[object, ...], result: c_void_p
    ) -> None:
        # A poll serves one run at a time, since a signal handler may start another.
        if self._idle_polls:
            poll, settings = self._idle_polls.pop()
        else:
            poll = SignalPoll()
            settings = options("run_options", **self._limits, should_stop=poll.pointer)
        error = run(*call, settings, byref(result))
        if poll.caught:
            lib.error_free(error)
            raise poll.caught.pop()
        self._idle_polls.append((poll, settings))
        if error:
            raise exception_from(error)

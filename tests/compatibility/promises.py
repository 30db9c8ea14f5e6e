#!/usr/bin/env python3
"""Lists what users' programs may rely on in the C headers, the command or the Python package, one
promise a line, and fails unless the list holds every line that a release recorded, but for those in
breaks.txt."""

import argparse
import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# Users get these from other calls, so their constructors are no promise.
MADE_BY_THE_PACKAGE = {"Computation", "Instruction", "JaxFunction", "Module", "Op", "TensorList"}


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def without_parameter_names(declaration: str) -> str:
    return re.sub(r"(?<=[\w*]) ?\b[a-z_0-9]+(?=[,)](?!\())", "", declaration.strip())


def of_struct(name: str, fields: list[str]) -> Iterator[str]:
    """A new field must not take up the padding at the end, which older programs may leave unset."""
    offset = 0
    for field in map(without_parameter_names, fields):
        size = 4 if re.fullmatch(r"(int32_t|hlo_\w+) \w+", field) else 8
        if offset % size:
            yield f"{name} at {offset}: padding"
            offset += 4
        yield f"{name} at {offset}: {field}"
        offset += size
    if offset % 8:
        yield f"{name} at {offset}: padding"


def of_headers(include: str) -> Iterator[str]:
    """Field names and order, callbacks' types and constants: what abidiff does not hold fixed."""
    expanded = output_of("gcc", "-E", f"-I{include}", f"{include}/dynhlo/dynhlo.h")
    pieces = re.split(r'^# \d+ "(.*)".*$', expanded, flags=re.MULTILINE)
    files = zip(pieces[1::2], pieces[2::2], strict=True)
    ours = [text for path, text in files if path.startswith(include)]
    source = " ".join("".join(ours).replace('__attribute__((visibility("default")))', "").split())
    blocks = r"(?:typedef struct (\w+)|enum) \{(.*?)\}[^;]*;"
    for struct, body in re.findall(blocks, source):
        if struct:
            yield from of_struct(struct, body.split(";")[:-1])
        else:
            yield from (constant.strip() for constant in body.split(","))
    yield from map(without_parameter_names, re.sub(blocks, "", source).split(";")[:-1])


def of_command(program: str) -> Iterator[str]:
    listed = output_of(program, "--help").split("Commands:\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\S+)", listed, flags=re.MULTILINE):
        yield f"dynhlo {command}"
        flags = r"^  (?:(-\w), )?(--[\w-]+)( \S)?"
        described = output_of(program, command, "--help")
        for short, long, value in re.findall(flags, described, flags=re.MULTILINE):
            for flag in filter(None, (short, long)):
                yield f"dynhlo {command} {flag}{' VALUE' if value else ''}"


def of_callable(name: str, function) -> Iterator[str]:
    required = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else position
        if parameter.name == "self":
            continue
        yield f"{name} takes {place}: {parameter.replace(annotation=parameter.empty)}"
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and not is_variadic:
            required.append(parameter.name)
    yield f"{name} requires ({', '.join(required)})"


def of_object(name: str, thing) -> Iterator[str]:
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from of_callable(name, thing)
        return
    yield name
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from of_object(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing):
        yield from (f"{name} is a {base.__name__}" for base in thing.__mro__[1:-1]
                    if not base.__name__.startswith("_"))  # fmt: skip
        ours = [base for base in thing.__mro__ if base.__module__.startswith("dynhlo")]
        yield from (f"{name}.{field}" for field in thing.__annotations__ if field[0] != "_")
        members = {member for base in ours for member in vars(base)}
        for member in members - ({"__init__"} if thing.__name__ in MADE_BY_THE_PACKAGE else set()):
            value = getattr(thing, member)
            is_operator = member.startswith("__") and inspect.isfunction(value)
            if is_operator or not member.startswith("_"):
                yield from of_object(f"{name}.{member}", value)


def of_package(name: str) -> Iterator[str]:
    return of_object(name, importlib.import_module(name))


def main() -> None:
    listers = {"headers": of_headers, "command": of_command, "python": of_package}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=listers)
    parser.add_argument("subject", help="the include folder, the program, or the package's name")
    parser.add_argument("--record", action="store_true", help="makes today's the ones to keep")
    given = parser.parse_args()
    promises = set(listers[given.kind](given.subject))
    record = Path(__file__).with_name(f"{given.kind}.txt")
    recorded = set(record.read_text().splitlines())
    listed = recorded & set(record.with_name("breaks.txt").read_text().splitlines())
    if broken := sorted(recorded - promises - listed):
        heading = f"These promises of {record.name} no longer hold, and breaks.txt lacks them:"
        sys.exit("\n  ".join([heading, *broken]))
    if given.record:
        record.write_text("".join(f"{promise}\n" for promise in sorted(promises)))
    print(f"{len(recorded & promises)} promises of {record.name} hold; {len(listed)} listed breaks")


if __name__ == "__main__":
    main()

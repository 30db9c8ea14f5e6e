"""Times dynhlo beside XLA's CPU backend, checks that they agree, and prints Markdown tables.

Needs jax and numpy. Run it on an idle machine: python bench/compare.py --binary build/dynhlo
"""

import argparse
import fnmatch
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np
from loops import PROGRAMS
from numpy.typing import NDArray
from simulations import SIMULATIONS
from workloads import BATCHED_ARGUMENTS, WORKLOADS, Program

GROWTH = 10  # The larger size, in the table on scaling.
SPEED, START = 2, 3  # Columns of the tables beside XLA.
GENEROUS = 1000  # The bound over the actual size, in the table on bounds.


@dataclass
class Measurement:
    seconds: float
    start_seconds: float
    peak_bytes: int


def best(rounds: Sequence[Measurement]) -> Measurement:
    return Measurement(
        min(m.seconds for m in rounds),
        min(m.start_seconds for m in rounds),
        max(m.peak_bytes for m in rounds),
    )


class Xla:
    """A program compiled by XLA, and its result."""

    def __init__(self, program: Program) -> None:
        function, arguments = program
        self.arguments = jax.device_put(arguments)
        lowered = jax.jit(function, keep_unused=True).lower(*arguments)
        self.text: str = lowered.as_text()
        start = time.perf_counter()
        self.compiled = lowered.compile()
        self.results = jax.tree.leaves(jax.block_until_ready(self.compiled(*self.arguments)))
        self.start_seconds = time.perf_counter() - start

    def measure(self, seconds: float) -> Measurement:
        times: list[float] = []
        while len(times) < 3 or sum(times) < seconds:
            start = time.perf_counter()
            jax.block_until_ready(self.compiled(*self.arguments))
            times.append(time.perf_counter() - start)
        memory: Any = self.compiled.memory_analysis()
        peak = memory.temp_size_in_bytes + memory.output_size_in_bytes
        return Measurement(statistics.median(times), self.start_seconds, peak)


class Dynhlo:
    """A StableHLO module and its arguments, saved for the command."""

    def __init__(self, binary: str, stem: Path, text: str, arguments: list[NDArray[Any]]) -> None:
        self.binary = binary
        self.result = stem.with_suffix(".out.npz")
        self.words = [str(stem.with_suffix(".mlir")), str(stem.with_suffix(".npz"))]
        Path(self.words[0]).write_text(text, encoding="utf-8")
        np.savez(self.words[1], *arguments)

    def check(self, expected: list[Any]) -> None:
        subprocess.run([self.binary, "run", *self.words, "-o", self.result], check=True)
        with np.load(self.result) as results:
            for ours, theirs in zip(results.values(), expected, strict=True):
                np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)

    def measure(self, seconds: float) -> Measurement:
        words = [self.binary, "bench", *self.words, "--seconds", str(seconds), "--json"]
        report = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
        start = report["prepare_s"] + report["first_run_s"]
        return Measurement(report["median_s"], start, report["peak_bytes"])


@dataclass
class Bench:
    binary: str
    folder: Path
    seconds: float
    rounds: int

    def in_turns(self, *rivals: Xla | Dynhlo) -> list[Measurement]:
        rounds = [[rival.measure(self.seconds) for rival in rivals] for _ in range(self.rounds)]
        return [best(column) for column in zip(*rounds, strict=True)]

    def prepare(self, name: str, program: Program) -> tuple[Xla, Dynhlo]:
        xla = Xla(program)
        ours = Dynhlo(self.binary, self.folder / name, xla.text, program[1])
        ours.check(xla.results)
        return xla, ours

    def speed_row(self, name: str) -> list[float]:
        maker, size = (WORKLOADS | PROGRAMS | SIMULATIONS)[name]
        with jax.enable_x64(name not in WORKLOADS):
            xla, ours = self.in_turns(*self.prepare(name, maker(size)))
        return [
            xla.seconds * 1e3,
            ours.seconds * 1e3,
            xla.seconds / ours.seconds,
            xla.start_seconds / ours.start_seconds,
            ours.peak_bytes / xla.peak_bytes,
        ]

    def scaling_row(self, name: str) -> list[float]:
        maker, size = WORKLOADS[name]
        xla, ours, large_xla, large = self.in_turns(
            *self.prepare(name, maker(size)), *self.prepare(f"{name}_large", maker(GROWTH * size))
        )
        return [
            large_xla.seconds / xla.seconds,
            large.seconds / ours.seconds,
            large_xla.peak_bytes / xla.peak_bytes,
            large.peak_bytes / ours.peak_bytes,
        ]

    def bound_row(self, name: str) -> list[float]:
        maker, size = WORKLOADS[name]
        function, arguments = program = maker(size)
        xla, static = self.prepare(name, program)
        (batch,) = jax.export.symbolic_shape("batch")
        shapes = [
            jax.ShapeDtypeStruct(
                (batch, *a.shape[1:]) if i in BATCHED_ARGUMENTS[name] else a.shape, a.dtype
            )
            for i, a in enumerate(arguments)
        ]
        text = jax.export.export(jax.jit(function, keep_unused=True))(*shapes).mlir_module()
        bounded = Dynhlo(self.binary, self.folder / f"{name}_bounded", text, arguments)
        bounded.words += ["--bound", str(GENEROUS * size)]
        bounded.check(xla.results)
        exact, loose = self.in_turns(static, bounded)
        return [loose.seconds / exact.seconds, loose.peak_bytes / exact.peak_bytes]


def print_table(
    title: str, headings: list[str], names: Sequence[str], row: Callable[[str], list[float]]
) -> dict[str, list[float]]:
    """A heading that ends in "ms" is of times. The other columns are ratios, and get a mean."""
    if not names:
        return {}
    print(f"### {title}\n\n| Workload | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    rows = []
    for name in names:
        rows.append(row(name))
        print(f"| {name} | {' | '.join(f'{cell:.2f}' for cell in rows[-1])} |", flush=True)
    means = [
        "" if heading.endswith("ms") else f"**{statistics.geometric_mean(column):.2f}**"
        for heading, column in zip(headings, zip(*rows, strict=True), strict=False)
    ]
    print(f"| **Geometric mean** | {' | '.join(means)} |\n")
    return dict(zip(names, rows, strict=True))


def print_summary(rows: dict[str, list[float]]) -> None:
    print(f"| Over {len(rows)} programs | Geometric mean | Median | Worst |\n|---|--:|--:|--:|")
    for heading, column in ("Speed", SPEED), ("Start", START):
        ratios = [row[column] for row in rows.values()]
        figures = statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios)
        print(f"| {heading} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")
    print()


def save_plot(rows: dict[str, list[float]], path: Path) -> None:
    from matplotlib import pyplot

    names = sorted(rows, key=lambda name: rows[name][SPEED])
    speeds = [rows[name][SPEED] for name in names]
    figure, axes = pyplot.subplots(figsize=(7, 1 + len(names) / 5), layout="constrained")
    colours = ["#1d4ed8" if speed >= 1 else "#c2410c" for speed in speeds]
    axes.barh(names, [speed - 1 for speed in speeds], left=1, color=colours)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("XLA's time over dynhlo's")
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Software": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/dynhlo", help="the dynhlo command")
    parser.add_argument("--only", default="*", help="a pattern for the workloads' names")
    parser.add_argument(
        "--table",
        choices=["speed", "loops", "simulations", "scaling", "bounds"],
        help="print only this",
    )
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep modules and inputs")
    parser.add_argument("--plot", type=Path, help="a PNG file for the speeds; needs matplotlib")
    options = parser.parse_args()
    names = fnmatch.filter(WORKLOADS, options.only)
    loops = fnmatch.filter(PROGRAMS, options.only)
    simulations = fnmatch.filter(SIMULATIONS, options.only)
    if not names + loops + simulations:
        known = ", ".join(WORKLOADS | PROGRAMS | SIMULATIONS)
        parser.error(f"no workload matches {options.only}; there are {known}")
    Xla((jax.numpy.negative, [np.ones(1)]))  # XLA's own set-up is no part of a program's start.
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(
            options.binary, options.keep or Path(temporary), options.seconds, options.rounds
        )
        bench.folder.mkdir(parents=True, exist_ok=True)
        headings = ["XLA, ms", "dynhlo, ms", "Speed", "Start", "Memory"]
        rows: dict[str, list[float]] = {}
        for table, title, chosen in [
            ("speed", "Kernels and layers", names),
            ("loops", "Long loops", loops),
            ("simulations", "Simulations", simulations),
        ]:
            if options.table in (None, table):
                rows |= print_table(title, headings, chosen, bench.speed_row)
        if rows:
            print_summary(rows)
        if rows and options.plot:
            save_plot(rows, options.plot)
        if options.table in (None, "scaling"):
            headings = ["XLA's time", "dynhlo's time", "XLA's memory", "dynhlo's memory"]
            print_table(f"At {GROWTH} times the size", headings, names, bench.scaling_row)
        if options.table in (None, "bounds"):
            title = f"With a bound {GENEROUS} times the size"
            batched = [name for name in names if name in BATCHED_ARGUMENTS]
            print_table(title, ["Time", "Memory"], batched, bench.bound_row)


if __name__ == "__main__":
    main()

"""How triage's cost grows with cores, ops and weights. See --help."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import measure
from judge import read_cases
from measure import met
from programs import BUGS, write_layers_with_a_wrong_one, write_program

from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.system.storage import write_whole

SAMPLES = Path(__file__).resolve().parent.parent / "samples"
_SAMPLES_TO_TIME = ("amdgpu-backend", "distribution", "dominance", "loop-carried", "segfault")
_MEGABYTE = 10**6
_MEMORY_TARGET = 300 * _MEGABYTE

Line = list[str]  # measure, result, target, verdict


@dataclass(frozen=True)
class Bench:
    """The settings that the parts share."""

    toolchain: Toolchain
    folder: Path
    cap: float | None
    cases: Path | None
    growth_ops: int
    model_ops: int
    weight_bytes: int

    def reduce(self, ir: Path, flags: Sequence[str] = (), jobs: int = 2) -> measure.Reduced:
        """With no `flags`, those of the `// RUN:` line hold."""
        options = ["-j", str(jobs), *(["--time-limit", str(self.cap)] if self.cap else [])]
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        reduced = measure.reduce_cold(ir, flags, options, self.toolchain, folder)
        report = reduced.report
        click.echo(
            f"{ir.parent.name}/{ir.name}, -j {jobs}: {report['ops']['before']} to "
            f"{report['ops']['after']} ops, {report['compiles']} compiles, "
            f"{reduced.seconds:.1f} s, {_megabytes(reduced.own_memory)}",
            err=True,
        )
        return reduced

    def program(self, ops: int, bug: str, weight_bytes: int = 0) -> tuple[Path, int]:
        path = self.folder / "program.mlir"
        return path, write_program(path, ops, bug, weight_bytes)

    def verdict(self, holds: bool, *runs: measure.Reduced) -> str:
        """A run that did not get to a confirmed bundle by itself proves nothing."""
        if self.cap and any(run.seconds >= self.cap for run in runs):
            return "cut short by --cap"
        if not all(run.report["confirmed"] for run in runs):
            return "**not confirmed**"
        return met(holds)


def _megabytes(size: int) -> str:
    return f"{size / _MEGABYTE:,.0f} MB"


def help_time(bench: Bench) -> Iterator[Line]:
    commands = ([measure.installed_script("triage"), "--help"], [sys.executable, "-c", "pass"])
    # Taking turns shares any drift in the machine's speed between the two.
    turns = [[measure.median_seconds(argv, 1) for argv in commands] for _ in range(25)]
    ours, bare = map(statistics.median, zip(*turns, strict=True))
    result = f"{ours / bare:.1f} ({ours * 1000:.0f} ms, {bare * 1000:.0f} ms)"
    yield ["`triage --help` over `python -c pass`", result, "under 5", met(ours < 5 * bare)]


def jobs(bench: Bench) -> Iterator[Line]:
    inputs: list[tuple[Path, Sequence[str]]]
    if bench.cases:
        inputs = [(case.input, case.flags) for case in read_cases(bench.cases) if not case.is_hang]
    else:
        inputs = [(SAMPLES / f"{name}.mlir", ()) for name in _SAMPLES_TO_TIME]
    pairs = [(bench.reduce(ir, flags, 1), bench.reduce(ir, flags, 2)) for ir, flags in inputs]
    runs = [run for pair in pairs for run in pair]
    ratios = [one.seconds / two.seconds for one, two in pairs]
    ratio = statistics.geometric_mean(ratios)
    yield [
        f"Speed of `-j 2` over `-j 1`, geometric mean of {len(pairs)} inputs",
        f"{ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        "at least 1.5",
        bench.verdict(ratio >= 1.5, *runs),
    ]
    differing = sum(one.repro.read_bytes() != two.repro.read_bytes() for one, two in pairs)
    yield ["Results that depend on `-j`", str(differing), "0", bench.verdict(not differing, *runs)]


def growth(bench: Bench) -> Iterator[Line]:
    for bug in BUGS:
        path, few = bench.program(bench.growth_ops, bug)
        small = bench.reduce(path)
        path, many = bench.program(10 * few, bug)
        large = bench.reduce(path)
        sizes = f"{many:,} ops over {few:,}, {bug}"
        before, after = small.report["compiles"], large.report["compiles"]
        yield [
            f"Compiles for {sizes}",
            f"{after / before:.2f} ({after}, {before})",
            "under 3",
            bench.verdict(after < 3 * before, small, large),
        ]
        ratio = large.own_memory / small.own_memory
        yield [
            f"Own peak memory for {sizes}",
            f"{ratio:.2f} ({_megabytes(large.own_memory)}, {_megabytes(small.own_memory)})",
            "at most 10, and under 300 MB",
            bench.verdict(ratio <= 10 and large.own_memory < _MEMORY_TARGET, small, large),
        ]


def model(bench: Bench) -> Iterator[Line]:
    path, ops = bench.program(bench.model_ops, "bad dispatch")
    plain = measure.plain_compile_seconds(path, BUGS["bad dispatch"].flags, repeats=3)
    run = bench.reduce(path)
    yield [
        f"Time to the bundle over one failing compile, {ops:,} ops with one bad dispatch",
        f"{run.seconds / plain:.1f} ({run.seconds:.1f} s, {plain:.1f} s)",
        "under 5",
        bench.verdict(run.seconds < 5 * plain, run),
    ]
    if confirmed := run.confirmed_seconds:
        yield [
            "The same until the bundle is confirmed",
            f"{confirmed / plain:.1f} ({confirmed:.1f} s, {plain:.1f} s)",
            "at most 2.5, if the compile takes over 10 s",
            bench.verdict(confirmed <= 2.5 * plain, run) if plain > 10 else "",
        ]


def weights(bench: Bench) -> Iterator[Line]:
    path, ops = bench.program(bench.model_ops, "bad dispatch", bench.weight_bytes)
    run = bench.reduce(path)
    yield [
        f"Own peak memory, {ops:,} ops with {_megabytes(bench.weight_bytes)} of inline weights",
        f"{_megabytes(run.own_memory)} (in {run.seconds:.0f} s)",
        "under 300 MB",
        bench.verdict(run.own_memory < _MEMORY_TARGET, run),
    ]


def wrong_layer(bench: Bench) -> Iterator[Line]:
    path, flag = bench.folder / "layers.mlir", "--iree-hal-target-backends=vmvx"
    ops = write_layers_with_a_wrong_one(path, bench.model_ops)
    plain = _compile_seconds(path, [flag])
    argv = [measure.installed_script("triage"), "check", path, "--run", "--json", "--", flag]
    started = time.perf_counter()
    found = json.loads(subprocess.run(argv, capture_output=True).stdout)
    seconds, lines = time.perf_counter() - started, path.read_text().splitlines()
    is_named = any("fptosi" in lines[op["line"] + 1] for op in found.get("source", ()))
    yield [
        f"Time to name a wrong layer over one compile, {ops:,} ops",
        f"{seconds / plain:.1f} ({seconds:.1f} s, {plain:.1f} s)",
        "at most 10",
        met(seconds <= 10 * plain) if is_named else "**not named**",
    ]


def profile(bench: Bench) -> Iterator[Line]:
    flags = ["--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=x86-64-v3"]
    path = bench.folder / "layers.mlir"
    ops = write_layers_with_a_wrong_one(path, bench.model_ops // 2)
    plain = _compile_seconds(path, flags)
    argv = [measure.installed_script("triage"), "profile", str(path), "--", *flags]
    seconds = measure.median_seconds(argv, 3)
    yield [
        f"`profile` over one compile, {ops:,} ops",
        f"{seconds / plain:.1f} ({seconds:.1f} s, {plain:.1f} s)",
        "at most 2.5",
        met(seconds <= 2.5 * plain),
    ]


def _compile_seconds(ir: Path, flags: Sequence[str]) -> float:
    argv = [measure.installed_script("iree-compile"), str(ir), *flags, "-o", os.devnull]
    return measure.median_seconds(argv, 3)


PARTS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "help": help_time,
    "jobs": jobs,
    "growth": growth,
    "model": model,
    "weights": weights,
    "wrong-layer": wrong_layer,
    "profile": profile,
}


@click.command(context_settings={"show_default": True})
@click.option(
    "--part", "parts", multiple=True, type=click.Choice(list(PARTS)), help="Default: all."
)
@click.option("--cap", type=float, help="Seconds for one reduction. Default: no limit.")
@click.option(
    "--cases",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Cases for `jobs`, as for compare.py. Default: five of the samples.",
)
@click.option("--growth-ops", default=1000, help="The smaller program of `growth`.")
@click.option("--model-ops", default=5000, help="The program of `model` and `weights`.")
@click.option(
    "--weights-mb", default=1000, help="The weights. As text they take twice that on disk."
)
@click.option("-o", "output", type=click.Path(path_type=Path), help="Default: benchmarks/results.")
def main(
    parts: tuple[str, ...],
    cap: float | None,
    cases: Path | None,
    growth_ops: int,
    model_ops: int,
    weights_mb: int,
    output: Path | None,
) -> None:
    """Measure triage on two cores, as ratios within one run, from a cold cache.

    Each part is saved as it ends, and scaling.md covers every saved part. Own memory is the peak
    resident size of the triage process, without the compilers that it starts.

    \b
    Example:
      python benchmarks/scaling.py --part growth --part model
    """
    output = output or measure.RESULTS
    toolchain = find_toolchain(measure.installed_script("iree-compile"))
    machine = measure.prepare_machine(2, toolchain)
    for part in parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="scaling-") as folder:
            sizes = (growth_ops, model_ops, weights_mb * _MEGABYTE)
            try:
                lines = list(PARTS[part](Bench(toolchain, Path(folder), cap, cases, *sizes)))
            except (measure.RunFailed, ValueError) as error:
                lines = [[part, str(error), "", "**failed**"]]
        measure.save(output / f"scaling/{part}.json", {"machine": machine, "lines": lines})
    saved = [measure.load(path) for part in PARTS for path in output.glob(f"scaling/{part}.json")]
    machines = "; ".join(sorted({each["machine"] for each in saved}))
    table = measure.markdown_table(
        ["Measure", "Result", "Target", ""], [line for each in saved for line in each["lines"]]
    )
    write_whole(output / "scaling.md", f"# Scaling\n\nOn {machines}.\n\n{table}")
    click.echo(table)


if __name__ == "__main__":
    main()

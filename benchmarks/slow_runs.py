"""How well `--run --slower` finds and reduces slow generated code, and whether it cries wolf.

    python benchmarks/slow_runs.py CORPUS [--checks 50] [--compiler 'builds/{version}/bin']

Each folder of CORPUS has an `input.mlir` and a `case.json`, with the release, the flags and the
good side. A case of the kind `slow-run` also has `culprit_ops`, `culprit_lines` and `fused_lines`.
Any other is innocent: its two sides are about equally fast.

A slow case is checked and then reduced. The cost of naming its dispatch is the processor time of
triage and of all that it starts, apart from the runtime's tools, over that of one plain compile of
each side. An innocent case is checked many times, while a loop keeps another core busy.
Exits 1 if a target is missed.
"""

import contextlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from measure import markdown_table, met

from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version
from triage.compiler.toolchain import find_toolchain

RATIO = 2
OPS_TARGET, COMPILES_TARGET = 0.4, 4
_PLAIN_REPEATS = 3
# Runs triage, and then notes the processor time that went into the runtime's tools.
_NOTING_RUNS = """
import atexit, sys
import triage.compiler.launch as launch
note, start, runs = sys.argv.pop(1), launch.run_process, []
def noting(argv, *others, **options):
    outcome = start(argv, *others, **options)
    if argv[0].endswith(("iree-run-module", "iree-benchmark-module")):
        runs.append(outcome.processor_seconds)
    return outcome
launch.run_process = noting
atexit.register(lambda: open(note, "w").write(str(sum(runs))))
from triage.__main__ import main
main()
"""


class SlowCase:
    def __init__(self, folder: Path, compilers: str | None) -> None:
        self.name, self.input = folder.name, folder.resolve() / "input.mlir"
        self.labels: dict[str, Any] = json.loads((folder / "case.json").read_text())
        good = self.labels["good"]
        self.flags, self.good_flags = self.labels["flags"], good.get("flags", self.labels["flags"])
        self.compiler = _compiler(self.labels["compiler"], compilers)
        self.good_compiler = _compiler(good.get("compiler", self.labels["compiler"]), compilers)

    def triage(self, command: str) -> dict[str, Any]:
        """Run a command. Its JSON gains the `wall`, `processor` and `running` seconds."""
        options = ["--run", f"--slower={RATIO}", f"--compiler={self.compiler}", "--json"]
        options += [f"--device={self.labels['device']}"]
        options += [f"--input={each}" for each in self.labels["inputs"]]
        if self.good_flags != self.flags:
            options.append(f"--good-flags={shlex.join(self.good_flags)}")
        if self.good_compiler != self.compiler:
            options.append(f"--good-compiler={self.good_compiler}")
        with tempfile.TemporaryDirectory() as folder:
            note = Path(folder) / "runs"
            argv = [sys.executable, "-c", _NOTING_RUNS, str(note), command, str(self.input)]
            done, wall, processor = _timed([*argv, *options, "--", *self.flags], folder)
            if not done.stdout:
                raise click.ClickException(f"{self.name}: {done.stderr}")
            found: dict[str, Any] = json.loads(done.stdout)
            if "bundle" in found:
                found["repro"] = (Path(folder) / found["bundle"] / "repro.mlir").read_text()
            return found | {
                "wall": wall,
                "processor": processor,
                "running": float(note.read_text()),
            }

    def plain_seconds(self) -> float:
        """The processor time of one compile of each side."""
        total = 0.0
        for compiler, flags in ((self.compiler, self.flags), (self.good_compiler, self.good_flags)):
            argv = [str(compiler), str(self.input), *flags, "-o", os.devnull]
            total += min(_timed(argv, ".")[2] for _ in range(_PLAIN_REPEATS))
        return total

    def names_only_the_culprit(self, found: dict[str, Any]) -> bool:
        lines, culprits = {op["line"] for op in found["source"]}, set(self.labels["culprit_lines"])
        return culprits <= lines <= culprits | set(self.labels["fused_lines"])


def _compiler(version: str, template: str | None) -> Path:
    if template:
        return find_toolchain(template.format(version=version)).compile
    release = Version.parse(version)
    assert release is not None
    return WheelCache().toolchain(release, with_runtime=True).compile


def _timed(argv: list[str], folder: str) -> tuple[subprocess.CompletedProcess[str], float, float]:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, before = time.perf_counter(), used()
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=False)
    return done, time.perf_counter() - began, used() - before


@contextlib.contextmanager
def _busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as loop:
        try:
            yield
        finally:
            loop.kill()


def slow_row(case: SlowCase) -> tuple[list[str], bool]:
    checked, reduced = case.triage("check"), case.triage("reduce")
    compiles = (checked["processor"] - checked["running"]) / case.plain_seconds()
    share = reduced["ops"]["after"] / reduced["ops"]["before"]
    keeps = all(op in reduced["repro"] for op in case.labels["culprit_ops"])
    is_named = case.names_only_the_culprit(checked) and case.names_only_the_culprit(reduced)
    holds = [share <= OPS_TARGET and reduced["confirmed"], keeps, is_named]
    holds.append(compiles <= COMPILES_TARGET)
    row = [
        case.name,
        f"{checked['timing']['ratio']:.1f}",
        f"{reduced['ops']['before']} to {reduced['ops']['after']}, {share:.0%}: {met(holds[0])}",
        met(keeps),
        met(is_named),
        f"{compiles:.1f}: {met(holds[3])}",
        *(f"{each['wall']:.0f} s ({each['processor']:.0f} s)" for each in (checked, reduced)),
    ]
    return row, all(holds)


def innocent_row(case: SlowCase, checks: int) -> tuple[list[str], bool]:
    with _busy_core():
        timings = [case.triage("check")["timing"] for _ in range(checks)]
    verdicts = Counter(each["verdict"] for each in timings)
    ratios, rounds = ([each[key] for each in timings] for key in ("ratio", "rounds"))
    holds = verdicts["not-slower"] == checks
    row = [
        case.name,
        f"{verdicts['slower']} of {checks}",
        f"{checks - verdicts['slower'] - verdicts['not-slower']}: {met(holds)}",
        f"{min(ratios):.2f} to {max(ratios):.2f}",
        f"{min(rounds)} to {max(rounds)}",
    ]
    return row, holds


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--checks", default=50, help="How often each innocent case is checked.")
@click.option("--compiler", help="Where each release is, with {version} in the path [installed].")
def main(corpus: Path, checks: int, compiler: str | None) -> None:
    cases = [SlowCase(file.parent, compiler) for file in sorted(corpus.glob("*/case.json"))]
    slow = [slow_row(case) for case in cases if case.labels["kind"] == "slow-run"]
    header = ["Case", "Ratio", "Ops", "Keeps the op", "Source", "Compiles of each side to name it"]
    header += ["Check (processor)", "Reduce (processor)"]
    click.echo(markdown_table(header, [row for row, _ in slow]))
    others = [case for case in cases if case.labels["kind"] != "slow-run" and checks]
    innocent = [innocent_row(case, checks) for case in others]
    header = ["Case", "Alarms", "Other verdicts but not-slower", "Ratios", "Rounds"]
    click.echo(markdown_table(header, [row for row, _ in innocent]))
    click.echo(f"The load was {os.getloadavg()[1]:.1f}, on {os.cpu_count()} cores.")
    sys.exit(0 if all(holds for _, holds in (*slow, *innocent)) else 1)


if __name__ == "__main__":
    main()

"""Timed runs of `triage reduce` and of plain commands, and the results that are kept of them."""

import compileall
import json
import os
import platform
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

import triage
from triage.compiler.toolchain import Toolchain
from triage.system.storage import write_whole

RESULTS = Path(__file__).resolve().parent / "results"
FORMAT = 1

# Runs some Python, then notes the processor time and the peak resident size of that one process.
# `ru_maxrss` would not do: it survives exec, so it starts from this script's size.
_NOTING_OWN_COST = """
import atexit, sys, time
note = sys.argv.pop(1)
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: open(note, "w").write(f"{time.process_time()} {status()}"))
"""
COMMAND_LINE = "from triage.__main__ import main; main()"


class RunFailed(Exception):
    """A tool gave no result. The message is the last thing that it said."""


@dataclass(frozen=True)
class Timed:
    """One run of triage. `seconds` runs from start to exit, and `confirmed_seconds` to its
    announcement of a confirmed bundle. What is its `own` leaves out the programs that it starts.
    """

    status: int
    stdout: str
    stderr: str
    seconds: float
    confirmed_seconds: float | None
    own_seconds: float
    own_memory: int


@dataclass(frozen=True)
class Reduced(Timed):
    """`report` is what `reduce --json` printed."""

    report: dict[str, Any]
    repro: Path


def run_cold(arguments: Sequence[str | Path], folder: Path, code: str = COMMAND_LINE) -> Timed:
    """Run triage, or other Python `code`, in `folder` with an empty cache."""
    note = folder / "own-cost"
    argv = [sys.executable, "-c", _NOTING_OWN_COST + code, note, *arguments]
    confirmed, said = None, []
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile("w+") as stdout:
        environment = {**os.environ, "TRIAGE_CACHE_DIR": cache}
        started = time.perf_counter()
        with subprocess.Popen(
            argv, cwd=folder, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True
        ) as run:
            for line in run.stderr:
                said.append(line)
                if confirmed is None and line.split()[:1] == ["confirmed"]:
                    confirmed = time.perf_counter() - started
        seconds = time.perf_counter() - started
        stdout.seek(0)
        printed = stdout.read()
    own_seconds, _, status = note.read_text().partition(" ")
    memory = int(status.partition("VmHWM:")[2].split()[0]) << 10
    return Timed(
        run.returncode, printed, "".join(said), seconds, confirmed, float(own_seconds), memory
    )


def reduce_cold(
    ir: Path, flags: Sequence[str], options: Sequence[str], toolchain: Toolchain, folder: Path
) -> Reduced:
    """Run `triage reduce` with an empty cache. The bundle is left in the empty `folder`."""
    fixed = ["reduce", ir, "--json", "-o", "bundle", "--compiler", toolchain.compile]
    run = run_cold([*fixed, *options, "--", *flags], folder)
    if run.status != 0:
        raise RunFailed(f"exit {run.status}: {' '.join(run.stderr.strip().splitlines()[-2:])}")
    report = json.loads(run.stdout)
    return Reduced(**vars(run), report=report, repro=folder / report["bundle"] / "repro.mlir")


def median_seconds(argv: Sequence[str], repeats: int, *, fails: bool = False) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
        if (run.returncode != 0) != fails:
            raise RunFailed(f"{Path(argv[0]).name} exited with {run.returncode}")
    return statistics.median(times)


def plain_compile_seconds(
    ir: Path, flags: Sequence[str], repeats: int, binary: Path | None = None
) -> float:
    """One failing compile as a user runs it: through pip's launcher, or with that `binary`."""
    argv = [str(binary or installed_script("iree-compile")), str(ir), *flags, "-o", os.devnull]
    return median_seconds(argv, repeats, fails=True)


def installed_script(name: str) -> str:
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if found is None:
        raise click.ClickException(f"{name} is not installed; run `pip install -e '.[dev]'`")
    return found


def prepare_machine(cores: int, toolchain: Toolchain) -> str:
    """Keep this process and all that it starts to `cores` cores, and describe the conditions."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmarks need Linux, to pin cores and measure memory")
    allowed = sorted(os.sched_getaffinity(0))
    if cores > len(allowed):
        raise click.ClickException(f"{cores} cores are needed, and only {len(allowed)} can be used")
    os.sched_setaffinity(0, allowed[:cores])
    compileall.compile_dir(Path(triage.__file__).parent, quiet=1)  # as pip does, if not editable
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    models = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    processor = models[0].partition(": ")[2] if models else platform.machine()
    symbolizer = "with" if shutil.which("llvm-symbolizer") else "without"
    return (
        f"{cores} cores of {processor}, Python {platform.python_version()}, "
        f"IREE {toolchain.version.split()[0]}, {symbolizer} llvm-symbolizer"
    )


def save(path: Path, fields: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps({"format": FORMAT, **fields}) + "\n")


def load(path: Path) -> dict[str, Any]:
    fields: dict[str, Any] = json.loads(path.read_text())
    if fields.pop("format", 1) > FORMAT:
        raise click.ClickException(
            f"{path} is in a newer format; remove it, or update the checkout"
        )
    return fields


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"

    return line(header) + "|---" * len(header) + "|\n" + "".join(map(line, rows))


def met(holds: bool) -> str:
    return "met" if holds else "**missed**"

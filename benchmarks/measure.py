"""Timed runs of `triage reduce` and of plain commands, and the results that are kept of them."""

import json
import os
import platform
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from triage.compiler.toolchain import Toolchain
from triage.system.storage import write_whole

RESULTS = Path(__file__).resolve().parent / "results"
FORMAT = 1

# Runs triage, then notes the peak resident size of that one process. `ru_maxrss` would not do: it
# survives exec, so it starts from this script's size.
_WITH_PEAK_MEMORY = """
import atexit, sys
note = sys.argv.pop(1)
atexit.register(lambda: open(note, "w").write(open("/proc/self/status").read()))
from triage.__main__ import main
main()
"""


class RunFailed(Exception):
    """A tool gave no result. The message is the last thing that it said."""


@dataclass(frozen=True)
class Reduced:
    """`report` is what `reduce --json` printed. `seconds` runs from start to exit."""

    report: dict[str, Any]
    repro: Path
    seconds: float
    own_memory: int


def reduce_cold(
    ir: Path, flags: Sequence[str], options: Sequence[str], toolchain: Toolchain, folder: Path
) -> Reduced:
    """Run `triage reduce` with an empty cache. The bundle is left in the empty `folder`."""
    status = folder / "status"
    argv = [sys.executable, "-c", _WITH_PEAK_MEMORY, str(status), "reduce", str(ir), "--json"]
    argv += ["-o", "bundle", "--compiler", str(toolchain.compile), *options, "--", *flags]
    environment = {**os.environ, "TRIAGE_CACHE_DIR": str(folder / "cache")}
    started = time.perf_counter()
    run = subprocess.run(argv, cwd=folder, env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if run.returncode != 0:
        raise RunFailed(f"exit {run.returncode}: {' '.join(run.stderr.strip().splitlines()[-2:])}")
    report = json.loads(run.stdout)
    peak_kilobytes = int(status.read_text().partition("VmHWM:")[2].split()[0])
    return Reduced(report, folder / report["bundle"] / "repro.mlir", seconds, peak_kilobytes << 10)


def median_seconds(argv: Sequence[str], repeats: int, *, fails: bool = False) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        run = subprocess.run(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
        if (run.returncode != 0) != fails:
            raise RunFailed(f"{Path(argv[0]).name} exited with {run.returncode}")
    return statistics.median(times)


def plain_compile_seconds(ir: Path, flags: Sequence[str], repeats: int) -> float:
    """One failing compile as a user runs it: through pip's launcher."""
    argv = [installed_script("iree-compile"), str(ir), *flags, "-o", os.devnull]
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

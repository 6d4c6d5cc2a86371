"""What `triage matrix` costs on top of its compiles, and what a second run costs.

    python benchmarks/matrix_speed.py [--cells 1000] [-j N] [--json]

The same compiles run under `xargs -P` with the native binary, as a sweep with an empty cache,
and as that sweep again. Both ratios are to the `xargs` time of this run. The inputs are numbered
copies of the samples, so no two cells share a compile. Exits 1 if a ratio misses its target.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from triage.commands.matrix.flag_sets import load_flag_sets
from triage.compiler.case import QUICK_STACKS
from triage.compiler.toolchain import find_toolchain
from triage.system.pool import default_jobs

SAMPLES = Path(__file__).resolve().parent.parent / "samples" / "matrix"
COLD_TARGET, WARM_TARGET = 1.15, 1 / 20


def write_inputs(folder: Path, count: int) -> list[Path]:
    samples = sorted(SAMPLES.glob("*.mlir"))
    folder.mkdir()
    for number in range(count):
        sample = samples[number % len(samples)]
        text = sample.read_text().replace(f"@{sample.stem}(", f"@{sample.stem}_{number}(")
        (folder / f"{number:05}_{sample.name}").write_text(text)
    return sorted(folder.iterdir())


def four_sets() -> dict[str, list[str]]:
    """The sample's three flag sets and one more, so that round numbers of cells come out."""
    sample = load_flag_sets(SAMPLES / "flag-sets.yaml")
    added = {name: flags.words for name, flags in sample.sets.items()}
    added["O2"] = ("--iree-opt-level=O2",)
    return {name: [*sample.base.words, *flags] for name, flags in added.items()}


def timed(argv: list[str], stdin: str, env: dict[str, str]) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(
        argv, input=stdin, env={**os.environ, **env}, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - started
    if argv[0] != "xargs" and done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return seconds, done.stdout


def run(cells: int, jobs: int, folder: Path) -> dict[str, object]:
    toolchain, sets = find_toolchain(), four_sets()
    inputs = write_inputs(folder / "inputs", -(-cells // len(sets)))
    (folder / "sets.yaml").write_text(json.dumps({"sets": sets}))
    (folder / "out").mkdir()
    lines = [
        " ".join(f'"{word}"' for word in [path, *flags, "-o", folder / "out" / (name + path.name)])
        for path in inputs
        for name, flags in sets.items()
    ]
    xargs = ["xargs", "-P", str(jobs), "-L", "1", str(toolchain.compile)]
    sweep = [sys.executable, "-m", "triage", "matrix", str(folder / "inputs"), "--json"]
    sweep += ["--flag-sets", str(folder / "sets.yaml"), "-j", str(jobs)]
    cache = {"TRIAGE_CACHE_DIR": str(folder / "cache")}

    timed(xargs, lines[0] + "\n", QUICK_STACKS)  # neither side pays to read the compiler from disk
    # Half on each side of the sweep shares any drift in the machine's speed between the two.
    before, after = ("".join(f"{line}\n" for line in lines[half::2]) for half in (0, 1))
    plain = timed(xargs, before, QUICK_STACKS)[0]
    cold, first = timed(sweep, "", cache)
    plain += timed(xargs, after, QUICK_STACKS)[0]
    warm, second = timed(sweep, "", cache)

    first_cells, second_cells = json.loads(first)["cells"], json.loads(second)["cells"]
    failing = sum(cell["failure"] is not None for cell in first_cells)
    assert len(first_cells) == len(lines) and not any(cell["cached"] for cell in first_cells)
    assert second_cells == [{**cell, "cached": True} for cell in first_cells]
    assert len(list((folder / "out").iterdir())) == len(lines) - failing, "xargs did other work"
    return {
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "compiler": toolchain.version,
        "cells": len(lines),
        "failing_cells": failing,
        "jobs": jobs,
        "xargs_seconds": round(plain, 2),
        "cold_seconds": round(cold, 2),
        "warm_seconds": round(warm, 2),
        "cold_ratio": round(cold / plain, 4),
        "warm_ratio": round(warm / plain, 4),
        "targets_met": cold / plain <= COLD_TARGET and warm / plain < WARM_TARGET,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cells", type=int, default=1000)
    parser.add_argument("-j", "--jobs", type=int, default=default_jobs())
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = run(arguments.cells, arguments.jobs, Path(folder))
    rows = "\n".join(f"{name:>14}  {value}" for name, value in result.items())
    print(json.dumps(result, indent=2) if arguments.json else rows)
    sys.exit(0 if result["targets_met"] else 1)


if __name__ == "__main__":
    main()

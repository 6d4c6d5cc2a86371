"""Measures what `triage watch` costs a script that passes, and what it finds in those that fail.

    python benchmarks/watch.py overhead [--repeats N] [NAME...]
    python benchmarks/watch.py models [NAME...]
    python benchmarks/watch.py cases FOLDER

The scripts are those of `watched_scripts.py`. The public models are downloaded from Hugging Face.
"""

import contextlib
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from shutil import copytree
from typing import Any

import click

from triage.commands.watch.command import run_watched

SCRIPTS = Path(__file__).resolve().with_name("watched_scripts.py")
MAX_OVERHEAD, MAX_OPS = 1.2, 20
PR_SET_CHILD_SUBREAPER = 36  # of Linux: orphans become children of this process


def processor_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def timed(action: Callable[[], Any]) -> tuple[float, float]:
    """Return the wall time of an action, and the processor time of it and its children."""
    wall, processor = time.perf_counter(), processor_seconds()
    action()
    return time.perf_counter() - wall, processor_seconds() - processor


def watched(argv: Sequence[str], folder: Path | str) -> dict[str, Any]:
    """Run `triage watch --json`. `result` is its last line, and `seconds` its processor time."""
    words = [sys.executable, "-m", "triage", "watch", "--json", "--", *argv]
    started = processor_seconds()
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    time.sleep(2)  # the framework's process ends just after triage, and counts once it is reaped
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    result, seconds = done.stderr.strip().splitlines()[-1].strip(), processor_seconds() - started
    return {**json.loads(done.stdout), "result": result, "seconds": seconds}


@click.group(help=__doc__)
def main() -> None:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


@main.command()
@click.option("--repeats", default=3, help="How often each script runs each way.")
@click.argument("names", nargs=-1)
def overhead(repeats: int, names: Sequence[str]) -> None:
    """Time passing scripts alone, under capture, and with the examination that follows."""
    print("script: alone (wall, processor); captured, as ratios; examination, in processor seconds")
    for name in names or ("small", "loop", "minilm"):
        argv = [sys.executable, str(SCRIPTS), name]
        alone, captured = [], []
        for _ in range(repeats):  # in turn, so that a change in the machine's load hits both
            alone.append(timed(lambda argv=argv: subprocess.run(argv, check=True)))
            captured.append(timed(lambda argv=argv: run_watched(argv, to_stderr=True)))
        wall, processor = map(statistics.median, zip(*alone, strict=True))
        with_wall, with_processor = map(statistics.median, zip(*captured, strict=True))
        with tempfile.TemporaryDirectory() as folder:
            document = watched(argv, folder)
        examination = document["seconds"] - with_processor
        print(
            f"{name}: {wall:.1f} s, {processor:.1f} s; {with_wall / wall:.2f}, "
            f"{with_processor / processor:.2f} (target {MAX_OVERHEAD}); {examination:.1f} s for "
            f"{document['examined_runs']} of {document['calls']['runs']} runs; "
            f"{document['result']}",
            flush=True,
        )


@main.command()
@click.argument("names", nargs=-1)
def models(names: Sequence[str]) -> None:
    """Watch public models, of which each `faulty-` one has an op that IREE gets wrong."""
    for name in names or ("minilm", "dinov2", "faulty-reranker"):
        with tempfile.TemporaryDirectory() as folder:
            document = watched([sys.executable, str(SCRIPTS), name], folder)
        print(f"{name}: status {document['status']}, {document['seconds']:.0f} s of processor time")
        for each in document["reductions"]:
            print(f"  {each['failure']['kind']}, {each['ops']}, {each['source'][:1]}")
        for each in (*document["remarks"], *document["notices"], document["result"]):
            print(f"  {each}", flush=True)


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
def cases(folder: Path) -> None:
    """Check each labelled script in FOLDER, which has a `case.json` beside it."""
    met, files = 0, sorted(folder.glob("*/case.json"))
    for file in files:
        case = json.loads(file.read_text())
        with tempfile.TemporaryDirectory() as scratch:
            copy = copytree(file.parent, Path(scratch) / "case", copy_function=_copy_writable)
            document = watched([sys.executable, *case["command"]], copy)
            misses = _misses(case, document, copy)
            sizes = [
                (each["ops"]["after"], (copy / each["bundle"] / "repro.py").exists())
                for each in document["reductions"]
            ]
        met += not misses
        seconds = document["seconds"]
        print(f"{file.parent.name}: {misses or 'met'}; (ops, repro.py) {sizes}; {seconds:.0f} s")
    print(f"{met}/{len(files)} cases meet every target")


def _copy_writable(source: str, target: str) -> None:
    Path(target).write_bytes(Path(source).read_bytes())


def _misses(case: dict[str, Any], document: dict[str, Any], folder: Path) -> list[str]:
    status = case["status"] if case["status"] >= 0 else 128 - case["status"]
    reductions = document["reductions"]
    checks = {"status": document["status"] == status}
    checks["bundles"] = len(reductions) == (case["kind"] != "innocent")
    for each in reductions:
        bundle = folder / each["bundle"]
        ir, output = ((bundle / name).read_text() for name in ("repro.mlir", "stderr.txt"))
        checks["confirmed"] = each["confirmed"]
        checks["kind"] = each["failure"]["kind"] == case["kind"]
        checks["message"] = all(text in output for text in case["match"])
        checks["size"] = each["ops"]["after"] <= MAX_OPS
        checks["ops"] = all(op in ir for op in case["culprit_ops"])
        checks["line"] = [op["line"] for op in each["source"][:1]] == [case["culprit_line"]]
    return [name for name, is_met in checks.items() if not is_met]


if __name__ == "__main__":
    main()

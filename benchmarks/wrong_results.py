"""Programs that go wrong when they are run, and innocent ones that seem to. See --help."""

import fnmatch
import json
import os
import resource
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from judge import Judge
from measure import installed_script

from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version
from triage.compiler.runtime import find_runtime
from triage.compiler.toolchain import Toolchain

_FAULTS = ("wrong-result", "runtime-error")


def _release(version: str) -> Toolchain:
    return WheelCache().toolchain(Version.parse(version), with_runtime=True)


@dataclass(frozen=True)
class RunCase:
    folder: Path
    labels: dict[str, Any]

    def triage(self, command: str, *options: str | Path) -> subprocess.CompletedProcess[str]:
        argv = [installed_script("triage"), command, self.folder / "input.mlir", "--run", "--json"]
        argv += ["--compiler", _release(self.labels["compiler"]).compile]
        argv += ["--device", self.labels["device"], *options, "--", *self.labels["flags"]]
        return subprocess.run(argv, capture_output=True, text=True)

    def values(self, option: str, stem: str) -> list[str]:
        return [f"{option}=@{file}" for file in sorted(self.folder.glob(f"{stem}_*.npy"))]

    def good_options(self) -> list[str]:
        good, options = self.labels["good"], []
        if "compiler" in good:
            options.append(f"--good-compiler={_release(good['compiler']).compile}")
        if "flags" in good:
            options.append(f"--good-flags={shlex.join(good['flags'])}")
        return options

    def plain_seconds(self) -> float:
        """One compile through pip's launcher, which starts the release that Python imports."""
        site = _release(self.labels["compiler"]).compile.parents[3]
        argv = [installed_script("iree-compile"), self.folder / "input.mlir", "-o", os.devnull]
        started = time.perf_counter()
        subprocess.run([*argv, *self.labels["flags"]], env={**os.environ, "PYTHONPATH": str(site)})
        return time.perf_counter() - started


def _status(bundle: Path, release: str, flags: list[str]) -> int | None:
    """That of a run with the bundle's `run.flags`, or `None` if it does not compile."""
    build = _release(release)
    quiet = {"cwd": bundle, "capture_output": True}
    if subprocess.run([build.compile, "repro.mlir", *flags, "-o", "../m.vmfb"], **quiet).returncode:
        return None
    argv = [find_runtime(build), "--module=../m.vmfb", "--flagfile=run.flags"]
    return subprocess.run(argv, **quiet).returncode


def _reduce(case: RunCase, bundle: Path, names_good: bool) -> dict[str, Any]:
    labels, options = case.labels, case.values("--input", "input")
    if names_good or labels["needs_expected"]:
        options += case.good_options()
    started = time.perf_counter()
    done = case.triage("reduce", "-o", bundle, "--force", *options)
    seconds = time.perf_counter() - started
    if done.returncode:
        return {"right": False, "error": done.stderr.strip().splitlines()[-2:]}
    report, good = json.loads(done.stdout), labels["good"]
    text, own = (bundle / "repro.mlir").read_text(), labels["compiler"]
    checks = {
        "culprits kept": all(op in text for op in labels["culprit_ops"]),
        "bad side fails": bool(_status(bundle, own, report["flags"])),
    }
    if good:  # else no build is known to be right
        side = good.get("compiler", own), good.get("flags", report["flags"])
        checks["good side passes"] = _status(bundle, *side) == 0
    return {
        "right": report["confirmed"] and all(checks.values()),
        "missed": [name for name, holds in checks.items() if not holds],
        "ops": Judge(_release(own)).size(bundle / "repro.mlir").ops,
        "minimal_ops": labels["minimal_ops"],
        "plain_compiles": round(seconds / case.plain_seconds(), 1),
    }


def _check(case: RunCase) -> dict[str, Any]:
    inputs, expected = case.values("--input", "input"), case.values("--expected-output", "expected")
    runs = [case.triage("check", *options) for options in ([], inputs, inputs + expected)]
    verdicts = [(json.loads(run.stdout).get("run") or {}).get("verdict") for run in runs]
    return {"right": not any(run.returncode for run in runs), "verdicts": verdicts}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--case", "glob", default="*", help="A case's name, or a glob.")
@click.option(
    "--name-good", is_flag=True, help="Name the right build, even where one can be found."
)
@click.option("--keep", type=click.Path(path_type=Path), help="A folder for the bundles.")
def main(folder: Path, glob: str, name_good: bool, keep: Path | None) -> None:
    """Reduce each faulty case of FOLDER, and check each innocent one.

    A case is a folder with input.mlir, input_N.npy, expected_N.npy and case.json, which has
    `compiler`, `flags`, `device` and `kind`. A faulty one adds `good`, `needs_expected`,
    `culprit_ops` and `minimal_ops`. It is right if its culprits stay, and run.flags fails on the
    faulty build and passes on the good one: that is the fix check of a wrong result. An innocent
    one is right if it is not blamed with made-up inputs, its own, or its expected outputs.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(folder.resolve().glob("*/case.json")):
            case = RunCase(path.parent, json.loads(path.read_text()))
            if fnmatch.fnmatch(case.folder.name, glob):
                bundle = (keep or Path(scratch)).resolve() / case.folder.name
                is_faulty = case.labels["kind"] in _FAULTS
                results.append(_reduce(case, bundle, name_good) if is_faulty else _check(case))
                click.echo(f"{case.folder.name}: {results[-1]}")
    click.echo(f"{sum(each['right'] for each in results)} of {len(results)} are right")
    if costs := [each["plain_compiles"] for each in results if "plain_compiles" in each]:
        click.echo(f"the median reduction takes {statistics.median(costs):.0f} plain compiles")


if __name__ == "__main__":
    main()

"""One reducer's run on one case, and what the failing and the fixing release say of its result."""

import json
import os
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
from compare import Contest
from fix_check_cases import FixCase
from judge import COMPILE_TIMEOUT, Judge
from lit_agreement import by_hand
from measure import installed_script
from peers import find_peer

from triage.compiler.releases.cache import WheelCache
from triage.compiler.releases.versions import Version

_RELEASES = WheelCache()
_ERROR = re.compile(r"(?:\berror:|LLVM ERROR).*")


def judge_on(release: str) -> Judge:
    """The release is installed first, if need be."""
    return Judge(_RELEASES.toolchain(Version.parse(release)))


def first_error(release: str, ir: Path, flags: Sequence[str]) -> str | None:
    """`None` if the release compiles `ir`. It can print an error and still exit 0."""
    try:
        compiled = subprocess.run(
            [judge_on(release).toolchain.compile, ir.name, *flags, "-o", os.devnull],
            cwd=ir.parent,
            env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
            capture_output=True,
            timeout=COMPILE_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return f"still compiling after {COMPILE_TIMEOUT} s"
    output = compiled.stderr.decode(errors="replace")
    if error := _ERROR.search(output):
        return error[0][:300]
    if compiled.returncode < 0:
        return f"signal {-compiled.returncode}"
    return f"exit {compiled.returncode}: {output[:300]}" if compiled.returncode else None


def check(case: FixCase, ir: Path, flags: Sequence[str]) -> dict[str, Any]:
    """The size of a reduction, and whether it `passes`: `None` if the case has no known fix."""
    judge = judge_on(case.fails_on)
    size = judge.size(ir)
    if size is None or not judge.fails(case.failure, ir, flags):
        # Any release compiles an empty module, so a fix says nothing of IR that never failed.
        return _nothing(case, f"does not show the failure on {case.fails_on}")
    if case.fixed_in is None:
        return {**asdict(size), "passes": None, "error": None}
    error = first_error(case.fixed_in, ir, flags)
    if error and judge_on(case.fixed_in).size(ir) is None:
        error = f"not valid IR in {case.fixed_in}: {error}"
    return {**asdict(size), "passes": error is None, "error": error}


def check_regression_test(case: FixCase, test: Path) -> dict[str, bool | None]:
    """Whether its RUN lines fail on the faulty release, and pass on the one that fixed it."""
    if not test.exists():
        return {"fails": False, "passes": False if case.fixed_in else None}
    faulty = judge_on(case.fails_on)
    timeout = faulty.hang_timeout if case.failure.is_hang else COMPILE_TIMEOUT
    passes = None
    if case.fixed_in:
        passes = by_hand(test, judge_on(case.fixed_in).toolchain, COMPILE_TIMEOUT) == "passes"
    return {"fails": by_hand(test, faulty.toolchain, timeout) == "fails", "passes": passes}


def _nothing(case: FixCase, why: str) -> dict[str, Any]:
    return {"ops": None, "bytes": None, "passes": False if case.fixed_in else None, "error": why}


def _processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def plain_processor_seconds(case: FixCase, repeats: int = 3) -> float:
    """The cost of one failing compile as a user runs it: through pip's launcher."""
    # The launcher starts the release that Python imports, which lies in iree/compiler/_mlir_libs.
    site = judge_on(case.fails_on).toolchain.compile.parents[3]
    argv = [installed_script("iree-compile"), case.failure.input, *case.failure.flags]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    costs = []
    for _ in range(repeats):
        before = _processor_seconds()
        subprocess.run([*argv, "-o", os.devnull], env=environment, capture_output=True)
        costs.append(_processor_seconds() - before)
    return round(statistics.median(costs), 3)


@dataclass(frozen=True)
class Reducer:
    """A tool and its settings. It is given the failing release, and never told of the fix."""

    tool: str
    program: str | None
    jobs: int
    options: tuple[str, ...]
    cap: float

    def run(self, case: FixCase, kept: Path | None) -> dict[str, Any]:
        """Reduce and check. The bundle, or a peer's result, is copied to the folder `kept`."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            folder = Path(name)
            run = self._run_triage if self.tool == "triage" else self._run_peer
            result = run(case, folder)
            if kept and (folder / "bundle").exists():
                shutil.rmtree(kept, ignore_errors=True)
                shutil.copytree(folder / "bundle", kept)
        size = judge_on(case.fails_on).size(case.failure.input)
        if self.tool == "triage" and case.fixed_in is None and not case.failure.is_hang:
            result["plain_seconds"] = plain_processor_seconds(case)
            result["is_dispatch"] = case.failure.is_dispatch
        return {"bug": case.bug, "input": size and asdict(size), **result}

    def _run_triage(self, case: FixCase, folder: Path) -> dict[str, Any]:
        judge = judge_on(case.fails_on)
        shutil.copyfile(case.failure.input, folder / "input.mlir")
        argv = [self.program, "reduce", "input.mlir", "--json", "-o", "bundle"]
        argv += ["--compiler", judge.toolchain.compile, "-j", str(self.jobs)]
        if case.failure.is_hang:
            argv += ["--timeout", str(judge.hang_timeout)]
        # An empty cache, but for the releases, which only an option makes triage look at.
        cache = folder / "cache"
        cache.mkdir()
        _RELEASES.folder.mkdir(parents=True, exist_ok=True)
        (cache / _RELEASES.folder.name).symlink_to(_RELEASES.folder)
        started, used = time.perf_counter(), _processor_seconds()
        run = subprocess.run(
            [*argv, *self.options, "--", *case.failure.flags],
            cwd=folder,
            env={**os.environ, "TRIAGE_CACHE_DIR": str(cache)},
            capture_output=True,
            text=True,
        )
        wall, used = time.perf_counter() - started, _processor_seconds() - used
        repro, smallest = folder / "bundle/repro.mlir", folder / "bundle/smallest.mlir"
        if not repro.exists():
            said = " ".join(run.stderr.strip().splitlines()[-2:])
            return {"repro": _nothing(case, f"no bundle, exit {run.returncode}: {said}")}
        report = json.loads(run.stdout)
        return {
            "repro": check(case, repro, report["flags"]),
            "smallest": check(case, smallest, report["flags"]) if smallest.exists() else None,
            "regression_test": check_regression_test(case, folder / "bundle/regression-test.mlir"),
            "confirmed": report["confirmed"],
            "stopped": report["stopped"],
            "compiles": report["compiles"],
            "processor_seconds": round(used, 2),
            "wall_seconds": round(wall, 2),
        }

    def _run_peer(self, case: FixCase, folder: Path) -> dict[str, Any]:
        judge = judge_on(case.fails_on)
        program = find_peer(self.tool, self.program, judge.toolchain)
        if program is None:
            raise click.UsageError(f"{self.tool} is not installed; give its path")
        repro = folder / "bundle/repro.mlir"
        repro.parent.mkdir()
        contest = Contest(judge, self.jobs, self.cap, machine="")
        run = contest.run_peer(self.tool, program, case.failure, folder, repro)
        flags = case.failure.flags
        return {
            "repro": check(case, repro, flags) if run.size else _nothing(case, run.note),
            "stopped": run.note or ("time-limit" if run.seconds >= self.cap else None),
            "compiles": run.trials,
            "wall_seconds": round(run.seconds, 2),
        }

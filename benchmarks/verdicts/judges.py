"""Give a case to `triage` and to its two peers, each with its default tolerances."""

import contextlib
import json
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any

import psutil

from . import values
from .cases import Case, case_folder, split_of
from .iree_tools import run_command
from .scoring import CaseResult, Outcome, triage_outcome


def triage_command(triage: Path, case: Case) -> list[str]:
    """The command that has `triage` judge a case, to be run in the case's folder."""
    argv = [str(triage), "check", case.source, "--run", "--json", "--jobs=1"]
    argv += [f"--input={value}" for value in case.inputs]
    if case.kind == "bad-compiler":
        argv += ["--compiler=compiler/iree-compile", f"--good-compiler={case.compiler}"]
    else:
        argv.append(f"--compiler={case.compiler}")
        if case.good_flags is None:
            argv += [f"--expected-output={value}" for value in case.reference]
        else:
            argv.append(f"--good-flags={shlex.join(case.good_flags)}")
    return [*argv, "--", *case.flags]


def _run_triage(
    argv: list[str], folder: Path, timeout_seconds: float
) -> tuple[int | None, dict[str, Any], str]:
    """Its status (`None` if it ran too long), the `run` of its report, and any other message."""
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, cwd=folder, errors="replace", **pipes) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout_seconds)
        except subprocess.TimeoutExpired:
            children = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.kill()
            return None, {}, f"no verdict in {timeout_seconds:g} s"
    try:
        run = json.loads(stdout).get("run") or {}
    except json.JSONDecodeError:
        run = {}
    return process.returncode, run, " ".join((stderr.strip() or stdout).split())[-300:]


def _ask_run_module(case: Case, folder: Path) -> Outcome:
    argv = run_command(case.runtime, "module.vmfb", case.inputs)
    argv += [f"--expected_output={value}" for value in case.reference]
    done = subprocess.run(argv, cwd=folder, capture_output=True, errors="replace")
    if done.returncode == 0:
        return "passed"
    return "differs" if "[FAILED]" in done.stdout else "other"


def _ask_assert_close(case: Case, folder: Path) -> Outcome:
    import torch

    from .front_ends.from_torch import to_tensor

    actual, reference = (
        [to_tensor(values.load(folder, value)) for value in side]
        for side in (case.actual, case.reference)
    )
    try:
        torch.testing.assert_close(actual, reference)
    except AssertionError:
        return "differs"
    return "passed"


def judge_case(cache: Path, case: Case, triage: Path, timeout_seconds: float) -> CaseResult:
    """Ask all three judges. The peers cannot judge a case that names no reference.

    Where the reference is a build, the peers get that build's results as their expected outputs.
    """
    folder, argv = case_folder(cache, case.name), triage_command(triage, case)
    started = time.perf_counter()
    status, run, message = _run_triage(argv, folder, timeout_seconds)
    seconds = time.perf_counter() - started
    outcomes = {"triage": triage_outcome(status, run.get("verdict"))}
    if case.reference:
        outcomes["iree-run-module"] = _ask_run_module(case, folder)
        outcomes["assert_close"] = _ask_assert_close(case, folder)
    return CaseResult(
        name=case.name,
        element_type=case.element_type,
        kind=case.kind,
        split=split_of(case.program),
        fault_size=case.fault_size,
        outcomes=outcomes,
        verdict=run.get("verdict"),
        status=status,
        reason=run.get("reason") if run else message,
        allowance=run.get("allowance"),
        seconds=round(seconds, 2),
        command=f"cd {shlex.quote(str(folder))} && {shlex.join(argv)}",
    )

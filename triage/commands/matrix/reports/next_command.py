"""Chooses the command to run after a sweep, which looks into its regression or its first bug."""

import shlex
from collections.abc import Sequence

from triage.classifiers import Kind
from triage.commands.matrix.blockers import Blocker
from triage.commands.matrix.reports.report import Report
from triage.commands.matrix.results import CellResult

_COMPILE_OPTIONS = ("--compiler=", "--timeout=", "--memory-limit=")


def next_command(report: Report, options: Sequence[str] = ()) -> str | None:
    """The command, if there is anything to look into. It gets those of `options` that it needs."""
    regressions = report.changes_in("worse")
    for change in regressions:
        if change.bug and not report.bundles:
            return _command_for(change.result, change.bug, options)
    for change in regressions:
        if change.reason == "more-dispatches" and change.before:
            limit = _dispatch_limit(report, change.before.dispatches or 0)
            return _command("reduce", [*limit, *_for_compiling(options)], change.result)
    groups = [group for group in report.matrix.groups if not report.known_bundles(group)]
    if not groups or report.bundles:
        return None
    bugs = [group for group in groups if group.failure.kind is not Kind.INVALID_INPUT]
    group = (bugs or groups)[0]
    result = group.smallest
    blocker = next(blocker for blocker, member in group.members if member is result)
    return _command_for(result, blocker, options)


def _dispatch_limit(report: Report, before: int) -> list[str]:
    """With a compiler to compare with, a low limit lets `reduce` keep only the difference."""
    if report.with_baseline:
        return [f"--max-dispatches={before}"]
    first = next(iter(report.matrix.plan.compilers.values()))
    return [f"--max-dispatches={min(before, 1)}", f"--good-compiler={first.compile}"]


def _command_for(result: CellResult, bug: Blocker, options: Sequence[str]) -> str:
    """Reduce the bug, with `--all` if another could hide it. Invalid input is only checked."""
    if bug.failure.kind is Kind.INVALID_INPUT:
        return _command("check", options, result)
    if not result.measurement.looked_for_symptom:
        options = _for_compiling(options)
    if len(result.blockers) > 1:
        options = ["--all", *options]
    return _command("reduce", options, result)


def _for_compiling(options: Sequence[str]) -> list[str]:
    return [word for word in options if word.startswith(_COMPILE_OPTIONS)]


def _command(name: str, options: Sequence[str], result: CellResult) -> str:
    if result.cell.compiler:  # the cell's own arguments name its compiler
        options = [word for word in options if not word.startswith("--compiler=")]
    return shlex.join(["triage", name, *options, *result.cell.arguments])

"""Bisection results for the terminal."""

import shlex

from triage.bisect.flag_search import FlagReport
from triage.bisect.values import ValueResult
from triage.bisect.version_search import Change, VersionReport
from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.report import terminal
from triage.report.inert import one_line
from triage.trials.target import Verdict
from triage.trials.trial import Trial

_WORDS = {Verdict.SAME: "fails", Verdict.PASSES: "compiles", Verdict.OTHER: "other"}
_STYLES = {Verdict.SAME: "bold red", Verdict.PASSES: "bold green", Verdict.OTHER: "bold yellow"}
_MOST_OTHERS = 3


def show_trial(label: str, trial: Trial, verdict: Verdict | None) -> None:
    """A line of progress. Before there is a target, a failure is neither the same nor another."""
    if verdict is None:
        verdict = Verdict.SAME if trial.failure else Verdict.PASSES
    detail = f" ({trial.failure.kind.value})" if trial.failure and verdict is Verdict.OTHER else ""
    terminal.progress(_WORDS[verdict], one_line(label) + detail)


def show_flag_report(report: FlagReport) -> None:
    if report.failure:
        terminal.show_failure(report.failure)
    if report.values:
        _show_values(report.values)
    elif len(report.searched) == 1 and report.without and report.with_all:
        for side, trial in (("without", report.without), ("with", report.with_all)):
            verdict = report.bench.judge(trial)
            _line(side, f"{report.searched[0]}: {_outcome(trial.failure, verdict)}")
    if report.failing:
        _show_culprits(report)
        _show_workarounds(report)
    others = report.other_failures
    for _, failure in others[:_MOST_OTHERS]:
        _line("other", _summary(failure), _STYLES[Verdict.OTHER])
    if len(others) > _MOST_OTHERS:
        _line("other", f"and {len(others) - _MOST_OTHERS} more, which --json lists")
    _line("compiles", str(report.bench.compiles))
    if report.failing and not report.interrupted:
        terminal.show_next(_reduce_command(report, report.failing))


def show_version_report(report: VersionReport) -> None:
    if failure := report.bench.target.failure:
        terminal.show_failure(failure)
        _line("seen on", str(report.source))
    for tried in report.in_order:
        _line(tried.name, _outcome(tried.failure, tried.verdict), _STYLES[tried.verdict])
    broke, fixed = report.broke, report.fixed
    if broke:
        _show_change(broke, "last good", "first bad")
    if fixed:
        _show_change(fixed, "last bad", "fixed in")
    failing = [tried.name for tried in report.in_order if tried.verdict is Verdict.SAME]
    if failing and not (broke or fixed or report.interrupted):
        _line("no change", f"none of these compiles it; the oldest that fails so is {failing[0]}")
    _line("compiles", str(report.bench.compiles))
    if broke and broke.commits and not fixed:
        terminal.show_next(f"git bisect start {broke.newer.commit} {broke.older.commit}")


def _show_change(change: Change, older: str, newer: str) -> None:
    _line(older, change.older.name)
    _line(newer, change.newer.name)
    if change.unknown:
        _line("unknown", f"{', '.join(change.unknown)}: the change may be in any of these")
    if change.url:
        _line("commits", change.url)


def _show_values(result: ValueResult) -> None:
    values, changes = result.values, result.boundaries
    edges = {at for change in changes for at in (change.passes, change.fails)}
    for at, (trial, verdict) in result.tried.items():
        inside = any(at in change.between for change in changes)
        if values.choices or not edges or at in edges or inside:
            _line(_WORDS[verdict], values.spelled(at) + _why(trial, verdict), _STYLES[verdict])


def _show_culprits(report: FlagReport) -> None:
    causes = [flag for flag in report.culprits if flag not in report.needed]
    if report.interrupted and report.culprits:
        _line("so far", shlex.join(report.culprits))
    elif causes:
        _line("culprit" + "s" * (len(causes) > 1), shlex.join(causes), "bold red")
    elif report.needed:
        _line("culprits", "none: it fails with only the flags that it needs")
    elif not report.fixes and not report.interrupted:
        _line("culprits", "none: it fails without any of the searched flags")
    if report.narrowed != report.culprits:
        _line("narrowed", shlex.join(f for f in report.narrowed if f not in report.needed))
    if report.needed:
        _line("needs", shlex.join(report.needed))
    for flags in report.also:
        _line("also fails", shlex.join(flags))
    if report.flaky:
        _line("flaky", "these flags did not fail a second time, so do not trust them", "bold red")


def _show_workarounds(report: FlagReport) -> None:
    for found in sorted(report.workarounds, key=lambda found: found.disables_check):
        if found.disables_check:
            _line("check off", shlex.join(found.flags), "bold yellow")
            _line("", one_line(f"No workaround: it only turns a check off. {found.note}"))
        elif found.flags == report.fixes:
            _line("fixed by", shlex.join(found.flags), "bold green")
        else:
            _line("workaround", shlex.join(found.flags), "bold green")
            if found.note:
                _line("", one_line(found.note))
    none_found = all(found.disables_check for found in report.workarounds)
    if report.workarounds_tried is not None and none_found and not report.interrupted:
        _line("workaround", f"none of the {report.workarounds_tried} that were tried")


def _reduce_command(report: FlagReport, case: Case) -> str:
    kept = [f for f in case.flags if f not in report.searched or f in report.culprits]
    return shlex.join(["triage", "reduce", case.name, *(["--", *kept] if kept else [])])


def _outcome(failure: Failure | None, verdict: Verdict) -> str:
    if failure and verdict is Verdict.OTHER:
        return f"unknown ({_summary(failure)})"
    return _WORDS[verdict]


def _why(trial: Trial, verdict: Verdict) -> str:
    return f" ({_summary(trial.failure)})" if trial.failure and verdict is Verdict.OTHER else ""


def _summary(failure: Failure) -> str:
    return one_line(f"{failure.kind.value}: {failure.message}", 200)


def _line(label: str, text: str, style: str = "bold") -> None:
    terminal.out.print(terminal.labelled(label, text, style))

"""Bisection results for the terminal."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from triage.classifiers import Failure
from triage.cli import terminal
from triage.cli.terminal import line
from triage.commands.bisect.flag_search import FlagReport
from triage.commands.bisect.searched_flags import is_setup
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.values import ValueResult
from triage.commands.bisect.version_search import VersionBoundary, VersionReport
from triage.compiler.case import Case
from triage.compiler.flags import flag_name
from triage.compiler.trial import Trial
from triage.symptoms.symptom import Verdict
from triage.system.escaping import one_line
from triage.system.plurals import counted

_STYLES = {Verdict.SAME: "bold red", Verdict.PASSES: "bold green", Verdict.OTHER: "bold yellow"}
_MAX_OTHER_FAILURES = 3


def show_flag_report(report: FlagReport, options: Sequence[str] = ()) -> None:
    """Show a search of flags. `options` are those that the next command needs as well."""
    if report.failure:
        terminal.show_failure(report.failure)
    if report.values:
        _show_values(report.values, report.trials)
    elif len(report.searched) == 1 and report.without and report.with_all:
        for side, trial in (("without", report.without), ("with", report.with_all)):
            verdict = report.trials.judge(trial)
            line(side, f"{report.searched[0]}: {_outcome(trial.failure, verdict, report.trials)}")
    if report.failing:
        _show_culprits(report)
        _show_workarounds(report)
    _show_others(report)
    line("cost", counted(report.trials.compiles, "compile"))
    if report.failing and not report.interrupted and _is_whole_file(report.failing):
        terminal.show_next(_reduce_command(report, report.failing, options))


def show_version_report(report: VersionReport, case: Case) -> None:
    """Show each version's outcome, and where the failure began or ended."""
    if failure := report.trials.symptom.failure:
        terminal.show_failure(failure)
        line("seen on", str(report.source))
    for tried in report.in_order:
        outcome = _outcome(tried.failure, tried.verdict, report.trials)
        line(tried.name, outcome, _STYLES[tried.verdict])
    _show_renames(report, case)
    broke, fixed = report.broke, report.fixed
    if broke:
        _show_change(broke, "last good", "first bad")
    if fixed:
        _show_change(fixed, "last bad", "fixed in")
    failing = [tried.name for tried in report.in_order if tried.verdict is Verdict.SAME]
    if report.found_failure and not failing and not report.interrupted:
        line("no change", "none of these versions shows that failure")
    elif failing and not (broke or fixed or report.interrupted):
        line(
            "no change",
            f"none of these versions passes; the failure is already there in {failing[0]}",
        )
    line("cost", counted(report.trials.compiles, "compile"))
    if broke and broke.commits and not fixed:
        terminal.show_next(f"git bisect start {broke.newer.commit} {broke.older.commit}")


def _show_renames(report: VersionReport, case: Case) -> None:
    """Say which flags were passed under another name to which versions."""
    renames: dict[tuple[str, str], list[str]] = {}
    for tried in report.in_order:
        for given, used in zip(case.flags, (tried.case or case).flags, strict=True):
            if given != used:
                renames.setdefault((flag_name(given), flag_name(used)), []).append(tried.name)
    for (given, used), names in renames.items():
        line("renamed", f"--{given} is --{used} in {', '.join(names)}")


def _show_change(change: VersionBoundary, older: str, newer: str) -> None:
    line(older, change.older.name)
    line(newer, change.newer.name)
    if change.unknown:
        line("unknown", f"{', '.join(change.unknown)}: the change may be in any of these versions")
    if change.url:
        line("commits", change.url)


def _show_values(result: ValueResult, trials: TrialCache) -> None:
    """Show a search of one flag's values. Of a range, show only where the outcome changes."""
    values, changes = result.values, result.boundaries
    edges = {at for change in changes for at in (change.passes, change.fails)}
    for at, (trial, verdict) in result.tried.items():
        inside = any(at in change.between for change in changes)
        if values.choices or not edges or at in edges or inside:
            text = values.spelled(at) + _other_failure(trial, verdict)
            line(trials.word_for(verdict), text, _STYLES[verdict])


def _show_culprits(report: FlagReport) -> None:
    causes = [flag for flag in report.culprits if flag not in report.needed]
    if report.interrupted and report.culprits:
        line("so far", shlex.join(report.culprits))
    elif causes:
        line("culprits" if len(causes) > 1 else "culprit", shlex.join(causes), "bold red")
    elif report.needed:
        line("culprits", "none: the input fails with just the flags on the `needs` line")
    elif not report.fixes and not report.interrupted:
        line("culprits", "none: the input fails without any of the searched flags")
    if report.narrowed != report.culprits:
        line("narrowed", shlex.join(f for f in report.narrowed if f not in report.needed))
    if report.needed:
        line("needs", shlex.join(report.needed))
    for flags in report.also:
        line("also fails", shlex.join(flags))
    if report.flaky:
        line("flaky", "these flags did not fail a second time, so do not trust them", "bold red")


def _show_workarounds(report: FlagReport) -> None:
    if report.fixes and not any(w.disables_check for w in report.workarounds[:1]):
        line("fixed by", shlex.join(report.fixes), "bold green")
    for found in sorted(report.workarounds, key=lambda found: found.disables_check):
        if found.disables_check:
            line("check off", shlex.join(found.flags), "bold yellow")
            line("", one_line(f"This is no workaround: it only turns a check off. {found.note}"))
        elif found.flags != report.fixes:
            line("workaround", shlex.join(found.flags), "bold green")
            if found.note:
                line("", one_line(found.note))
    none_found = all(found.disables_check for found in report.workarounds)
    if report.screening and not report.interrupted:
        if none_found:
            tried = report.screening.tried
            line("workaround", f"none of the {tried} that were tried gets the input to pass")
        line("tried", str(report.screening))


def _show_others(report: FlagReport) -> None:
    """Show the different failures that came up, but not those caused by a missing target flag."""
    setup = set(filter(is_setup, report.searched))
    others = [(case, found) for case, found in report.other_failures if setup <= set(case.flags)]
    for case, failure in others[:_MAX_OTHER_FAILURES]:
        line("other", one_line(report.trials.labels[case]), _STYLES[Verdict.OTHER])
        line("", _summary(failure))
    if len(others) > _MAX_OTHER_FAILURES:
        line("other", f"and {len(others) - _MAX_OTHER_FAILURES} more, which --json lists")


def _is_whole_file(case: Case) -> bool:
    """Whether its name and flags give the case again. They would not a test, or a part of one."""
    return Path(case.name).is_file() and case.ir.path is not None and case.test is None


def _reduce_command(report: FlagReport, case: Case, options: Sequence[str]) -> str:
    """The `triage reduce` command for the case, without the flags that proved harmless."""
    # Target flags stay even if it fails without them, or the case would not compile once fixed.
    harmless = set(report.searched) - set(report.culprits)
    kept = [flag for flag in case.flags if is_setup(flag) or flag not in harmless]
    return shlex.join(["triage", "reduce", case.name, *options, *(["--", *kept] if kept else [])])


def _outcome(failure: Failure | None, verdict: Verdict, trials: TrialCache) -> str:
    if failure and verdict is Verdict.OTHER:
        return f"unknown ({_summary(failure)})"
    return trials.word_for(verdict)


def _other_failure(trial: Trial, verdict: Verdict) -> str:
    return f" ({_summary(trial.failure)})" if trial.failure and verdict is Verdict.OTHER else ""


def _summary(failure: Failure) -> str:
    return one_line(f"{failure.kind.value}: {failure.message}", 200)

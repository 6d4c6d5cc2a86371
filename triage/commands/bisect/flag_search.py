"""`triage bisect` over flags.

The input is first compiled with all of the searched flags, and with none. If it fails with them,
the search looks for the culprits. If it fails only without them, it looks for the fix among them.
Then the workarounds are tried, if the user asked for them.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from triage.classifiers import Failure
from triage.classifiers.failure import group_by_bug
from triage.commands.bisect.culprits import (
    FlagSpace,
    find_culprits,
    find_fix,
    narrow,
    needed_setup_flags,
)
from triage.commands.bisect.failing_parts import FailingParts, find_failing_parts
from triage.commands.bisect.screening import Screening, screen
from triage.commands.bisect.searched_flags import Searched, Values
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.values import ValueResult, search_values
from triage.commands.bisect.workarounds import (
    Catalogues,
    Workaround,
    candidates,
    mark_if_disabling_check,
    try_each,
)
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name
from triage.compiler.phases import BEFORE_CODEGEN
from triage.compiler.trial import Trial
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Verdict


@dataclass
class FlagReport:
    """The result. It is filled in as the search goes, so that an interrupt keeps what is known."""

    trials: TrialCache
    searched: tuple[str, ...] = ()
    failing: Case | None = None  # the whole command that shows the failure, if any does
    without: Trial | None = None  # the trial with none of the searched flags
    with_all: Trial | None = None
    values: ValueResult | None = None
    culprits: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()  # culprits without which the compile fails in another way
    narrowed: tuple[str, ...] = ()  # the culprits, with umbrella flags replaced by their options
    also: list[tuple[str, ...]] = field(default_factory=list)  # other flags that fail alike
    fixes: tuple[str, ...] = ()  # searched flags that make a failing command pass
    workarounds: list[Workaround] = field(default_factory=list)
    screening: Screening | None = None  # of the workarounds, if they were asked for
    flaky: bool = False
    interrupted: bool = False

    @property
    def found_failure(self) -> bool:
        return self.failing is not None

    @property
    def failure(self) -> Failure | None:
        return self.trials.symptom.failure if self.failing else None

    @property
    def other_failures(self) -> list[tuple[Case, Failure]]:
        """List each different failure that came up, with the shortest command that gave it."""
        others = []
        for case, trial in sorted(self.trials.seen.items(), key=lambda seen: len(seen[0].flags)):
            if trial.failure and self.trials.judge(trial) is Verdict.OTHER:
                others.append((case, trial.failure))
        return [group[0] for group in group_by_bug(others, lambda other: other[1].bug)]

    def to_json(self) -> dict[str, Any]:
        sides = {"without": self.without, "with": self.with_all}
        return {
            "failure": self.failure and self.failure.to_json(),
            "culprits": self.culprits,
            "narrowed": self.narrowed,
            "needed": self.needed,
            "also": self.also,
            "fixes": self.fixes,
            "workarounds": [w.flags for w in self.workarounds if not w.disables_check],
            "disabled_checks": [w.flags for w in self.workarounds if w.disables_check],
            "notes": {" ".join(w.flags): w.note for w in self.workarounds},
            "workarounds_tried": self.screening and self.screening.to_json(),
            "sides": {
                side: trial.failure and trial.failure.to_json()
                for side, trial in sides.items()
                if trial
            },
            "values": self.values and self.values.to_json(),
            "other_failures": [
                {"flags": case.flags, "failure": failure.to_json()}
                for case, failure in self.other_failures
            ],
            "flaky": self.flaky,
            "interrupted": self.interrupted,
            "compiles": self.trials.compiles,
        }


def bisect_flags(
    case: Case,
    searched: Searched | None,
    trials: TrialCache,
    catalogues: Catalogues,
    workarounds: bool,
) -> FlagReport:
    """Search the `searched` flags on top of the case's own. With `None`, search the case's own."""
    if searched is None:
        space = FlagSpace(replace(case, flags=Flags()), case.flags, trials)
    else:
        space = FlagSpace(case, searched.flags, trials)
    report = FlagReport(trials, space.flags)
    try:
        if searched and searched.values is not None:
            _search_values(space, searched.values, report)
        else:
            _search_flags(space, report, has_base=searched is not None)
        if report.failing:
            _search_workarounds(report.failing, report, catalogues, workarounds)
    except KeyboardInterrupt:
        report.interrupted = True
        if report.failing and not report.culprits:
            report.culprits = report.narrowed = space.smallest_seen()
    return report


def _search_flags(space: FlagSpace, report: FlagReport, *, has_base: bool) -> None:
    """Find culprits or a fix. `has_base` says that the command is complete without the flags."""
    trials, base = space.trials, space.base
    whole = space.case(space.everything)
    trials.start([whole], in_full=True)
    if has_base:
        trials.start([base])
    report.with_all = trials.trial(whole, space.label(space.everything), in_full=True)
    reject(trials.seen[whole], whole)
    if trials.select_bug(whole):
        report.failing = whole
    if has_base or (report.failing and len(space.flags) == 1):
        report.without = trials.trial(base, space.label(frozenset()))
    if report.failing:
        _blame(space, report)
    elif has_base and trials.select_bug(base):
        report.failing, report.without = base, trials.seen[base]
        report.fixes = space.spelled(find_fix(space) or frozenset())


def _search_values(space: FlagSpace, values: Values, report: FlagReport) -> None:
    """Find the values of one flag that fail, and then the culprits among all the searched flags."""
    trials, others = space.trials, space.case(space.everything)
    # The command as it stands says which failure is meant, if it has one.
    unchanged = trials.trial(others, f"without searching {values.flag}", in_full=True)
    fails_unchanged = trials.select_bug(others)
    report.values = search_values(others, values, trials)
    report.without = unchanged
    if fails_unchanged:
        report.failing = others
        passing_value = report.values.nearest(Verdict.PASSES)
        report.fixes = (passing_value,) if passing_value else ()
    elif failing_value := report.values.nearest(Verdict.SAME):
        report.failing = others.adding(failing_value)
        name = flag_name(failing_value)
        flags = (*Flags(space.flags).without(name), failing_value)
        space = FlagSpace(space.base, flags, trials, replacing=frozenset([name]))
    if report.failing:
        _blame(space, report)


def _blame(space: FlagSpace, report: FlagReport) -> None:
    """Record the culprits in the report. The case with all the flags must show the bug."""
    smallest, *others = find_culprits(space)
    report.culprits = report.narrowed = space.spelled(smallest)
    report.also = [space.spelled(other) for other in others]
    report.needed = space.spelled(needed_setup_flags(space, smallest))
    report.narrowed = narrow(space, report.culprits)
    # A crash can depend on threads or addresses, and then a trial that passed proves nothing.
    found = space.case(smallest)
    outcome = space.trials.seen[found].outcome
    if outcome.status < 0 and not outcome.exceeded:
        report.flaky = not space.trials.repeats(found)


def _search_workarounds(
    case: Case, report: FlagReport, catalogues: Catalogues, try_catalogues: bool
) -> None:
    ranked = []
    if report.fixes:
        ranked.append(mark_if_disabling_check(Workaround(report.fixes), catalogues))
    if try_catalogues:
        # The searched flags that are not to blame need no undoing. The base was never searched.
        unsearched = (flag for flag in case.flags if flag not in report.searched)
        suspects = [*report.narrowed, *report.culprits, *unsearched]
        listed = candidates(case, report.failure, catalogues, suspects)
        report.screening = screen(case, listed, _failing_parts(case, report.trials), report.trials)
        ranked += report.screening.left
    for found in try_each(case, ranked, report.trials, report.trials.seen.get(case)):
        report.workarounds.append(found)  # one by one, in case of an interrupt


def _failing_parts(case: Case, trials: TrialCache) -> FailingParts:
    if trials.symptom.traits.stops_early:
        return FailingParts(trials.symptom, trials.limits, BEFORE_CODEGEN)
    output = trials.seen[case].outcome.output if case in trials.seen else ""
    return find_failing_parts(case, output, trials.symptom, trials.limits, trials.count_compiles)

"""`triage bisect` over flags: from the first two compiles to culprits, fixes and workarounds."""

from dataclasses import dataclass, field, replace
from typing import Any

from triage.classifiers import Failure
from triage.commands.bisect.bench import Bench
from triage.commands.bisect.catalogue import Workaround
from triage.commands.bisect.culprits import (
    FlagSpace,
    find_culprits,
    find_fix,
    narrow,
    needed_to_get_there,
)
from triage.commands.bisect.searched import Searched, Values
from triage.commands.bisect.values import ValueResult, search_values
from triage.commands.bisect.workarounds import Catalogues, candidates, try_each, with_label
from triage.compiler.case import Case
from triage.compiler.flags import Flags, flag_name
from triage.formats.inputs.rejection import reject
from triage.properties.property import Verdict
from triage.properties.trial import Trial


@dataclass
class FlagReport:
    """Filled in as the search goes, so that an interrupted one still has something to say.

    `failing` is the whole command that shows the failure, or `None` if nothing does. `needed` are
    the culprits that only set the stage. `also` are other sets of flags that fail alike.
    """

    bench: Bench
    searched: tuple[str, ...] = ()
    failing: Case | None = None
    without: Trial | None = None
    with_all: Trial | None = None
    values: ValueResult | None = None
    culprits: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()
    narrowed: tuple[str, ...] = ()
    also: list[tuple[str, ...]] = field(default_factory=list)
    fixes: tuple[str, ...] = ()
    workarounds: list[Workaround] = field(default_factory=list)
    workarounds_tried: int | None = None
    flaky: bool = False
    interrupted: bool = False

    @property
    def found_failure(self) -> bool:
        return self.failing is not None

    @property
    def failure(self) -> Failure | None:
        return self.bench.target.failure if self.failing else None

    @property
    def other_failures(self) -> list[tuple[Case, Failure]]:
        """Each different failure that came up, with the shortest command that gave it."""
        others: dict[str, tuple[Case, Failure]] = {}
        for case, trial in sorted(self.bench.seen.items(), key=lambda seen: len(seen[0].flags)):
            if trial.failure and self.bench.judge(trial) is Verdict.OTHER:
                others.setdefault(trial.failure.signature, (case, trial.failure))
        return list(others.values())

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
            "compiles": self.bench.compiles,
        }


def bisect_flags(
    case: Case, searched: Searched | None, bench: Bench, catalogues: Catalogues, workarounds: bool
) -> FlagReport:
    """Search `searched` on top of the case's flags, or with `None` the case's flags themselves."""
    if searched is None:
        space = FlagSpace(replace(case, flags=Flags()), case.flags, bench)
    else:
        space = FlagSpace(case, searched.flags, bench)
    report = FlagReport(bench, space.flags)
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
    bench, base, whole = space.bench, space.base, space.case(space.everything)
    bench.start([whole], in_full=True)
    bench.start([base] if has_base else [])
    report.with_all = bench.trial(whole, space.label(space.everything))
    reject(bench.seen[whole], whole)
    if bench.aim_if_wanted(whole):
        report.failing = whole
    if has_base or (report.failing and len(space.flags) == 1):
        report.without = bench.trial(base, space.label(frozenset()))
    if report.failing:
        _blame(space, report)
    elif has_base and bench.aim_if_wanted(base):
        report.failing, report.without = base, bench.seen[base]
        report.fixes = space.spelled(find_fix(space) or frozenset())


def _search_values(space: FlagSpace, values: Values, report: FlagReport) -> None:
    bench, others = space.bench, space.case(space.everything)
    # The command as it stands says which failure is meant, if it has one.
    bench.start([others], in_full=True)
    as_it_stands = bench.trial(others, f"without searching {values.flag}")
    fails_as_it_stands = bench.aim_if_wanted(others)
    report.values = search_values(others, values, bench)
    report.without = as_it_stands
    if fails_as_it_stands:
        report.failing = others
        report.fixes = tuple(filter(None, [report.values.nearest(Verdict.PASSES)]))
    elif failing_value := report.values.nearest(Verdict.SAME):
        report.failing = others.adding(failing_value)
        name = flag_name(failing_value)
        base = replace(space.base, flags=Flags(space.base.flags).without(name))
        space = FlagSpace(base, (*Flags(space.flags).without(name), failing_value), bench)
    if report.failing:
        _blame(space, report)


def _blame(space: FlagSpace, report: FlagReport) -> None:
    smallest, *others = find_culprits(space)
    report.culprits = report.narrowed = space.spelled(smallest)
    report.also = [space.spelled(other) for other in others]
    report.needed = space.spelled(needed_to_get_there(space, smallest))
    report.narrowed = narrow(space, report.culprits)
    # A crash can depend on threads or addresses, and then a trial that passed proves nothing.
    found = space.case(smallest)
    outcome = space.bench.seen[found].outcome
    if outcome.status < 0 and not outcome.exceeded:
        report.flaky = not space.bench.repeats(found)


def _search_workarounds(
    case: Case, report: FlagReport, catalogues: Catalogues, try_catalogues: bool
) -> None:
    ranked = []
    if report.fixes:
        ranked.append(with_label(Workaround(report.fixes), catalogues))
    if try_catalogues:
        # The searched flags that are not to blame need no undoing. The base was never searched.
        unsearched = (flag for flag in case.flags if flag not in report.searched)
        suspects = [*report.narrowed, *report.culprits, *unsearched]
        ranked += candidates(case, report.failure, catalogues, suspects)
        report.workarounds_tried = len(ranked)
    for found in try_each(case, ranked, report.bench):
        report.workarounds.append(found)  # one by one, in case of an interrupt

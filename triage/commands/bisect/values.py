"""Finds which values of one flag fail, for `--flag=--name={a,b}` and `--flag=--name=1..64`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from triage.commands.bisect.boundaries import Boundary, boundaries, search_line
from triage.commands.bisect.searched_flags import Values
from triage.commands.bisect.trials import TrialCache, is_rejection
from triage.compiler.case import Case
from triage.compiler.flags import flag_name
from triage.compiler.trial import Trial
from triage.errors import TriageError
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Verdict

# How many compiles may fail to narrow a range. Eight sample it at about every eighth.
_MAX_MISSES = 8


@dataclass(frozen=True)
class ValueResult:
    """The values that were tried. The keys of `tried` are positions in `values`, in order."""

    values: Values
    tried: dict[int, tuple[Trial, Verdict]]

    @property
    def boundaries(self) -> list[Boundary]:
        return boundaries({at: verdict for at, (_, verdict) in self.tried.items()})

    def nearest(self, verdict: Verdict) -> str | None:
        """Return the flag with a value that gives `verdict`, next to a boundary if there is one."""
        edges = [b.fails if verdict is Verdict.SAME else b.passes for b in self.boundaries]
        found = edges or [at for at, (_, given) in self.tried.items() if given is verdict]
        return self.values.spelled(found[0]) if found else None

    def to_json(self) -> dict[str, Any]:
        value = self.values.value
        return {
            "flag": self.values.flag,
            "tried": [
                {
                    "value": value(at),
                    "verdict": verdict.value,
                    "failure": trial.failure and trial.failure.to_json(),
                }
                for at, (trial, verdict) in self.tried.items()
            ],
            "boundaries": [
                {"passes": value(b.passes), "fails": value(b.fails)} for b in self.boundaries
            ],
        }


def search_values(case: Case, values: Values, trials: TrialCache) -> ValueResult:
    """Try every choice, or bisect a range. If no bug is selected yet, the first failure is."""
    values = _accepted_values(values, case)

    def with_value(at: int) -> Case:
        return case.adding(values.spelled(at))

    def ask(at: int) -> Verdict:
        trials.trial(with_value(at), values.spelled(at))
        trials.select_bug(with_value(at))
        return trials.judge(trials.seen[with_value(at)])

    first = range(len(values)) if values.choices else (len(values) - 1, 0)
    trials.start(map(with_value, first))
    for at in first:
        ask(at)
    _reject_bad_values([with_value(at) for at in first], values, trials)
    positions: Iterable[int] = first
    if not values.choices:
        search = partial(search_line, len(values), max_misses=_MAX_MISSES)
        positions = sorted(trials.search(search, ask, lambda at: trials.prepare(with_value(at))))
    seen = {at: trials.seen[with_value(at)] for at in positions}
    return ValueResult(values, {at: (trial, trials.judge(trial)) for at, trial in seen.items()})


def _reject_bad_values(cases: list[Case], values: Values, trials: TrialCache) -> None:
    """Raise if the compiler rejects a choice, or both ends of a range. One end may overshoot."""
    rejected = [case for case in cases if is_rejection(trials.seen[case].failure)]
    if rejected and (values.choices or len(rejected) == len(cases)):
        reject(trials.seen[rejected[0]], rejected[0])


def _accepted_values(values: Values, case: Case) -> Values:
    """Reduce a range to its powers of two, if the compiler's help allows only those."""
    takes_powers = rf"--{re.escape(flag_name(values.flag))}=<power of two"
    if values.choices or not re.search(takes_powers, case.toolchain.help_text()):
        return values
    powers = tuple(1 << bit for bit in range(63) if 1 << bit in values.numbers)
    if not powers:
        raise TriageError(f"{values.flag} takes powers of two only", "widen the range to hold one")
    return replace(values, numbers=powers)

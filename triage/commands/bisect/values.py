"""Which values of one flag fail."""

import re
from dataclasses import dataclass, replace
from typing import Any

from triage.commands.bisect.boundaries import Boundary, boundaries, search_line
from triage.commands.bisect.searched import Values
from triage.commands.bisect.trials import TrialCache, is_rejection
from triage.compiler.case import Case
from triage.compiler.flags import flag_name
from triage.compiler.trial import Trial
from triage.errors import TriageError
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Verdict

_PATIENCE = 8


@dataclass(frozen=True)
class ValueResult:
    """`tried` is keyed, in order, by position in `values`."""

    values: Values
    tried: dict[int, tuple[Trial, Verdict]]

    @property
    def boundaries(self) -> list[Boundary]:
        return boundaries({at: verdict for at, (_, verdict) in self.tried.items()})

    def nearest(self, verdict: Verdict) -> str | None:
        """The flag with the value that gives `verdict` and is closest to one that does not."""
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
    """Try every choice, or halve a range. The first failure is the target, if none is yet."""
    values = _accepted(values, case)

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
    _reject_typos([with_value(at) for at in first], values, trials)
    positions = first if values.choices else sorted(search_line(len(values), ask, _PATIENCE))
    seen = {at: trials.seen[with_value(at)] for at in positions}
    return ValueResult(values, {at: (trial, trials.judge(trial)) for at, trial in seen.items()})


def _reject_typos(cases: list[Case], values: Values, trials: TrialCache) -> None:
    """A rejected choice is the user's mistake. A range may overshoot at one end."""
    rejected = [case for case in cases if is_rejection(trials.seen[case].failure)]
    if rejected and (values.choices or len(rejected) == len(cases)):
        reject(trials.seen[rejected[0]], rejected[0])


def _accepted(values: Values, case: Case) -> Values:
    """A range of sizes shrinks to its powers of two where the flag takes no others."""
    takes_powers = rf"--{re.escape(flag_name(values.flag))}=<power of two"
    if values.choices or not re.search(takes_powers, case.toolchain.help_text()):
        return values
    powers = tuple(1 << bit for bit in range(63) if 1 << bit in values.numbers)
    if not powers:
        raise TriageError(f"{values.flag} takes powers of two only", "widen the range to hold one")
    return replace(values, numbers=powers)

"""Rules out workarounds by what is known of a failure, so that few are tried on the whole input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from triage.commands.bisect.failing_parts import FailingParts
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.workarounds import Workaround
from triage.compiler.case import Case
from triage.compiler.phases import PHASES, first_phase
from triage.symptoms.symptom import Verdict
from triage.system.plurals import counted

# The flags of code generation can act in either of its phases, so those count as one.
_SAME_AS = {"executable-configurations": "executable-targets"}


@dataclass(frozen=True)
class Screening:
    """The workarounds that are `left` to try on the whole input, and how many were ruled out.

    Some act `too_late`, after the failing phase. With others, a `part_still_fails` in the same way.
    """

    left: tuple[Workaround, ...]
    too_late: int = 0
    part_still_fails: int = 0

    @property
    def tried(self) -> int:
        return len(self.left) + self.part_still_fails

    def __str__(self) -> str:
        said = [f"{counted(len(self.left), 'workaround')} on the whole input"]
        if self.part_still_fails:
            said.append(f"{self.part_still_fails} more only on a part of it, which still fails")
        if self.too_late:
            said.append(f"{self.too_late} left out for acting after the failing phase")
        return "; ".join(said)

    def to_json(self) -> dict[str, Any]:
        return {
            "on_input": len(self.left),
            "on_part_only": self.part_still_fails,
            "too_late": self.too_late,
        }


def screen(
    case: Case, ranked: Sequence[Workaround], parts: FailingParts, trials: TrialCache
) -> Screening:
    """Drop those that act too late, and those with which a part still fails in the same way.

    A part that fails in another way proves nothing, since cutting it out may be the cause.
    """
    in_time = [each for each in ranked if not _acts_after(each, parts.phase)]
    on_parts = {}
    for each in in_time:
        fitting = (part for part in parts.cases if _can_affect(each, part, case))
        if part := next(fitting, None):
            on_parts[each] = part.adding(*each.flags)
    quick = trials.for_parts(parts.symptom, parts.limits)
    quick.start(on_parts.values())
    try:
        tried = {each: quick.trial(part, " ".join(each.flags)) for each, part in on_parts.items()}
    finally:
        trials.count_compiles(quick.compiles)
    ruled_out = {each for each, trial in tried.items() if quick.judge(trial) is Verdict.SAME}
    timed_out = {each for each, trial in tried.items() if trial.outcome.exceeded == "time"}
    left = tuple(
        replace(each, may_hang=each in timed_out) for each in in_time if each not in ruled_out
    )
    return Screening(left, len(ranked) - len(in_time), len(ruled_out))


def _acts_after(workaround: Workaround, phase: str | None) -> bool:
    if phase is None or workaround.first_phase is None:
        return False
    return PHASES.index(workaround.first_phase) > PHASES.index(_SAME_AS.get(phase, phase))


def _can_affect(workaround: Workaround, part: Case, whole: Case) -> bool:
    """Whether the flags can do all to the part that they do to the whole input.

    A part that the compiler dumped has already been through the earlier phases without them.
    """
    if first_phase(part.flags) == first_phase(whole.flags):
        return True
    phase = workaround.first_phase
    return phase is not None and PHASES.index(phase) > first_phase(part.flags)

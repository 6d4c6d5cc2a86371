"""The compile takes several times the processor time of a control."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.printing import as_posted
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import NothingToDo, TriageError
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits

# A smaller difference is within the noise of starting a process.
_FLOOR_SECONDS = 0.1
# Processor times vary by up to about a quarter on a busy machine. So a ratio within this factor of
# the threshold may fall on its other side the next time.
_MARGIN = 1.25
_SIGNATURE = f"{Kind.SLOW_COMPILE.value}: slower than the control"


@dataclass(frozen=True)
class TimedTrial(Trial):
    """A trial together with its `control`: that of the same IR on the good side, just before."""

    control: Trial | None = None

    @property
    def seconds(self) -> tuple[float, float] | None:
        """The processor time of both, if the control compiled."""
        if self.control is None or self.control.failure:
            return None
        return self.outcome.processor_seconds, max(self.control.outcome.processor_seconds, 1e-3)

    def describe(self) -> str:
        if self.seconds is None:
            return "the control does not compile"
        own, control = self.seconds
        more = "over " if self.outcome.exceeded else ""
        return (
            f"{more}{own:.2f} s of processor time, {more}{own / control:.1f} times "
            f"the control's {control:.2f} s"
        )

    def to_json(self) -> dict[str, Any] | None:
        if self.seconds is None:
            return None
        own, control = self.seconds
        times = {"seconds": own, "control_seconds": control, "ratio": own / control}
        return {name: round(number, 3) for name, number in times.items()}


@dataclass(frozen=True)
class Slower(Symptom):
    """Both sides compile, and the case takes `ratio` times the processor time of the `good` one."""

    ratio: float
    good: GoodSide | Control

    name = "slow-compile"
    when_absent = "is no slower"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> TimedTrial:
        # Another release may not read the generic form, and parsing it costs another time.
        case = (None if case.ir.path else as_posted(case)) or case
        control = run_trial(self.good.applied_to(case), limits)
        if control.failure and self.failure:
            return TimedTrial(control.outcome, None, control=control)
        own = run_trial(case, limits, workdir)
        trial = TimedTrial(own.outcome, own.failure, 2, control=control)
        # A compile that timed out is known to be at least that slow. Any other failure is not ours.
        is_judged = own.failure is None or own.outcome.exceeded == "time"
        if not (is_judged and _is_slower(trial, self.ratio)):
            return trial
        failure = Failure(Kind.SLOW_COMPILE, _SIGNATURE, f"the compile takes {trial.describe()}")
        is_marginal = not _is_slower(trial, self.ratio * _MARGIN, _FLOOR_SECONDS * 2)
        return replace(trial, failure=failure, is_marginal=is_marginal)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        if trial.failure and trial.failure.kind is not Kind.SLOW_COMPILE:
            return diagnose(case, limits)
        if trial.control and (failure := trial.control.failure):
            raise TriageError(
                f"the control does not compile {case.name}: {failure.message}",
                "name flags or a compiler with which it does",
            )
        return trial

    def judge(self, trial: Trial) -> Verdict:
        if trial.failure:
            return Verdict.SAME if trial.failure.kind is Kind.SLOW_COMPILE else Verdict.OTHER
        if not isinstance(trial, TimedTrial) or trial.seconds is None:
            return Verdict.OTHER
        # Just under the threshold is too close to call a pass.
        near = max(self.ratio / _MARGIN, (self.ratio + 1) / 2)
        return Verdict.OTHER if _is_slower(trial, near) else Verdict.PASSES

    @property
    def traits(self) -> Traits:
        return Traits(uses_flags=False, size_sensitive=True, waits_out_limit=True, cacheable=False)

    def spec(self) -> dict[str, Any]:
        return {"format": 2, "slower": self.ratio}

    def absent(self, name: str) -> NothingToDo:
        return NothingToDo(
            f"{name} does not take {self.ratio:g} times the processor time of a control that "
            "compiles it",
            "see both times with `triage check` and the same options",
        )


def _is_slower(trial: TimedTrial, ratio: float, floor: float = _FLOOR_SECONDS) -> bool:
    own, control = trial.seconds or (0.0, 0.0)
    return own >= ratio * control and own - control >= floor

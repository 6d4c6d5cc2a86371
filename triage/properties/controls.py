"""Controls: other flags or another build, under which the same bug does not show."""

from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.printing import as_posted
from triage.compiler.toolchain import Toolchain
from triage.properties.property import Verdict
from triage.properties.trial import Trial, run_trial
from triage.properties.wrapper import Wrapper
from triage.system.process import Limits


@dataclass(frozen=True)
class Control:
    """A way in which the user's input compiles. A reduction that does not has left its bug.

    `label` finishes the sentence "It compiles …".
    """

    flags: Flags
    toolchain: Toolchain
    label: str = ""

    def applied_to(self, case: Case) -> Case:
        return replace(case, flags=self.flags, toolchain=self.toolchain)

    def passes(self, case: Case, limits: Limits) -> bool:
        posted = as_posted(case)
        if posted is None:
            return False
        trial = run_trial(self.applied_to(posted), limits)
        return trial.outcome.succeeded and not trial.printed_error


@dataclass(frozen=True)
class WithControls(Wrapper):
    """Shows the symptom, and passes each control. Those are only tried where it shows."""

    controls: tuple[Control, ...]
    limits: Limits

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        trial = self.inner.observe(case, limits, workdir)
        for control in self.controls:
            if self.judge(trial) is Verdict.SAME:
                passes = control.passes(case, self.limits)
                trial = replace(trial, compiles=trial.compiles + 1, fails_control=not passes)
        return trial

    def judge(self, trial: Trial) -> Verdict:
        return Verdict.OTHER if trial.fails_control else self.inner.judge(trial)

"""Gives a flaky symptom enough tries to show."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import Case
from triage.properties.property import Traits, Verdict
from triage.properties.trial import Trial
from triage.properties.wrapper import Wrapper
from triage.system.process import Limits


@dataclass(frozen=True)
class Repeated(Wrapper):
    """Stops at the first of up to `runs` trials that shows the symptom."""

    runs: int

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        trials: list[Trial] = []
        while len(trials) < self.runs and Verdict.SAME not in map(self.judge, trials[-1:]):
            trials.append(self.inner.observe(case, limits, workdir))
        # One run that fails in another way leaves the answer open, however many others pass.
        telling = [trial for trial in trials if self.judge(trial) is not Verdict.PASSES] or trials
        return replace(telling[-1], compiles=sum(trial.compiles for trial in trials))

    @property
    def traits(self) -> Traits:
        return replace(self.inner.traits, cacheable=False)


def runs_to_see(rate: float, miss_chance: float, most: int) -> int:
    """How many runs it takes to see what comes at `rate`, but for that chance."""
    if rate >= 1:
        return 1
    return math.ceil(min(math.log(miss_chance) / math.log1p(-rate), most))

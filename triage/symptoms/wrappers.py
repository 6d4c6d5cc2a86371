"""Symptoms that add a condition to any other symptom: repeats and controls."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.compiler.control import Control
from triage.compiler.trial import Trial
from triage.errors import NothingToDo
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.process import Limits

W = TypeVar("W", bound="Wrapper")


@dataclass(frozen=True)
class Wrapper(Symptom):
    """Hands every question on to `inner`, so that a subclass overrides only what it changes."""

    inner: Symptom

    def __post_init__(self) -> None:
        object.__setattr__(self, "failure", self.inner.failure)
        object.__setattr__(self, "name", self.inner.name)

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        return self.inner.observe(case, limits, workdir)

    def investigate(self, case: Case, limits: Limits) -> Trial:
        return self.inner.investigate(case, limits)

    def judge(self, trial: Trial) -> Verdict:
        return self.inner.judge(trial)

    @property
    def traits(self) -> Traits:
        return self.inner.traits

    def aimed_at(self: W, failure: Failure | None) -> W:
        return replace(self, inner=self.inner.aimed_at(failure))

    def spec(self) -> dict[str, Any]:
        return self.inner.spec()

    def absent(self, name: str) -> NothingToDo:
        return self.inner.absent(name)


@dataclass(frozen=True)
class Repeated(Wrapper):
    """Stops at the first of up to `runs` trials that shows the symptom."""

    runs: int

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        trials = (self.inner.observe(case, limits, workdir) for _ in range(self.runs))
        return until_seen((self.judge(trial), trial) for trial in trials)[1]

    @property
    def traits(self) -> Traits:
        return replace(self.inner.traits, cacheable=False)


def until_seen(attempts: Iterable[tuple[Verdict, Trial]]) -> tuple[Verdict, Trial, int]:
    """Take attempts until one shows the symptom. Returns the one that decides, and their number.

    The trial that is returned counts the compiles of them all.
    """
    made = []
    for verdict, trial in attempts:
        made.append((verdict, trial))
        if verdict is Verdict.SAME:
            break
    # One attempt that fails in another way leaves the answer open, however many others pass.
    not_passing = [(verdict, trial) for verdict, trial in made if verdict is not Verdict.PASSES]
    verdict, trial = (not_passing or made)[-1]
    return verdict, replace(trial, compiles=sum(each.compiles for _, each in made)), len(made)


def runs_to_see(rate: float, miss_chance: float, most: int) -> int:
    """How many runs, up to `most`, make it no likelier than `miss_chance` to miss a failure.

    `rate` is the share of runs in which the failure shows.
    """
    if rate >= 1:
        return 1
    return math.ceil(min(math.log(miss_chance) / math.log1p(-rate), most))


@dataclass(frozen=True)
class WithControls(Wrapper):
    """The case shows the symptom, and also compiles under each of the controls.

    The controls cost a compile each, so they are tried only on a case that shows the symptom.
    """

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

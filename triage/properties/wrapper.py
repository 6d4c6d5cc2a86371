"""The base of properties that add a condition to another one."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.errors import NothingToDo
from triage.properties.property import Property, Traits, Verdict
from triage.properties.trial import Trial
from triage.system.process import Limits

W = TypeVar("W", bound="Wrapper")


@dataclass(frozen=True)
class Wrapper(Property):
    """Hands every question on to `inner`, so that a subclass overrides only what it changes."""

    inner: Property

    def __post_init__(self) -> None:
        object.__setattr__(self, "failure", self.inner.failure)

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        return self.inner.observe(case, limits, workdir)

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

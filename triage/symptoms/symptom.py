"""The one interface behind check, reduce, bisect, matrix and replay."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.compiler.trial import Trial
from triage.errors import NothingToDo
from triage.system.process import Limits

P = TypeVar("P", bound="Symptom")


class Verdict(Enum):
    """Three answers, never two: another failure says nothing about this one."""

    SAME = "same"
    PASSES = "passes"
    OTHER = "other"  # another bug, invalid input, or no usable reference


@dataclass(frozen=True)
class Traits:
    """What a search may assume of a symptom, so that it never asks which one it has."""

    in_compiler: bool = False  # it arises in a pass: phases, dumps and lone dispatches show it
    uses_flags: bool = True  # the case's flags decide it, so spare ones can be found
    runs_program: bool = False  # another release needs its runtime too
    size_sensitive: bool = False  # sizes alone make or unmake it
    waits_out_limit: bool = False  # each trial that shows it takes a whole limit
    vague: bool = False  # many causes are worded alike
    precise: bool = False  # a stack, or LLVM's own words, say where it arises
    vouches_for_rewrites: bool = False  # it pins the bug so well that any edit will do
    cacheable: bool = True  # the same case always gives the same answer


@dataclass(frozen=True, kw_only=True)
class Symptom(ABC):
    """Says whether a case shows a symptom: `observe` runs things, and `judge` is pure.

    `failure` is the bug to hold on to. Until there is one, any bug with the symptom is the same.
    """

    failure: Failure | None = None

    @abstractmethod
    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        """Try the case once. What the compiler dumps is left in `workdir`."""

    @abstractmethod
    def judge(self, trial: Trial) -> Verdict: ...

    @property
    @abstractmethod
    def traits(self) -> Traits: ...

    def investigate(self, case: Case, limits: Limits) -> Trial:
        """`observe` for a user's own input, with whatever further runs explain the result."""
        return self.observe(case, limits)

    def aimed_at(self: P, failure: Failure | None) -> P:
        return replace(self, failure=failure)

    def pinned_to(self, trial: Trial) -> "Symptom":
        """Aimed at what `trial` showed, for trying the same input with other flags or builds."""
        return self.aimed_at(trial.failure)

    def spec(self) -> dict[str, Any]:
        """The fields of `report.json` that say how the symptom is looked for."""
        return {}

    def absent(self, name: str) -> NothingToDo:
        """What to tell a user whose input does not show the symptom."""
        return NothingToDo(
            f"{name} compiles, so there is no failure to work on",
            "pass the flags of the failing command after `--`",
        )

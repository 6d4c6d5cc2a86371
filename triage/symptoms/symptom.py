"""The one interface behind check, reduce, bisect, matrix and replay."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.compiler.trial import Trial
from triage.errors import NothingToDo
from triage.system.process import Limits

S = TypeVar("S", bound="Symptom")


class Verdict(Enum):
    """What one trial says about the bug. Another failure is not a pass, so there are three."""

    SAME = "same"
    PASSES = "passes"
    OTHER = "other"  # another bug, invalid input, or no usable reference


@dataclass(frozen=True)
class Traits:
    """What a search may assume about a symptom, so that it never has to ask which one it has."""

    # The symptom is the compiler's own failure, and the signature alone tells one bug from another.
    by_signature: bool = False
    # It arises in a pass, so a single phase, a dump or a lone dispatch can show it.
    in_compiler: bool = False
    # The case's flags decide it, so those that are not needed can be found and dropped.
    uses_flags: bool = True
    # The program is run, so trying another release needs that release's runtime too.
    runs_program: bool = False
    # Changing only the sizes of tensors can make it come or go.
    size_sensitive: bool = False
    # `observe` stops before code generation, so a trial that passes may still not compile.
    stops_early: bool = False
    # Every trial that shows it uses up a whole time or memory limit.
    waits_out_limit: bool = False
    # Many unrelated causes give the same message, so a reduction drifts easily.
    vague: bool = False
    # A stack, or LLVM's own message, says exactly where it arises.
    precise: bool = False
    # It identifies the bug so well that any edit which keeps it is acceptable.
    vouches_for_rewrites: bool = False
    # The same case always gives the same answer.
    cacheable: bool = True


@dataclass(frozen=True, kw_only=True)
class Symptom(ABC):
    """One way in which a case can go wrong, such as a failed compile or a wrong result.

    A subclass provides `observe`, which starts processes and records what happened, and `judge`,
    which is a pure function of that record. It also needs an entry in `commands/symptom_table`.

    `failure` is the bug that is being followed. Until there is one, any bug with this symptom
    counts as the same.
    """

    failure: Failure | None = None

    # Finds the symptom's entry in the table, and is stored in bundles.
    name: ClassVar[str] = ""
    # Finishes "It does not reproduce: it …".
    when_absent: ClassVar[str] = "compiles"

    @abstractmethod
    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        """Try the case once. What the compiler dumps is left in `workdir`."""

    @abstractmethod
    def judge(self, trial: Trial) -> Verdict:
        """Say whether the trial showed this bug, passed, or did something else."""

    @property
    @abstractmethod
    def traits(self) -> Traits: ...

    def investigate(self, case: Case, limits: Limits) -> Trial:
        """Try the user's own input, with any further runs that explain the result.

        It is called once for an input, and may be much slower than `observe`.
        """
        return self.observe(case, limits)

    def aimed_at(self: S, failure: Failure | None) -> S:
        """The same symptom, following this bug."""
        return replace(self, failure=failure)

    def pinned_to(self, trial: Trial) -> "Symptom":
        """Follow the bug that `trial` showed, on the same input but with other flags or builds.

        A subclass keeps whatever else the trial established, such as the right results.
        """
        return self.aimed_at(trial.failure)

    def stored_settings(self) -> dict[str, Any]:
        """What `replay` needs to build this symptom again, as JSON."""
        return {}

    def spec(self) -> dict[str, Any]:
        """The fields of `report.json` that say how the symptom is looked for.

        Only the symptoms of formats 1 and 2 override this, as they have fields of their own.
        """
        return {"format": 3, "symptom": {"name": self.name, "settings": self.stored_settings()}}

    def describe_absence(self, trial: Trial) -> str:
        """`when_absent`, with any figures of the trial that passed."""
        return self.when_absent

    def absent(self, name: str) -> NothingToDo:
        """The error for a user whose input does not show the symptom."""
        return NothingToDo(
            f"{name} compiles, so there is no failure to work on",
            "pass the flags of the failing command after `--`",
        )

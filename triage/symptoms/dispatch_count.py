"""The program has more dispatches than the user allows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.dispatch_changes import DispatchChange, TracedDispatch, explain_change
from triage.compiler.dispatch_list import (
    COUNT_DISPATCHES,
    LAST_PHASE,
    SourceIndex,
    count_in,
    list_dispatches,
)
from triage.compiler.phases import PHASES, first_phase
from triage.compiler.printing import as_posted, elide_larger_than
from triage.compiler.trial import Trial, diagnose, run_trial
from triage.errors import Inconclusive, NothingToDo, TriageError
from triage.symptoms.symptom import Symptom, Traits, Verdict
from triage.system.plurals import counted
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_SIGNATURE = f"{Kind.DISPATCH_COUNT.value}: more dispatches than the limit"
# The IR that the compiler prints when it stops is not read, so its weights are left out.
_COUNT_AND_STOP = (*COUNT_DISPATCHES, f"--compile-to={LAST_PHASE}", *elide_larger_than(1024))


@dataclass(frozen=True)
class CountedTrial(Trial):
    """A trial with its number of dispatches. `good` is that of the same IR on the good side.

    `investigate` also fills in the `listed` dispatches, and their `change` from the good side.
    """

    count: int | None = None
    good: "CountedTrial | None" = None
    listed: tuple[TracedDispatch, ...] = ()
    change: DispatchChange | None = None

    @property
    def good_count(self) -> int | None:
        return self.good.count if self.good else None


@dataclass(frozen=True)
class TooManyDispatches(Symptom):
    """The compiler makes more than `limit` dispatches, and more than on the `good` side, if any.

    Counting needs no code generation, so a trial stops before it. A count that is within the limit
    is still no proof that the input compiles, so `investigate` then compiles it `to_the_end`.
    """

    limit: int
    good: GoodSide | Control | None = None
    to_the_end: bool = True

    name = "dispatch-count"
    when_absent = "has no more dispatches than its limit"

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> CountedTrial:
        _refuse_uncountable(case)
        for part in case.parts():
            trial = count_dispatches(part, limits)
            if trial.count is None or trial.count > self.limit:
                break
        if trial.count is None or trial.count <= self.limit:
            return trial
        count, bound = trial.count, f"the limit is {self.limit}"
        if self.good is not None:
            good = count_dispatches(self.good_case(part), limits)
            trial = replace(trial, good=good, compiles=trial.compiles + good.compiles)
            if good.count is not None and self.limit < good.count < count:
                bound = f"the good side has {good.count}"
        message = f"the program has {dispatches(count)}, and {bound}"
        return replace(trial, failure=Failure(Kind.DISPATCH_COUNT, _SIGNATURE, message))

    def investigate(self, case: Case, limits: Limits) -> Trial:
        trial = self.observe(case, limits)
        if trial.count is None:
            return diagnose(case, limits) if trial.failure else trial
        if trial.failure is None:
            whole = diagnose(case, limits) if self.to_the_end else trial
            return whole if whole.failure else trial
        if trial.good and trial.good.failure:
            raise TriageError(
                f"the good side does not compile {case.name}: {trial.good.failure.message}",
                "name flags or a compiler with which it does",
            )
        return self._explained(trial, case, limits) if len(case.parts()) == 1 else trial

    def judge(self, trial: Trial) -> Verdict:
        if not isinstance(trial, CountedTrial) or trial.count is None:
            return Verdict.OTHER
        if trial.count <= self.limit:
            return Verdict.PASSES
        if trial.good is None:
            return Verdict.SAME
        has_fewer = trial.good.count is not None and trial.good.count < trial.count
        return Verdict.SAME if has_fewer else Verdict.OTHER

    @property
    def traits(self) -> Traits:
        # Without one of its flags, the case would differ from the good side in another respect.
        return Traits(uses_flags=False, stops_early=True)

    def stored_settings(self) -> dict[str, Any]:
        return {"max_dispatches": self.limit}

    def absent(self, name: str) -> NothingToDo:
        compared = ", and more than with the good flags or compiler" if self.good else ""
        return NothingToDo(
            f"{name} was not seen to have more than {dispatches(self.limit)}{compared}",
            "see the count with `triage check` and the same options",
        )

    def good_case(self, case: Case) -> Case:
        """The case on the good side, which must exist."""
        assert self.good is not None
        good = self.good.applied_to(case)
        if good.toolchain != case.toolchain:  # another release may not read the generic form
            return self.good.applied_to(as_posted(case) or case)
        return good

    def _explained(self, trial: CountedTrial, case: Case, limits: Limits) -> CountedTrial:
        """Add the list of dispatches, and how it differs from that of the good side."""
        own = list_dispatches(case, limits)
        if own is None:
            return trial
        index = SourceIndex.of(case)
        listed = tuple(TracedDispatch.of(each, index) for each in own)
        trial = replace(trial, listed=listed, compiles=trial.compiles + 1)
        if self.good is None or trial.good_count == trial.count:
            return trial
        good = list_dispatches(self.good.applied_to(case), limits)
        change = None if good is None else explain_change(good, own, index)
        return replace(trial, change=change, compiles=trial.compiles + 1)


def count_dispatches(case: Case, limits: Limits) -> CountedTrial:
    """Compile until the dispatches are counted."""
    with scratch_dir() as folder:
        trial = run_trial(case.adding(*_COUNT_AND_STOP), limits, folder)
        count = None if trial.failure else count_in(folder)
    doubt = None
    if count is None and trial.failure is None:
        doubt = Inconclusive(
            f"the compiler did not count the dispatches of {case.name}",
            f"use flags with which it runs the {LAST_PHASE} phase",
        )
    return CountedTrial(trial.outcome, trial.failure, trial.compiles, doubt=doubt, count=count)


def dispatches(count: int) -> str:
    return counted(count, "dispatch")


def _refuse_uncountable(case: Case) -> None:
    if case.importer:  # its crash is the failure
        return
    if case.tool != "iree-compile" or first_phase(case.flags) >= PHASES.index(LAST_PHASE):
        raise TriageError(
            f"the dispatches of {case.name} cannot be counted, since its command does not run "
            f"the {LAST_PHASE} phase of iree-compile",
            "give the whole program, or leave out --max-dispatches",
        )

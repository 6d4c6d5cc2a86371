"""What an extra is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triage.bundle.contents import Part, ReductionResult
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.control import GoodSide


@dataclass(frozen=True)
class Reduced:
    """A finished search, from which the extras are made.

    `result` is the bundle so far, and `shrinker` holds each stage's last version. `oracle` looks
    for the symptom alone, without the controls that the repro passes. `original` is the piece of
    the input that the route started from, if that was not all of it. `llvm_bin`, `good` and
    `iree_source` are the user's options.
    """

    result: ReductionResult
    initial: InitialRun
    shrinker: Shrinker
    oracle: Oracle
    original: Case | None = None
    llvm_bin: Path | None = None
    good: GoodSide | None = None
    iree_source: Path | None = None

    @property
    def best(self) -> ReductionState:
        return self.shrinker.best

    @property
    def quickest_case(self) -> Case:
        """The failing case that is quickest to compile: the dispatch, or else the repro.

        A lone dispatch also has no host code around it, which keeps dumps of its IR short.
        """
        dispatch = self.shrinker.states.get("dispatch")
        if dispatch is None or dispatch is self.best:
            return self.result.repro
        return dispatch.case.with_ir(dispatch.best.text)


@dataclass(frozen=True)
class Extra:
    """A step that adds a part to the bundle. `make` returns `None` if it has nothing to add.

    - `stage` names the step in the live display.
    - Neighbours in the list run side by side. One that runs `alone` waits for all before it, and
      sees their parts.
    - One that is `always` made comes first, and is made after the time limit too.
    - One with an `option` is made only if the user asks for that.
    """

    stage: str
    make: Callable[[Reduced], Part | None]
    alone: bool = False
    always: bool = False
    option: str | None = None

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


@dataclass(frozen=True)
class Reduced:
    """A finished search, whose `shrinker` holds each stage's last version.

    `oracle` looks for the symptom alone, without the controls that the repro passes.
    `original` is the piece of the input that the route started from, if not all of it.
    """

    result: ReductionResult
    initial: InitialRun
    shrinker: Shrinker
    oracle: Oracle
    original: Case | None = None
    llvm_bin: Path | None = None

    @property
    def best(self) -> ReductionState:
        return self.shrinker.best

    @property
    def quickest_case(self) -> Case:
        """A lone dispatch is quicker to compile, and its IR has no host code around it."""
        dispatch = self.shrinker.states.get("dispatch")
        if dispatch is None or dispatch is self.best:
            return self.result.repro
        return dispatch.case.with_ir(dispatch.best.text)


@dataclass(frozen=True)
class Extra:
    """Makes a further part of the bundle, or `None` where it has nothing to add.

    Neighbours in the list run side by side, and share the jobs. One that runs `alone` sees the
    parts of all before it. One that is `always` made is made first, and after the time limit too.
    One with an `option` is made only if that is asked for.
    """

    stage: str
    make: Callable[[Reduced], Part | None]
    alone: bool = False
    always: bool = False
    option: str | None = None

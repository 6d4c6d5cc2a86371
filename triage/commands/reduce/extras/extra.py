"""What an extra is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from triage.classifiers import Failure
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.settings import Settings
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.formats.bundle.contents import Part, ReductionResult
from triage.properties.wrappers import Control


@dataclass(frozen=True)
class Reduced:
    """A finished search. `best` became its repro, and `states` has each stage's last version.

    `oracle` looks for the symptom alone, without the `controls` that the repro passes.
    `original` is the piece of the input that the route started from, if not all of it.
    """

    result: ReductionResult
    best: ReductionState
    states: Mapping[str, ReductionState]
    controls: Sequence[Control]
    other_failures: Sequence[tuple[Failure, Case]]
    initial: InitialRun
    oracle: Oracle
    settings: Settings
    progress: Progress
    original: Case | None = None

    @property
    def quickest(self) -> Case:
        """A lone dispatch is quicker to compile, and its IR has no host code around it."""
        dispatch = self.states.get("dispatch")
        if dispatch is None or dispatch is self.best:
            return self.result.repro
        return dispatch.case.with_ir(dispatch.best.text)


@dataclass(frozen=True)
class Extra:
    """Makes a further part of the bundle, or `None` where it has nothing to add.

    Neighbours in the list run side by side, and share the jobs. One that runs `alone` sees the
    parts of all before it. One that is `always` made is made first,
    and after the time limit too.
    """

    stage: str
    make: Callable[[Reduced], Part | None]
    alone: bool = False
    always: bool = False

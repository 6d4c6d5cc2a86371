"""What a route is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from triage.bundle.contents import Part
from triage.classifiers import Failure
from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.shrinking import Shrinker
from triage.commands.reduce.state import ReductionState
from triage.compiler.case import Case
from triage.compiler.phases import phases_up_to_codegen
from triage.symptoms.symptom import Verdict
from triage.system.scratch import new_scratch_dir

Level = Literal["auto", "program", "dispatch"]


@dataclass(frozen=True)
class Plan:
    """The way to one bundle. `follow` does the reducing, and leaves its results in the shrinker.

    - `program` is bundled if the run stops before there is anything smaller.
    - `failure` is set if the plan is for another bug than the input's first.
    - `original` is a piece of the input that fails by itself, such as a dispatch.
    - `part` is what the route adds to the bundle.
    - `is_interrupted` is true if Ctrl-C came while the plans were being made.
    """

    program: ReductionState
    follow: Callable[[Shrinker], object]
    failure: Failure | None = None
    original: Case | None = None
    part: Part = field(default_factory=Part)
    is_interrupted: bool = False


@dataclass(frozen=True)
class Start:
    """What a route starts from. `program` is the loaded input, not yet known to fail."""

    program: ReductionState
    initial: InitialRun
    level: Level
    all_failures: bool
    progress: Progress

    @cached_property
    def before_codegen(self) -> tuple[Verdict, Path]:
        """How a compile up to code generation ends, and the folder of its phases and dispatches."""
        initial, program, folder = self.initial, self.program, new_scratch_dir()
        if not initial.can_look_inside or program.stage != "program" or program.blobs:
            return Verdict.OTHER, folder
        if initial.dumped and program.best.module is initial.module:
            return Verdict.PASSES, initial.dumped
        case = phases_up_to_codegen(program.case, program.best.module)
        return initial.oracle.run(case, folder)[0], folder


# A route returns a plan for the input's own failure, then one for each other bug. It returns no
# plans if it does not apply.
Route = Callable[[Start], list[Plan]]

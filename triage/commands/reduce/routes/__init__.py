"""Routes are ways to a smaller starting point than the whole input."""

from dataclasses import replace

from triage.commands.reduce.initial import InitialRun
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.routes import blockers, dispatch, located, phase, symptom, whole
from triage.commands.reduce.routes.route import Level, Plan, Route, Start
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.state import ReductionState
from triage.compiler.loading import ways_to_load
from triage.compiler.phases import is_executable

# The first that applies is taken.
ROUTES: tuple[Route, ...] = (
    symptom.plans,
    blockers.plans,
    located.plans,
    phase.plans,
    dispatch.plans,
    whole.plans,
)


def find_plans(
    initial: InitialRun, level: Level, all_failures: bool, progress: Progress
) -> list[Plan]:
    """The plans of the first route that applies, or none if no version of the input fails.

    The input is first tried without its weights, and then with ever more of them.
    """
    progress.begin("find where it fails")
    for loaded in ways_to_load(initial.case, initial.module):
        origin = f"Reduced from the input. {loaded.note}".strip()
        best = Candidate(loaded.module)
        program = ReductionState("program", origin, initial.case, best, loaded.blobs)
        if is_executable(loaded.module):
            program = replace(program, stage="dispatch")
        start = Start(program, initial, level, all_failures, progress)
        for route in ROUTES:
            if plans := route(start):
                return plans
    return []

"""The route that always applies: reduce the input as it is."""

from triage.commands.reduce.routes.route import Level, Plan, Start
from triage.commands.reduce.state import ReductionState, probe
from triage.errors import TriageError


def plans(start: Start) -> list[Plan]:
    program = probe(start.program, start.initial.oracle)
    if program is None:
        return []
    refuse_dispatch_level(program, start.level)
    return [Plan(program, lambda shrinker: shrinker.shrink(program))]


def refuse_dispatch_level(program: ReductionState, level: Level) -> None:
    """Raise if the user asked for a dispatch, and there is only a program to reduce."""
    if level == "dispatch" and program.stage != "dispatch":
        raise TriageError(
            "no single dispatch fails that way, so --level dispatch has nothing to reduce",
            "leave --level out to reduce the program",
        )

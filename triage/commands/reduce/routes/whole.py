"""The route that always applies: reduce the input as it is."""

from triage.commands.reduce.routes.route import Plan, Start
from triage.commands.reduce.state import probe
from triage.errors import TriageError


def plans(start: Start) -> list[Plan]:
    program = probe(start.program, start.initial.oracle)
    if program is None:
        return []
    if start.level == "dispatch" and program.stage != "dispatch":
        raise TriageError(
            "no single dispatch fails that way, so --level dispatch has nothing to reduce",
            "leave --level out to reduce the program",
        )
    return [Plan(program, lambda shrinker: shrinker.shrink(program))]

"""For a fault that shows when the program is run: cut it, and feed the cuts with real values."""

from triage.commands.reduce.routes.route import Plan, Start


def plans(start: Start) -> list[Plan]:
    if not start.initial.oracle.traits.runs_program:
        return []
    from triage.commands.reduce.running.plan import plan  # which needs the extra `[run]`

    return [plan(start)]

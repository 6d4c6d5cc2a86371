"""`triage profile`."""

import click

from triage.cli import options
from triage.cli.options import CaseOptions, CompilerCommand, typed_again

# A compile that ran out of time is offered this many times as long.
_MORE_TIME_FACTOR = 10


@click.command("profile", cls=CompilerCommand)
@options.case
@options.as_json
def command(given: CaseOptions, as_json: bool) -> None:
    """Say where the time of a compile goes: by phase, pass and dispatch.

    A compile that fails or passes --timeout is shown as far as it got, and the status is 1.

    \b
    Example:
      triage profile model.mlir --target cpu
    """
    from triage.cli import terminal
    from triage.cli.display import showing_progress
    from triage.cli.views.profile import show_profile
    from triage.commands.profile import profile
    from triage.frontends.rejection import reject

    case = given.load()
    with showing_progress():
        found = profile(case, given.limits)
    reject(found.trial, case)
    if as_json:
        terminal.show_json(found.to_json())
    else:
        show_profile(found)
        if found.trial.is_moving:
            more = f"--timeout={_MORE_TIME_FACTOR * given.limits.seconds:g}"
            terminal.line("meaning", "It is slow, but not stuck: it needs more time to finish.")
            terminal.show_next(typed_again("profile", ["timeout"], more))
        elif found.failure:
            terminal.show_next(typed_again("reduce"))
    raise SystemExit(1 if found.failure else 0)

"""`triage profile`."""

import click

from triage.cli import options, symptoms
from triage.cli.options import CaseOptions, CompilerCommand, typed_again
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import HOW_TO_RUN, RUN, RUN_COMMAND
from triage.errors import TriageError

# A compile that ran out of time is offered this many times as long.
_MORE_TIME_FACTOR = 10


@click.command("profile", cls=CompilerCommand)
@options.case
@symptoms.option_group("profile", (RUN, *HOW_TO_RUN))
@options.as_json
def command(given: CaseOptions, symptom_options: SymptomOptions, as_json: bool) -> None:
    """Say where the time of a compile goes, or with --run, that of the program.

    A compile that fails or passes --timeout is shown as far as it got, and the status is 1.
    With --run, each dispatch is timed, and is paired with those of a good side if you name one.

    \b
    Examples:
      triage profile model.mlir --target cpu
      triage profile model.mlir --target cpu --run --good-compiler ../old-build
    """
    if symptom_options.has(RUN) or symptom_options.has(RUN_COMMAND):
        from triage.cli.profile_run import profile_and_show

        raise SystemExit(profile_and_show(given, symptom_options, as_json))
    if symptom_options.names_good_side or any(map(symptom_options.has, HOW_TO_RUN)):
        raise TriageError(
            "an option that you gave applies only when the program is run", "add --run"
        )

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

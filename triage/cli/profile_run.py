"""`triage profile --run`."""

from pathlib import Path

from triage.cli import terminal
from triage.cli.display import showing_progress
from triage.cli.options import CaseOptions, typed_again
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import EXPECTED_OUTPUT, run_settings
from triage.errors import TriageError
from triage.frontends.rejection import reject


def profile_and_show(given: CaseOptions, run_options: SymptomOptions, as_json: bool) -> int:
    """Returns the exit status."""
    if run_options.has(EXPECTED_OUTPUT):
        raise TriageError("profile does not judge expected outputs", "use `triage check --run`")
    settings = run_settings(run_options)  # first, as it says so if numpy is missing
    from triage.cli.views.profile_run import NOTABLE_RATIO, show_run_profile
    from triage.commands.profile_run import RunProfile, profile_run
    from triage.frontends.run_values import with_model_test_data

    if given.source:
        settings = with_model_test_data(settings, Path(given.source))
    case = given.load()
    with showing_progress():
        found = profile_run(case, settings, given.limits)
    if not isinstance(found, RunProfile):
        reject(found, case)
        if found.failure is None:
            raise TriageError(f"the compiler cannot print {case.name}", "try `triage check` on it")
        if as_json:
            terminal.show_json({"failure": found.failure.to_json(), "dispatches": []})
        else:
            terminal.show_failure(found.failure)
            terminal.show_next(typed_again("reduce"))
        return 1
    if as_json:
        terminal.show_json(found.to_json())
        return 0
    show_run_profile(found)
    if found.good_seconds and found.seconds >= NOTABLE_RATIO * found.good_seconds:
        # Halfway to the ratio that was seen, which is then clear, but no more than twice as slow.
        ratio = min((1 + found.seconds / found.good_seconds) / 2, 2)
        terminal.show_next(typed_again("reduce", [], f"--slower={ratio:.2g}"))
    return 0

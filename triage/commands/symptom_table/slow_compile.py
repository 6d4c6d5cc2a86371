"""The entry for `--slower`: the compile takes several times as long as on the good side."""

from typing import TYPE_CHECKING

import click

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.slower import Slower

SLOWER = Option(
    "--slower",
    metavar="RATIO",
    type=click.FloatRange(min=1, min_open=True, max=1e6),
    help="Fail if compiling, or with --run a call, takes RATIO times as long as on the good side.",
)


class SlowCompile(SymptomEntry["Slower"]):
    name = "slow-compile"
    asked_by = replay_options = (SLOWER,)
    commands = ("check", "reduce", "bisect")
    compares_with_good_side = True
    needs_good_side = True

    def from_options(self, given: SymptomOptions) -> "Slower":
        from triage.symptoms.slower import Slower

        good = given.good_side()
        if good is None:
            raise TriageError(
                "--slower needs a quicker compile to compare with",
                "add --good-flags or --good-compiler",
            )
        return Slower(given[SLOWER], good)

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Slower | None":
        from triage.symptoms.slower import Slower

        ratio = staged.bundle.report.slower
        if ratio is None:
            return None
        return Slower(choices.settings.get(SLOWER.flag, ratio), staged.good_side())

    def findings(self, symptom: "Slower", trial: "Trial") -> Findings:
        from triage.symptoms.slower import TimedTrial

        if not isinstance(trial, TimedTrial):  # the compile failed
            return Findings(trial.failure is not None, {"timing": None})
        # A failure's own message has the times.
        lines = [] if trial.failure else [("time", trial.describe())]
        return Findings(trial.failure is not None, {"timing": trial.to_json()}, lines)

    def bundle_part(self, symptom: "Slower", reduced: "Reduced") -> "Part":
        from triage.commands.symptom_table.slow_compile_part import timing_part

        return timing_part(symptom, reduced)


ENTRY = SlowCompile()

"""The entry for `--max-dispatches`: the program has more dispatches than that."""

from typing import TYPE_CHECKING

import click

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.reduce.routes.route import Plan, Start
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.dispatch_count import TooManyDispatches

MAX_DISPATCHES = Option(
    "--max-dispatches",
    metavar="N",
    type=click.IntRange(min=0),
    help="Fail if the compiler makes more than N dispatches.",
)


class DispatchCount(SymptomEntry["TooManyDispatches"]):
    name = "dispatch-count"
    asked_by = (MAX_DISPATCHES,)
    commands = ("check", "reduce", "bisect")
    compares_with_good_side = True

    def from_options(self, given: SymptomOptions) -> "TooManyDispatches":
        from triage.symptoms.dispatch_count import TooManyDispatches

        return TooManyDispatches(given[MAX_DISPATCHES], given.good_side())

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "TooManyDispatches | None":
        from triage.symptoms.dispatch_count import TooManyDispatches

        stored = staged.bundle.report.symptom
        if stored is None:
            return None
        limit = stored.settings.get("max_dispatches")
        if type(limit) is not int or limit < 0:
            raise TriageError(
                f"{staged.bundle.name} does not say how many dispatches are too many",
                "set max_dispatches in its report.json to a whole number",
            )
        # The reduced input was only ever compiled as far as the count.
        return TooManyDispatches(limit, to_the_end=False)

    def findings(self, symptom: "TooManyDispatches", trial: "Trial") -> Findings:
        from triage.commands.symptom_table.dispatch_count_report import findings

        return findings(symptom, trial)

    def plans(self, symptom: "TooManyDispatches", start: "Start") -> "list[Plan]":
        from triage.commands.symptom_table.dispatch_count_plan import plans

        return plans(symptom, start)

    def bundle_part(self, symptom: "TooManyDispatches", reduced: "Reduced") -> "Part":
        from triage.commands.symptom_table.dispatch_count_report import bundle_part

        return bundle_part(symptom, reduced)


ENTRY = DispatchCount()

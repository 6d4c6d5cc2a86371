"""The entry for `--run --slower`: the program runs several times as long as on the good side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import SymptomOptions
from triage.commands.symptom_table.run_options import HOW_TO_RUN, RUN, run_settings
from triage.commands.symptom_table.slow_compile import SLOWER
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.matrix.reports.section import Quote, Section
    from triage.commands.matrix.results import CellResult
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.reduce.routes.route import Plan, Start
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.timing.slow_run import SlowRun


class SlowRunEntry(SymptomEntry["SlowRun"]):
    name = "slow-run"
    asked_by = (RUN, SLOWER)
    options = HOW_TO_RUN
    replay_options = (SLOWER,)
    cell_fields = ("timing",)
    compares_with_good_side = True
    needs_good_side = True

    def from_options(self, given: SymptomOptions) -> "SlowRun":
        settings = run_settings(given)
        from triage.symptoms.timing.slow_run import SlowRun

        if settings.good is None:
            raise TriageError(
                "--slower needs a quicker build to compare with",
                "add --good-flags or --good-compiler",
            )
        return SlowRun(settings, given[SLOWER], settings.good)

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "SlowRun | None":
        if staged.bundle.report.symptom is None:
            return None
        if not choices.run:
            raise TriageError(
                f"the slowness of {staged.bundle.name} shows only when its code is run",
                "add --run to run its code in a sandbox",
            )
        from triage.commands.replay.timing import symptom_of

        return symptom_of(staged, choices, choices.settings.get(SLOWER.flag))

    def for_input(self, symptom: "SlowRun", file: Path) -> "SlowRun":
        """A model's test data gives the inputs. Its results are compared with the good side's."""
        from triage.frontends.run_values import with_model_test_data
        from triage.symptoms.timing.sides import without_expected_outputs

        if symptom.settings.data.data_sets:
            return symptom
        settings = without_expected_outputs(with_model_test_data(symptom.settings, file))
        return replace(symptom, settings=settings)

    def findings(self, symptom: "SlowRun", trial: "Trial") -> Findings:
        from triage.commands.symptom_table.slow_run_findings import timing_findings

        return timing_findings(trial)

    def sweep_section(
        self, symptom: "SlowRun", results: "Sequence[CellResult]", quoted: "Quote"
    ) -> "Section | None":
        from triage.commands.symptom_table.slow_run_sweep import timing_section

        return timing_section(results, symptom.ratio, quoted)

    def plans(self, symptom: "SlowRun", start: "Start") -> "list[Plan]":
        from triage.commands.reduce.timing.plan import plan

        return [plan(symptom, start)]

    def bundle_part(self, symptom: "SlowRun", reduced: "Reduced") -> "Part":
        from triage.commands.reduce.timing.part import timing_part

        return timing_part(symptom, reduced)


ENTRY = SlowRunEntry()

"""The entry for `--run`: the program compiles, and then fails or gives a wrong result."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.commands.symptom_table.run_options import HOW_TO_RUN, RUN, RUN_COMMAND, run_settings
from triage.errors import Inconclusive, TriageError

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.explain.subject import Subject
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.reduce.routes.route import Plan, Start
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.running.runs import RunSymptom
    from triage.symptoms.symptom import Symptom


class FailedRun(SymptomEntry["RunSymptom"]):
    name = "failed-run"
    asked_by = (RUN,)
    options = HOW_TO_RUN
    cell_fields = ("run",)
    compares_with_good_side = True
    has_guilty_pass = True

    def selectors_in(self, given: SymptomOptions) -> list[Option]:
        """A pasted run command implies `--run`."""
        return [RUN] if given.has(RUN) or given.has(RUN_COMMAND) else []

    def from_options(self, given: SymptomOptions) -> "RunSymptom":
        settings = run_settings(given)
        from triage.symptoms.running.runs import Runs

        return Runs(settings)

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Symptom | None":
        """Replay must agree with the bundle's script, so it judges by the stored `run.flags`."""
        from triage.bundle.files import RUN_FLAGS
        from triage.bundle.screening import screen_run_flags
        from triage.classifiers.failure import RUN_KINDS
        from triage.compiler.flags import Flags

        bundle = staged.bundle
        if bundle.report.run is None:
            if bundle.failure and bundle.failure.kind in RUN_KINDS:
                raise Inconclusive(
                    f"{bundle.name} is unfinished, and lacks the {RUN_FLAGS} that shows its fault",
                    "run the `triage reduce` command again, which resumes it",
                )
            return None
        if not choices.run:
            raise TriageError(
                f"the fault of {bundle.name} shows only when its code is run",
                "add --run to run its code in a sandbox",
            )
        from triage.symptoms.running.flag_file import RunsFlagFile  # only now is numpy needed

        flags, folder = bundle.stage_run()
        flags = screen_run_flags(flags, f"{RUN_FLAGS} in {bundle.name}")
        if choices.device:
            flags = Flags([*flags.without("device"), f"--device={choices.device}"])
        return RunsFlagFile(flags, folder, staged.case, choices.runtime)

    def for_input(self, symptom: "RunSymptom", file: Path) -> "RunSymptom":
        from triage.frontends.run_values import with_model_test_data

        return replace(symptom, settings=with_model_test_data(symptom.settings, file))

    def findings(self, symptom: "RunSymptom", trial: "Trial") -> Findings:
        from triage.commands.symptom_table.run_findings import run_findings

        return run_findings(trial)

    def plans(self, symptom: "RunSymptom", start: "Start") -> "list[Plan]":
        from triage.commands.reduce.running.plan import plan

        return [plan(start)]

    def bundle_part(self, symptom: "RunSymptom", reduced: "Reduced") -> "Part | None":
        from triage.commands.reduce.running.run_flags import run_flags_part

        return run_flags_part(reduced)

    def for_explaining(self, symptom: "Symptom", trial: "Trial", subject: "Subject") -> "Subject":
        from triage.commands.symptom_table.run_subject import run_subject

        return run_subject(symptom, trial, subject)


ENTRY = FailedRun()

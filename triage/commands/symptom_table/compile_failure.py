"""The entry for a compile that fails, which is what the commands look for by default."""

from typing import TYPE_CHECKING

from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import SymptomOptions

if TYPE_CHECKING:
    from triage.commands.replay.staging import Choices, Staged
    from triage.compiler.trial import Trial
    from triage.symptoms.fails import Fails


class CompileFailure(SymptomEntry["Fails"]):
    name = "compile-failure"
    has_guilty_pass = True

    def from_options(self, given: SymptomOptions) -> "Fails":
        from triage.symptoms.fails import Fails

        return Fails()

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Fails | None":
        from triage.symptoms.fails import Fails

        return Fails() if staged.bundle.failure else None

    def findings(self, symptom: "Fails", trial: "Trial") -> Findings:
        from triage.commands.symptom_table.lit_findings import lit_findings
        from triage.compiler.lit.trial import LitTrial

        if isinstance(trial, LitTrial):
            return lit_findings(trial)
        return super().findings(symptom, trial)


ENTRY = CompileFailure()

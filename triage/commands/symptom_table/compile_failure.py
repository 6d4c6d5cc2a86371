"""The entry for a compile that fails, which is what the commands look for by default."""

from typing import TYPE_CHECKING

from triage.commands.symptom_table.entry import SymptomEntry
from triage.commands.symptom_table.request import SymptomOptions

if TYPE_CHECKING:
    from triage.commands.replay.staging import Choices, Staged
    from triage.symptoms.fails import Fails


class CompileFailure(SymptomEntry["Fails"]):
    name = "compile-failure"

    def from_options(self, given: SymptomOptions) -> "Fails":
        from triage.symptoms.fails import Fails

        return Fails()

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "Fails | None":
        from triage.symptoms.fails import Fails

        return Fails() if staged.bundle.failure else None


ENTRY = CompileFailure()

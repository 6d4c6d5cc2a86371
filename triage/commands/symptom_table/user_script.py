"""The entry for `--test`: the user's own script decides."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.commands.symptom_table.entry import SymptomEntry
from triage.commands.symptom_table.request import Option, SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.bundle.contents import Part
    from triage.commands.reduce.extras.extra import Reduced
    from triage.commands.replay.staging import Choices, Staged
    from triage.symptoms.script import Script

TEST = Option(
    "--test",
    is_local=True,
    metavar="SCRIPT",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Keep a smaller valid program if `SCRIPT PROGRAM` exits with 0.",
)


class UserScript(SymptomEntry["Script"]):
    name = "user-script"
    asked_by = (TEST,)
    commands = ("reduce",)

    def from_options(self, given: SymptomOptions) -> "Script":
        from triage.symptoms.script import Script

        script: Path = given[TEST]
        if not os.access(script, os.X_OK):
            hint = f"run `chmod +x {shlex.quote(str(script))}`"
            raise TriageError(f"{script} is not executable", hint)
        return Script(script.absolute())

    def from_bundle(self, staged: "Staged", choices: "Choices") -> None:
        """A stranger's script is never run, so only the bundle's compile can be replayed."""
        return

    def bundle_part(self, symptom: "Script", reduced: "Reduced") -> "Part":
        from triage.commands.symptom_table.user_script_part import script_part

        return script_part(symptom, reduced)


ENTRY = UserScript()

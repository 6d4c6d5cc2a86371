"""The entry for a bundle that is a lit test. No option asks for it: the input's `RUN` lines do."""

from dataclasses import replace
from typing import TYPE_CHECKING

from triage.commands.symptom_table.entry import SymptomEntry
from triage.commands.symptom_table.request import SymptomOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.commands.replay.staging import Choices, Staged
    from triage.symptoms.failing_test import FailingTest


class FailingTestEntry(SymptomEntry["FailingTest"]):
    name = "failing-test"
    commands = ()

    def from_options(self, given: SymptomOptions) -> "FailingTest":
        raise AssertionError("no command takes this entry")

    def from_bundle(self, staged: "Staged", choices: "Choices") -> "FailingTest | None":
        from triage.bundle.screening import screen_files
        from triage.compiler.lit.programs import RUNTIME_TOOLS
        from triage.frontends.lit.reading import read_test, run_line_text
        from triage.frontends.lit.screening import screened
        from triage.symptoms.failing_test import FailingTest

        bundle, case = staged.bundle, staged.case
        if bundle.report.symptom is None:
            return None
        text = case.ir.text()
        # The report has the flags of the main command alone, and the others may name more files.
        folder = bundle.stage([*bundle.report.flags, run_line_text(text).replace("%S/", "")])
        test = read_test(text, case.name, folder, case.toolchain)
        if test is None:
            raise TriageError(f"{case.name} has no RUN line", "download the bundle again")
        test = screened(test, folder, f"the RUN line of {case.name}")
        if outside := [
            each
            for each in test.files(folder)
            if folder not in each.resolve().parents and each.resolve() != folder
        ]:
            raise TriageError(
                f"the RUN line of {case.name} reads outside the bundle: {outside[0]}",
                "if you trust the bundle, read its repro.sh and run that yourself",
            )
        screen_files(replace(case, folder=folder, readable=(folder,)), bundle.name)
        if not choices.run and any(each.program in RUNTIME_TOOLS for each in test.commands()):
            raise TriageError(
                f"the test in {bundle.name} runs its code", "add --run to run it in a sandbox"
            )
        return FailingTest(test.with_main_flags(case.flags), folder)


ENTRY = FailingTestEntry()

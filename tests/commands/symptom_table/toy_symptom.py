"""A symptom that triage does not have, in one file. Run as a script, it is triage with it."""

from dataclasses import dataclass, replace

from triage.classifiers import Failure, Kind
from triage.cli.main import run
from triage.commands.matrix.reports.section import Row, Section
from triage.commands.symptom_table import SYMPTOMS
from triage.commands.symptom_table.entry import Findings, SymptomEntry
from triage.commands.symptom_table.request import Option
from triage.compiler.trial import run_trial
from triage.symptoms.symptom import Symptom, Traits, Verdict

FOUND = Failure(Kind.UNKNOWN, "unknown: a forbidden op", "the op is there")
FORBID = Option("--forbid", metavar="OP", help="The failure is to compile this op at O2.")


@dataclass(frozen=True)
class HasOp(Symptom):
    op: str

    name = "has-op"

    def observe(self, case, limits, workdir=None):
        trial = run_trial(case, limits, workdir)
        is_seen = self.op in case.ir.text() and "--iree-opt-level=O2" in case.flags
        return replace(trial, failure=FOUND) if is_seen and not trial.failure else trial

    def judge(self, trial):
        if trial.failure is None:
            return Verdict.PASSES
        return Verdict.SAME if trial.failure == FOUND else Verdict.OTHER

    @property
    def traits(self):
        return Traits()

    def stored_settings(self):
        return {"op": self.op}


class HasOpEntry(SymptomEntry):
    name = "has-op"
    asked_by = replay_options = (FORBID,)
    cell_fields = ("uses",)

    def from_options(self, given):
        return HasOp(given[FORBID])

    def from_bundle(self, staged, choices):
        stored = staged.bundle.report.symptom
        return HasOp(choices.settings.get(FORBID.flag, stored.settings["op"])) if stored else None

    def findings(self, symptom, trial):
        fields = {"uses": {"op": symptom.op}} if trial.failure else {}
        return Findings(bool(trial.failure), fields, verdict="used" if fields else "unused")

    def sweep_section(self, symptom, results, quoted):
        rows = [
            Row(result, (), result.measurement.verdict, quoted(uses["op"]), "worse")
            for result in results
            if (uses := result.measurement.fields.get("uses"))
        ]
        return Section(f"{len(rows)} with the op", "Uses", "These have it.", (), "Op", rows)


if __name__ == "__main__":
    SYMPTOMS.insert(0, HasOpEntry())
    run()

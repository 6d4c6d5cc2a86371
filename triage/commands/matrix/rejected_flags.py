"""Decides what it means when a compiler rejects a flag of a sweep.

That is the user's mistake, and never a finding, so it ends the sweep. The exception is a flag set
that another of the compilers takes, as when a branch adds a flag that main does not have. And a
test whose own `RUN` line has such a flag only fails by itself, as it would under lit.
"""

from collections.abc import Sequence

from triage.classifiers import Failure, Kind
from triage.commands.matrix.plan import Cell, Plan
from triage.compiler.flag_names import explain_rejected_flag
from triage.compiler.trial import run_trial
from triage.frontends.rejection import RejectedInput
from triage.system.process import Limits

_UNPARSABLE_IR = "?\n"
_FLAG_READING_SECONDS = 60


class FlagCheck:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._rejections: dict[tuple[object, ...], Failure | None] = {}

    def check_early(self, cells: Sequence[Cell], slots: int) -> None:
        """Report a mistaken flag now, even if its set would only be compiled much later."""
        first = {cell.flag_set for cell in cells[:slots]}
        one_of_each = {cell.flag_set: cell for cell in cells if cell.flag_set not in first}
        for cell in one_of_each.values():
            self.doubt_about(cell, self._rejection(cell))

    def doubt_about(self, cell: Cell, failure: Failure | None) -> str | None:
        """If the failure is a rejected flag, say why the cell cannot be judged, or else raise."""
        if failure is None or failure.kind is not Kind.USAGE:
            return None
        if any(self._rejection(other) is None for other in self._plan.under_other_compilers(cell)):
            return f"this compiler rejects a flag that another takes: {failure.message}"
        flag_sets = self._plan.flag_sets
        problem = f"usage: {failure.message}"
        hint = explain_rejected_flag(failure.message, cell.case.toolchain)
        for flags in (flag_sets.sets[cell.flag_set], flag_sets.base):
            if entry := flags.entry_named_in(failure.message):
                raise RejectedInput(str(entry.error(problem)), hint or "correct that flag", failure)
        if cell.case.test:
            return None
        raise RejectedInput(
            f"{cell.label}: {problem}", hint or f"correct the flags of: {cell.command}", failure
        )

    def _rejection(self, cell: Cell) -> Failure | None:
        """Try the cell's flags on input that cannot be parsed, so that only they are read."""
        case = cell.case
        key = case.toolchain, case.tool, case.flags
        if key not in self._rejections:
            failure = run_trial(case.with_ir(_UNPARSABLE_IR), Limits(_FLAG_READING_SECONDS)).failure
            self._rejections[key] = failure if failure and failure.kind is Kind.USAGE else None
        return self._rejections[key]

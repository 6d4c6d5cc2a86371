"""A flag that the compiler rejects is the user's mistake, never a finding."""

from collections.abc import Iterable

from triage.classifiers import Failure, Kind
from triage.commands.matrix.flag_sets import FlagSets
from triage.commands.matrix.plan import Cell
from triage.compiler.flag_names import explain_rejected_flag
from triage.formats.inputs.rejection import RejectedInput
from triage.properties.trial import run_trial
from triage.system.process import Limits

_NOT_IR = "?\n"


def check_flags(cells: Iterable[Cell], flag_sets: FlagSets) -> None:
    """Try the flags of one cell of each set, on text that ends the compile as soon as it starts."""
    for cell in {cell.flag_set: cell for cell in cells}.values():
        failure = run_trial(cell.case.with_ir(_NOT_IR), Limits(seconds=60)).failure
        reject_usage(cell, failure, flag_sets)


def reject_usage(cell: Cell, failure: Failure | None, flag_sets: FlagSets) -> None:
    if failure is None or failure.kind is not Kind.USAGE:
        return
    problem = f"usage: {failure.message}"
    hint = explain_rejected_flag(failure.message, cell.case.toolchain)
    for flags in (flag_sets.sets[cell.flag_set], flag_sets.base):
        if entry := flags.entry_named_in(failure.message):
            raise RejectedInput(str(entry.error(problem)), hint or "correct that flag", failure)
    raise RejectedInput(
        f"{cell.input} [{cell.flag_set}]: {problem}",
        hint or f"correct the flags of: {cell.command}",
        failure,
    )

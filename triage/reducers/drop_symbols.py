"""Drops executables, variants, functions and globals that nothing refers to."""

from collections.abc import Iterator

from triage.ir.model import Module, Op
from triage.ir.structure import is_function, symbol_name
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.dispatch_io import export_of
from triage.reducers.rewrites.draft import Draft


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    used = Draft(module).used_symbols
    for op in list(module.walk())[1:]:
        name = symbol_name(op)
        is_unused = name not in used if name else op.name == "util.initializer"
        # An export goes only with its function, so that the case can become a regression test.
        if is_unused and not op.name.endswith(".export") and not _holds_all_code(op):
            yield edit(_drop, op)


def _holds_all_code(op: Op) -> bool:
    """Whether no code would be left without `op`. An empty file compiles, so that is not tried."""
    if not op.regions:
        return False
    for outer in op.ancestors():
        siblings = outer.block.ops if outer.block else []
        if any(each is not outer and _holds_code(each) for each in siblings):
            return False
    return True


def _holds_code(op: Op) -> bool:
    return bool(op.regions) and not op.name.endswith(".export")


def _drop(draft: Draft, op: Op) -> None:
    if is_function(op) and (export := export_of(op)):
        export.erase()
    op.erase()


REDUCER = Reducer("drop-symbols", _propose, Batch.HALF)

"""Keeps only the op that the error names and what feeds it."""

from collections.abc import Iterator

from triage.ir.model import Module, Op
from triage.ir.structure import function_of
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.cutting import keep_only, neighbourhood, outermost_in_function
from triage.reducers.rewrites.draft import Draft

# How many computations back to keep, shortest first. The last is the whole backward slice.
_DEPTHS = (0, 2, -1)


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op in module.walk():
        function = function_of(op) if op.id in context.focus else None
        if function and (outer := outermost_in_function(op, function)):
            yield from (
                edit(_slice, function, outer, depth, context.may_rewrite) for depth in _DEPTHS
            )


def _slice(draft: Draft, function: Op, op: Op, depth: int, may_rewrite: bool) -> None:
    keep_only(draft, function, neighbourhood([op], depth), may_rewrite)


REDUCER = Reducer("slice-back", _propose, Batch.ALTERNATIVES, removes=True)

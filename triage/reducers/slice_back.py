"""Keeps only the op that the error names and what feeds it."""

from collections.abc import Iterator

from triage.ir.model import Module, Op
from triage.ir.structure import function_of
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.cutting import (
    UNLIMITED,
    keep_only,
    neighbourhood,
    outermost_in_function,
)
from triage.reducers.rewrites.draft import Draft

# How many steps of producers to keep: none, the near ones that may be fused with the op, and all.
_DEPTHS = (0, 2, UNLIMITED)


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op in module.walk():
        if op.id not in context.focus:
            continue
        function = function_of(op)
        if function and (outer := outermost_in_function(op, function)):
            for depth in _DEPTHS:
                yield edit(_slice, function, outer, depth, context.may_rewrite)


def _slice(draft: Draft, function: Op, op: Op, depth: int, may_rewrite: bool) -> None:
    keep_only(draft, function, neighbourhood([op], depth), may_rewrite)


REDUCER = Reducer("slice-back", _propose, Batch.ALTERNATIVES, removes=True)

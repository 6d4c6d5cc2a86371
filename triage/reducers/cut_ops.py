"""Cuts computations out of a function's data flow.

The edits are proposed last op first, so the search's first batch removes the second half of a
function, and later batches remove its middle and its start.
"""

from collections.abc import Iterator

from triage.ir.model import Module
from triage.ir.structure import functions
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.cutting import computations, cut_out


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        ops = computations(function)
        if len(ops) > 1:
            yield from (edit(cut_out, op, context.may_rewrite) for op in reversed(ops))


REDUCER = Reducer("cut-ops", _propose, Batch.HALF, removes=True)

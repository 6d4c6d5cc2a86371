"""Deletes stores and other ops whose results nobody uses, and a function's results."""

from collections.abc import Iterator

from triage.dialects import editable_ops, initializes_buffer
from triage.ir.model import Module, Op
from triage.ir.structure import functions
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.boundary import drop_outputs, drop_result_attributes, only_return
from triage.reducers.rewrites.draft import Draft


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for function in functions(module):
        end = only_return(function)
        # With no result left, the compiler would drop everything before it looks at it.
        if end and len(set(end.operands)) > 1:
            yield from (edit(drop_outputs, function, v) for v in dict.fromkeys(end.operands))
        if end and len(set(end.operands)) < len(end.operands):
            yield edit(_return_each_once, function)
    for op in reversed(editable_ops(module.root)):
        # The fill of an accumulator counts as a part of the op that accumulates.
        if not op.used and (context.may_rewrite or not initializes_buffer(op)):
            yield edit(_delete, op)


def _return_each_once(draft: Draft, function: Op) -> None:
    if not draft.is_called(function):
        end = function.body.ops[-1]
        end.set_operands(dict.fromkeys(end.operands))
        drop_result_attributes(function)


def _delete(draft: Draft, op: Op) -> None:
    op.erase()


REDUCER = Reducer("delete-ops", _propose, Batch.HALF, removes=True)

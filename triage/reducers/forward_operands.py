"""Skips an op: its users get one of its operands instead."""

from collections.abc import Iterator

from triage.dialects import editable_ops, holds_no_data, is_constant
from triage.ir.model import Module, Value
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    for op in reversed(editable_ops(module.root)):
        for number, result in enumerate(op.results):
            if not result.users:
                continue
            alike = [v for v in op.operands if v.type == result.type and not holds_no_data(v)]
            if len(op.results) == len(op.operands) == len(alike):  # such as a barrier
                alike = [alike[number]]
            # Data first: a constant tends to fold the failure away.
            for operand in sorted(dict.fromkeys(alike), key=is_constant):
                # The edit names a position, so that its key survives a change of that operand.
                yield edit(_forward, result, op.operands.index(operand))


def _forward(draft: Draft, result: Value, position: int) -> None:
    if result.producer:
        result.replace_uses(result.producer.operands[position])


REDUCER = Reducer("forward-operands", _propose, Batch.ONE, removes=True)

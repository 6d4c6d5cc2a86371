"""Replaces a value with an earlier one of the same type, so that whatever made it can go."""

import itertools
from collections import Counter
from collections.abc import Iterator

from triage.dialects import editable_ops, holds_no_data, is_constant, is_setting
from triage.ir.model import Inapplicable, Module, Op, Value
from triage.ir.structure import functions, visible_at
from triage.reducers.edit import Batch, Context, Edit, Reducer, edit
from triage.reducers.rewrites.draft import Draft

# Each value is tried with at most this many replacements. Trying every pair would take a number of
# compiles that grows with the square of the program.
_MAX_CHOICES = 2


def _propose(module: Module, context: Context) -> Iterator[Edit]:
    if not context.may_rewire:
        return
    ops = editable_ops(module.root)
    values = [each for function in functions(module) for each in function.body.arguments]
    values += [result for op in ops for result in op.results]
    types = Counter(value.type for value in values)
    types.update(each.type for op in ops for block in op.blocks() for each in block.arguments)
    if not context.may_rewrite:  # a constant or an empty destination is part of its op
        values = [value for value in values if not (is_constant(value) or holds_no_data(value))]
    for choice in range(_MAX_CHOICES if context.may_rewrite else 1):
        for value in reversed(values):
            if value.users and types[value.type] > choice + 1:
                yield edit(merge_with_earlier, value, choice)


def merge_with_earlier(draft: Draft, value: Value, choice: int = 0) -> None:
    """Give each user of `value` its `choice`-th possible replacement, from 0."""
    if is_setting(value):
        raise Inapplicable
    others = {user: _replacement(value, user, choice) for user in value.users}
    for user, other in others.items():
        user.set_operands(other if each is value else each for each in user.operands)


def _replacement(value: Value, user: Op, choice: int) -> Value:
    # An empty destination may become any tensor that exists where it is used. Any other value may
    # only become one that is defined before it, so that two values cannot keep trading places.
    visible = visible_at(user if holds_no_data(value) else value.producer or user)
    if value.producer is None:
        visible = itertools.takewhile(lambda other: other is not value, visible)
    fitting = (other for other in visible if _can_replace(value, other))
    chosen = next(itertools.islice(fitting, choice, None), None)
    if chosen is None:
        raise Inapplicable
    return chosen


def _can_replace(value: Value, other: Value) -> bool:
    """Data is never replaced by an empty tensor, or by a constant that the compiler would fold."""
    if other is value or other.type != value.type:
        return False
    if holds_no_data(other):
        return holds_no_data(value)
    return is_constant(value) or not is_constant(other)


REDUCER = Reducer("merge-values", _propose, Batch.ONE, removes=True)

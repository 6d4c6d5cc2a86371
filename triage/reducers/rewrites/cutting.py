"""Takes an op out of a function's data flow, and keeps the ops on both sides of the cut alive.

Cutting `b` out of `a -> b -> c` makes the result of `a` an output of the function, and gives `c` a
new input in place of the result of `b`. The compiler thus still sees both `a` and `c`.
"""

import contextlib
from collections.abc import Collection

from triage.dialects import computations_among, is_computation, is_part_of
from triage.ir.model import Inapplicable, Op, Value
from triage.ir.structure import inputs_of
from triage.reducers.rewrites.boundary import add_output, drop_outputs, new_input, only_return
from triage.reducers.rewrites.draft import Draft

# As a number of steps for `neighbourhood`: as far as the data flow goes.
UNLIMITED = -1


def computations(function: Op) -> list[Op]:
    """Return the ops of the function's entry block that compute tensors from data."""
    return computations_among(function.body.ops)


def cut_out(draft: Draft, op: Op, may_rewrite: bool = False) -> None:
    """Erase `op`, give its users new inputs, and make outputs of what only it used.

    If `op` makes another op's initial value or constant, an input in its place would change how
    that op is compiled. Such a cut is made only with `may_rewrite`.
    """
    function = op.parent
    assert function is not None
    uses = [
        (result, user)
        for result in op.results
        for user in result.users
        if not _is_output(draft, function, user, result)
    ]
    if not may_rewrite and any(is_part_of(result, user) for result, user in uses):
        raise Inapplicable
    stand_ins = {result: new_input(draft, op, result) for result in dict(uses)}
    for result in op.results:
        drop_outputs(draft, function, result)
        if result in stand_ins:
            result.replace_uses(stand_ins[result])
    feeding = inputs_of(op)
    op.erase()
    for value in feeding:
        producer = value.producer
        # A use that only reads a size does not keep the computation alive.
        is_unused = all(user.name.endswith(".dim") for user in value.users)
        if is_unused and producer and producer.name != "linalg.fill" and is_computation(producer):
            with contextlib.suppress(Inapplicable):
                add_output(draft, function, value)


def keep_only(draft: Draft, function: Op, kept: Collection[Op], may_rewrite: bool = False) -> None:
    """Cut out every computation of the function that is not in `kept`."""
    for op in reversed(computations(function)):
        if op not in kept and not op.erased:
            with contextlib.suppress(Inapplicable):
                cut_out(draft, op, may_rewrite)


def neighbourhood(ops: Collection[Op], back: int, forward: int = 0) -> set[Op]:
    """Return `ops`, their producers up to `back` steps away, and users up to `forward`."""
    found = set(ops)
    for steps, neighbours in ((back, _producers), (forward, _users)):
        frontier = set(ops)
        while frontier and steps:
            frontier = {near for op in frontier for near in neighbours(op)} - found
            found |= frontier
            steps -= 1
    # An accumulator's initial value is part of the op that accumulates.
    return found | {op for each in found for op in _producers(each) if op.name == "linalg.fill"}


def outermost_in_function(op: Op, function: Op) -> Op | None:
    """Return the op directly in `function` that is or holds `op`."""
    return next((outer for outer in op.ancestors() if outer.parent is function), None)


def _producers(op: Op) -> list[Op]:
    return [value.producer for value in inputs_of(op) if value.producer]


def _users(op: Op) -> list[Op]:
    users = (user for result in op.results for user in result.users)
    tops = (outermost_in_function(user, op.parent) for user in users if op.parent)
    return [top for top in tops if top]


def _is_output(draft: Draft, function: Op, user: Op, value: Value) -> bool:
    """Whether `user` only stores or returns `value`, in a way that can be dropped."""
    if user.name.endswith("dispatch.tensor.store"):
        return user.operands[0] is value
    return user is only_return(function) and not draft.is_called(function)

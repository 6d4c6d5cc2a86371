"""Cuts a program down to the ops around a few that are known to matter."""

from collections.abc import Collection

from triage.ir.model import Module, Op
from triage.ir.structure import function_of, functions
from triage.reducers.edit import apply_edits, edit
from triage.reducers.rewrites.cutting import keep_only, neighbourhood, outermost_in_function
from triage.reducers.rewrites.draft import Draft


def slice_around(
    module: Module, located: Collection[int], back: int, forward: int, rounds: int = 1
) -> Module | None:
    """A copy with only the computations near the ops whose ids are `located`.

    It keeps their producers up to `back` steps away, and their users up to `forward`. Each further
    one of the `rounds` does the same from all that is kept, and so reaches siblings too. Returns
    `None` if none of those ops is in a function.
    """
    centres = []
    for op in module.walk():
        function = function_of(op) if op.id in located else None
        if function and (outermost := outermost_in_function(op, function)):
            centres.append(outermost)
    if not centres:
        return None
    near = set(centres)
    for _ in range(rounds):
        near = neighbourhood(near, back, forward)
    kept = frozenset(op.id for op in near)
    return apply_edits(module, [edit(_keep, function, kept) for function in functions(module)])


def _keep(draft: Draft, function: Op, kept: frozenset[int]) -> None:
    ops = function.body.ops
    # A call leads to located ops in another function, so it stays.
    keep_only(draft, function, {op for op in ops if op.id in kept or op.name.endswith(".call")})

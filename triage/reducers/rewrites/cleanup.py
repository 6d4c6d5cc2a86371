"""Removes the ops, arguments and bindings that an edit made dead.

This runs after every edit, so a reducer only has to disconnect what it wants gone, and removing the
rest costs no compile of its own.
"""

from dataclasses import dataclass

from triage.dialects import has_side_effects
from triage.ir.model import Module, Op, erase_ops
from triage.ir.structure import functions, is_terminator
from triage.reducers.rewrites.boundary import drop_arguments, update_signature
from triage.reducers.rewrites.dispatch_io import drop_spare_entries, has_spare_entries
from triage.reducers.rewrites.draft import Draft


@dataclass(frozen=True)
class AlreadyDead:
    """The ids of the ops and arguments that were unused before the edit.

    Clean-up spares them: dead code may itself cause the failure, and then every edit would lose it.
    A function's id means that its layout already had unused entries.
    """

    ids: frozenset[int]

    @classmethod
    def of(cls, module: Module) -> "AlreadyDead":
        ids = {op.id for op in module.walk() if op.results and not op.used}
        for function in functions(module):
            ids.update(each.id for each in function.body.arguments if not each.users)
            if has_spare_entries(function):
                ids.add(function.id)
        return cls(frozenset(ids))


def clean_up(draft: Draft, spared: AlreadyDead) -> None:
    """Remove what has become dead, and update each function's type and layout to match."""
    _erase_dead_ops(draft.module, spared)
    for function in functions(draft.module):
        if not draft.is_called(function):
            arguments = function.body.arguments
            if unused := {a for a in arguments if not a.users and a.id not in spared.ids}:
                drop_arguments(function, unused)
        update_signature(function)
        if function.id not in spared.ids:
            drop_spare_entries(function)


def _erase_dead_ops(module: Module, spared: AlreadyDead) -> None:
    dead: list[Op] = []
    gone: set[Op] = set()
    for op in reversed(list(module.walk())):  # users come first, so whole chains go in one pass
        if not op.results or op.id in spared.ids or is_terminator(op):
            continue
        is_unused = all(user in gone for result in op.results for user in result.users)
        if is_unused and not (op.regions and has_side_effects(op)):
            dead.append(op)
            gone.update(op.walk())
    erase_ops(dead)

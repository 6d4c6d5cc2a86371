"""After an edit, removes what the edit made dead. That costs no compile."""

from dataclasses import dataclass

from triage.dialects import has_side_effects
from triage.ir.model import Module, Op, erase_ops
from triage.ir.structure import functions, is_terminator
from triage.reducers.rewrites.boundary import drop_arguments, update_signature
from triage.reducers.rewrites.dispatch_io import drop_spare_entries, has_spare_entries
from triage.reducers.rewrites.draft import Draft


@dataclass(frozen=True)
class AlreadyDead:
    """The ids of what was unused beforehand. It stays, as it may be the cause of the failure."""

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
    _sweep(draft.module, spared)
    for function in functions(draft.module):
        if not draft.is_called(function):
            arguments = function.body.arguments
            if unused := {a for a in arguments if not a.users and a.id not in spared.ids}:
                drop_arguments(function, unused)
        update_signature(function)
        if function.id not in spared.ids:
            drop_spare_entries(function)


def _sweep(module: Module, spared: AlreadyDead) -> None:
    dead: list[Op] = []
    gone: set[Op] = set()
    for op in reversed(list(module.walk())):  # users come first, so whole chains go in one pass
        if not op.results or op.id in spared.ids or is_terminator(op):
            continue
        if all(user in gone for result in op.results for user in result.users) and not (
            op.regions and has_side_effects(op)
        ):
            dead.append(op)
            gone.update(op.walk())
    erase_ops(dead)

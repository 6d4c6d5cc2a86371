"""Edits are data. A reducer proposes them, and the search decides which to keep."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Concatenate, ParamSpec

from triage.ir.model import Inapplicable, Module, Op, Value
from triage.reducers.rewrites.cleanup import AlreadyDead, clean_up
from triage.reducers.rewrites.draft import Draft

P = ParamSpec("P")


@dataclass(frozen=True)
class Edit:
    """`action(draft, *arguments)`, with each op or value replaced by its copy in the draft."""

    action: Callable[..., None]
    arguments: tuple[Hashable, ...]

    @property
    def key(self) -> Hashable:
        """The same for this edit in every later version of the module."""
        return (self.action, *(a.id if isinstance(a, Op | Value) else a for a in self.arguments))


@dataclass(frozen=True)
class CompilerPass:
    """An edit that the compiler makes itself. The search runs it."""

    flag: str

    @property
    def key(self) -> Hashable:
        return self.flag


def edit(action: Callable[Concatenate[Draft, P], None], *args: P.args, **_: P.kwargs) -> Edit:
    return Edit(action, args)


class Batch(Enum):
    """How many of a reducer's edits the search first tries at once."""

    ALTERNATIVES = auto()  # always one
    ONE = auto()  # then more, while they succeed
    HALF = auto()
    ALL = auto()


@dataclass(frozen=True)
class Context:
    """What reducers know besides the module. `focus` has the ids of the ops that the error names.

    A failure that `depends_on_size` is made or unmade by sizes alone, like a limit or a hang.
    One that `is_vague` is worded alike for many causes, as most diagnostics are.
    Unless they `may_rewrite`, the cutting reducers leave each op that stays as the user wrote it,
    with its initial value and its constants. A failure that `is_precise` says where it arises, so
    the same one is still the user's after a change to what feeds those ops.
    """

    focus: frozenset[int] = frozenset()
    depends_on_size: bool = False
    is_slow: bool = False
    is_vague: bool = False
    may_rewrite: bool = False
    is_precise: bool = False

    @property
    def may_rewire(self) -> bool:
        return self.may_rewrite or self.is_precise


@dataclass(frozen=True)
class Reducer:
    """One kind of edit. With `must_save_ops`, a result that only has fewer bytes is not tried.

    One that `is_cosmetic` changes nothing that another edit's answer could depend on. One that
    `removes` does little else, so a failure that it loses is taken to need the ops that went.
    """

    name: str
    propose: Callable[[Module, Context], Iterable[Edit | CompilerPass]]
    batch: Batch = Batch.ONE
    must_save_ops: bool = False
    is_cosmetic: bool = False
    removes: bool = False


def apply_edits(module: Module, edits: Sequence[Edit], spared: AlreadyDead | None = None) -> Module:
    """A new module. An edit whose op an earlier one removed is left out."""
    copy, nodes = module.copy()
    draft = Draft(copy)
    for each in edits:
        arguments = [nodes[a.id] if isinstance(a, Op | Value) else a for a in each.arguments]
        if not any(isinstance(a, Op | Value) and a.erased for a in arguments):
            with contextlib.suppress(Inapplicable):
                each.action(draft, *arguments)
    clean_up(draft, spared or AlreadyDead.of(module))
    return copy

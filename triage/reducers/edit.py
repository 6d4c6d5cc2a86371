"""The interface between reducers and the search, and how to write a reducer.

A reducer is a `propose` function, which only reads a module and yields edits, and the actions that
those edits call. This one removes barriers:

    def _propose(module: Module, context: Context) -> Iterator[Edit]:
        for op in module.walk():
            if op.name == "gpu.barrier":
                yield edit(_drop, op)

    def _drop(draft: Draft, op: Op) -> None:
        op.erase()

    REDUCER = Reducer("drop-barriers", _propose, Batch.ALL)

`edit(_drop, op)` only records the call. The search makes it later on a copy of the module, perhaps
in one batch with other edits, and then removes whatever became dead. Add the reducer to a list in
`__init__.py`, and test it with the `gives` fixture in `tests/reducers/`.

**The invariant: an action leaves valid IR behind, whether it returns or raises.** The compiler
reports invalid IR in the same words as many real bugs, so an invalid candidate wastes a compile at
best. An action that finds that it cannot proceed raises `Inapplicable`, and must do so before it
changes anything that is in use, because the rest of its batch goes on with the same draft.

Three more rules follow from how the search works:

- `propose` is deterministic, so that the result does not depend on `-j`.
- An action is a module-level function, and its arguments are ops, values or hashable constants. The
  search remembers a rejected edit by `Edit.key`, and would try a lambda or a closure again and
  again. Pass an op or a value directly: one inside a tuple is not mapped to its copy.
- An action checks its own preconditions. An earlier edit of the batch may have changed the module
  since `propose` saw it.

An edit need not make the module smaller, or even change it. The search compiles a candidate only if
it adds no flaw (see `dialects/flaws.py`) and is strictly smaller in this order, which
`commands/reduce/search/candidate.py` defines:

- Fewer ops comes first, because the ops are what a maintainer has to understand.
- Then fewer bytes, which rewards dropped attributes, lower ranks and shorter names.
- Then fewer unusual element types. `f32` is as long as `f16`, but a reader would take `f16` for
  part of the cause.
- Last, the text itself. This prefers smaller sizes, and breaks every remaining tie.

Because the order is strict, two reducers that undo each other cannot loop, and every search ends.
"""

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
    """A recorded call of `action(draft, *arguments)`.

    When the call is made, each op or value among the arguments is replaced by its copy in the
    draft.
    """

    action: Callable[..., None]
    arguments: tuple[Hashable, ...]

    @property
    def key(self) -> Hashable:
        """What identifies this edit, in this and every later version of the module."""
        return (self.action, *(a.id if isinstance(a, Op | Value) else a for a in self.arguments))

    @property
    def is_local(self) -> bool:
        """Whether it edits one op or value, and not a whole function or the module."""
        return any(
            isinstance(each, Value) or (isinstance(each, Op) and (each.operands or each.results))
            for each in self.arguments
        )


@dataclass(frozen=True)
class CompilerPass:
    """An edit that an `iree-opt` pass makes, such as `--cse`. The search runs the pass."""

    flag: str

    @property
    def key(self) -> Hashable:
        return self.flag


def edit(action: Callable[Concatenate[Draft, P], None], *args: P.args, **_: P.kwargs) -> Edit:
    """Record a call of `action`. Unlike `Edit(...)`, this lets mypy check the arguments."""
    return Edit(action, args)


class Batch(Enum):
    """How many of a reducer's edits the search tries in its first compile.

    The search halves a batch that is rejected, and doubles the batch while it is accepted.
    """

    ALTERNATIVES = auto()  # one at a time, always: the edits exclude each other
    ONE = auto()  # for edits that often lose the failure
    HALF = auto()  # for edits of which some must lose it, so that trying all is pointless
    ALL = auto()  # for edits that seldom matter to the failure


@dataclass(frozen=True)
class Context:
    """What a reducer knows about the failure, and how freely it may edit."""

    # The ids of the ops that the error message points at.
    focus: frozenset[int] = frozenset()
    # Sizes alone can cause this failure, such as an exceeded limit, so growing one could fake it.
    depends_on_size: bool = False
    # The failure is a time-out.
    is_slow: bool = False
    # Many causes give this message, as with most diagnostics.
    is_vague: bool = False
    # An op that stays may be changed. Otherwise it stays as the user wrote it, together with its
    # initial value and its constants.
    may_rewrite: bool = False
    # The failure says exactly where it arises, so it is still the user's bug if it survives a
    # change to what feeds the remaining ops.
    is_precise: bool = False

    @property
    def may_rewire(self) -> bool:
        """Whether the ops that stay may be given other operands."""
        return self.may_rewrite or self.is_precise


@dataclass(frozen=True)
class Reducer:
    """One kind of edit, with hints for the search. `name` is what `--reducers` calls it."""

    name: str
    propose: Callable[[Module, Context], Iterable[Edit | CompilerPass]]
    batch: Batch = Batch.ONE
    # A candidate that has as many ops as before is not compiled.
    must_save_ops: bool = False
    # Its edits cannot affect the failure, so rejected edits need no second try after one of them.
    is_cosmetic: bool = False
    # Its edits do little but remove ops. If one loses the failure, the search concludes that the
    # failure needs those ops.
    removes: bool = False


def apply_edits(module: Module, edits: Sequence[Edit], spared: AlreadyDead | None = None) -> Module:
    """Return a copy of `module` with the edits made and the newly dead code removed.

    An edit is skipped if it is inapplicable, or if an earlier one erased its op or value. `spared`
    is `AlreadyDead.of(module)`, for callers that have it at hand.
    """
    copy, nodes = module.copy()
    draft = Draft(copy)
    for each in edits:
        arguments = [nodes[a.id] if isinstance(a, Op | Value) else a for a in each.arguments]
        if not any(isinstance(a, Op | Value) and a.erased for a in arguments):
            with contextlib.suppress(Inapplicable):
                each.action(draft, *arguments)
    clean_up(draft, spared or AlreadyDead.of(module))
    return copy

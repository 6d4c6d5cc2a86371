"""Lists the blockers of a cell: the failures that stop it, each with the ops at fault.

The compiler stops at its first failure. For a model, the front end's later failures are found here.
Those in code generation are found by `dispatch_queue.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import RUN_KINDS, STOPPED_KINDS
from triage.commands.reduce.blockers import front_end_blockers
from triage.compiler.blame import SourceMap, SourceOp, crashed_node
from triage.compiler.case import Case
from triage.compiler.loading import load
from triage.system.process import Limits

# In these kinds one signature covers unrelated bugs, so the op at fault tells them apart.
_VAGUE_KINDS = (Kind.VERIFIER, Kind.UNKNOWN, *STOPPED_KINDS, *RUN_KINDS)


@dataclass(frozen=True)
class Blocker:
    """One failure. If it was traced to the input, `op` names the op and `nodes` say where it is.

    A failure in code generation has the names of the `dispatches` that show it.
    """

    failure: Failure
    op: str | None = None
    nodes: tuple[str, ...] = ()
    dispatches: tuple[str, ...] = ()

    @classmethod
    def at(cls, failure: Failure, ops: Sequence[SourceOp]) -> "Blocker":
        """Make a blocker for the ops at fault.

        In a run they are at fault together, and `op` lists their names. In a compile any one of
        them may be, so there is an `op` only if they all share one name.
        """
        names = list(dict.fromkeys(each.op for each in ops))
        is_named = len(names) == 1 or (names and failure.kind in RUN_KINDS)
        op = " + ".join(names) if is_named else None
        return cls(failure, op, tuple(each.place for each in ops))

    @property
    def distinguishing_op(self) -> str | None:
        """The op, if the failure alone does not say which bug this is."""
        return self.op if self.failure.kind in _VAGUE_KINDS else None

    def as_bug_json(self) -> dict[str, Any]:
        """An entry of a cell's `failures`."""
        return {"failure": self.failure.to_json(), "dispatches": list(self.dispatches)}

    def to_json(self) -> dict[str, Any]:
        return {"failure": self.failure.to_json(), "op": self.op, "nodes": list(self.nodes)}


def blockers_of_model(
    case: Case, failure: Failure, limits: Limits, is_past_front_end: bool = False
) -> tuple[Blocker, ...]:
    """List a model's blockers, starting with `failure`, which is that of the whole compile."""
    if case.model and case.importer:
        return (Blocker.at(failure, crashed_node(case.model)),)
    if (module := load(case)) is None:
        return ()
    source = SourceMap(case, module)
    first = Blocker.at(failure, [source.describe(op) for op in source.blamed_for(failure)])
    if is_past_front_end or failure.kind in (Kind.WRONG_RESULT, Kind.RUNTIME_ERROR, Kind.HANG):
        return (first,)
    found = []
    for blocker in front_end_blockers(case, module, limits).blockers:
        nodes = [source.describe(op) for op in blocker.ops]
        found.append(Blocker.at(without_place(blocker.failure), nodes))
    if found and found[0].failure.bug.matches(failure.bug):
        return (replace(found[0], failure=failure), *found[1:])
    return (first, *found)


def without_place(failure: Failure) -> Failure:
    """Remove the location, which is in IR that we made and the user never sees."""
    message = failure.message.removeprefix(f"{failure.location}: ")
    return replace(failure, message=message, location=None)

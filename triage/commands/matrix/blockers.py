"""What stops a cell: for a model, each failure of its front end, with the nodes at fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from triage.classifiers import Failure, Kind
from triage.commands.reduce.blockers import front_end_blockers
from triage.compiler.blame import SourceMap, SourceOp, crashed_node
from triage.compiler.case import Case
from triage.compiler.loading import load
from triage.system.process import Limits

# One wording covers unrelated faults, so the op at fault tells them apart.
_VAGUE_KINDS = (
    Kind.VERIFIER,
    Kind.UNKNOWN,
    Kind.HANG,
    Kind.OUT_OF_MEMORY,
    Kind.WRONG_RESULT,
    Kind.RUNTIME_ERROR,
)


@dataclass(frozen=True)
class Blocker:
    """One failure. Where it was traced, `op` is the user's op and `nodes` are its places."""

    failure: Failure
    op: str | None = None
    nodes: tuple[str, ...] = ()

    @classmethod
    def at(cls, failure: Failure, ops: Sequence[SourceOp]) -> "Blocker":
        """Ops of several names say only where to look."""
        names = {each.op for each in ops}
        op = names.pop() if len(names) == 1 else None
        return cls(failure, op, tuple(each.place for each in ops))

    @property
    def telling_op(self) -> str | None:
        """The op, if the failure alone does not say which bug this is."""
        return self.op if self.failure.kind in _VAGUE_KINDS else None

    def to_json(self) -> dict[str, Any]:
        return {"failure": self.failure.to_json(), "op": self.op, "nodes": list(self.nodes)}


def blockers_of_model(case: Case, failure: Failure, limits: Limits) -> tuple[Blocker, ...]:
    """`failure` is that of the whole compile, and comes first."""
    if case.model and case.importer:
        return (Blocker.at(failure, crashed_node(case.model)),)
    if (module := load(case)) is None:
        return ()
    source = SourceMap(case, module)
    first = Blocker.at(failure, [source.describe(op) for op in source.blamed_for(failure)])
    if failure.kind in (Kind.WRONG_RESULT, Kind.RUNTIME_ERROR, Kind.HANG):
        return (first,)
    found = []
    for blocker in front_end_blockers(case, module, limits).blockers:
        nodes = [source.describe(op) for op in blocker.ops]
        found.append(Blocker.at(_without_place(blocker.failure), nodes))
    if found and found[0].failure.bug.matches(failure.bug):
        return (replace(found[0], failure=failure), *found[1:])
    return (first, *found)


def _without_place(failure: Failure) -> Failure:
    """The search marks ops with places of its own, which mean nothing to the user."""
    message = failure.message.removeprefix(f"{failure.location}: ")
    return replace(failure, message=message, location=None)

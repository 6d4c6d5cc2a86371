"""Where a failure comes from in what the user wrote, in the forms that commands show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from triage.classifiers import Failure
from triage.compiler.blame import SourceMap, SourceOp, crashed_node
from triage.compiler.case import Case
from triage.compiler.imported import Model
from triage.compiler.loading import load
from triage.frontends.onnx.faults import import_advice
from triage.system.process import Limits

_MAX_LISTED_OPS = 3


@dataclass(frozen=True)
class Provenance:
    """The user's ops behind a failure, their model, and advice if the import is at fault."""

    model: Model | None
    ops: Sequence[SourceOp] = ()
    advice: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "source": [op.to_json() for op in self.ops],
            "model": self.model and self.model.to_json(),
            "advice": list(self.advice),
        }

    def lines(self) -> list[tuple[str, str]]:
        """A label and a text for each line on the terminal."""
        lines = [("source", str(op)) for op in self.ops[:_MAX_LISTED_OPS]]
        if len(self.ops) > _MAX_LISTED_OPS:
            lines.append(("", f"and {len(self.ops) - _MAX_LISTED_OPS} more"))
        if self.model:
            lines.append(("model", str(self.model)))
        return lines + [("advice", text) for text in self.advice]


def trace(case: Case, failure: Failure | None, limits: Limits) -> Provenance:
    """Trace a failure to the user's ops by the error's own location.

    A reduction can tell more, since it also shows which ops are needed.
    """
    if failure is None:
        return Provenance(case.model)
    if case.model and case.importer:
        return Provenance(case.model, crashed_node(case.model))
    if not (failure.location or case.model or 'loc("' in failure.message):
        return Provenance(case.model)
    case = case.part_with_line(failure.location.line if failure.location else 1)
    if (module := load(case)) is None:
        return Provenance(case.model)
    source = SourceMap(case, module)
    blamed = source.blamed_for(failure)
    advice = import_advice(source, blamed, limits)
    return Provenance(case.model, [source.describe(op) for op in blamed], advice)

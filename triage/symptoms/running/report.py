"""The report of a run: its verdict, the evidence for it, and its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from triage.compiler.blame import SourceOp
from triage.compiler.program import Program
from triage.compiler.runtime import Execution
from triage.compiler.trial import Trial
from triage.numerics.comparison import Difference, differences
from triage.numerics.tensors import Tensor, spell_type
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.recording import Recording
from triage.references.reference import Reference
from triage.system.process import Outcome

_VERBS = {
    RunVerdict.ROUNDING: "agrees, apart from rounding",
    RunVerdict.UNDEFINED: "agrees wherever the result is defined",
    RunVerdict.INCONCLUSIVE: "cannot tell",
    RunVerdict.NO_REFERENCE: "",
}


@dataclass(frozen=True)
class ReferenceResult:
    """How one reference compares with the build. Expected outputs have no `reference`."""

    label: str
    verdict: RunVerdict
    remark: str = ""
    reference: Reference | None = None

    def to_json(self) -> dict[str, Any]:
        build = self.reference if isinstance(self.reference, Build) else None
        return {
            "name": self.label,
            "verdict": self.verdict.value,
            "remark": self.remark or None,
            "flags": list(build.flags) if build else None,
        }

    def describe(self) -> str:
        verb = _VERBS.get(self.verdict, self.verdict.value)
        return f"{self.label}: {'; '.join(filter(None, (verb, self.remark)))}"


@dataclass(frozen=True, eq=False)
class WrongValue:
    """The first op that gives a wrong result from right operands.

    `cut` is a program of that op and as few producers as the fault needs. `difference` is between
    the results of the cut on the faulty build and on the reference. If the op is in another
    function, `call_ids` has the calls that led to it, which are inlined in `cut`.
    """

    op_id: int
    source: SourceOp
    inside: tuple[str, ...]  # the ops in the body of one that is only a loop
    dispatch: str | None
    cut: Program
    difference: Difference
    call_ids: tuple[int, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            **self.source.to_json(),
            "inside": list(self.inside),
            "dispatch": self.dispatch,
            "difference": self.difference.to_json(),
        }


@dataclass(frozen=True, eq=False)
class RunReport:
    """The verdict on one call of a function, or the worst verdict of several `calls`.

    `expected` has the right results, and `allowed` how far each element may be from them.
    `reference` gives those results and can run edited programs too; `recorded` has its intermediate
    values, if they were needed. `reference_results` lists every reference that was tried.

    `is_steady` says that all runs of the build gave the same results. Of the `total` elements, some
    were `compared`, and `allowance` is as in `Judgement`. `remedy` tells the user what would decide
    an inconclusive verdict.
    """

    verdict: RunVerdict
    reason: str
    program: Program
    tested: Build
    inputs: tuple[Tensor, ...]
    has_generated_inputs: bool
    outcome: Outcome
    is_steady: bool = True
    reference_results: tuple[ReferenceResult, ...] = ()
    reference: Reference | None = None
    expected: tuple[Tensor, ...] = ()
    allowed: tuple[Tensor, ...] = ()
    differences: tuple[Difference, ...] = ()
    recorded: Recording | None = None
    first_wrong: WrongValue | None = None
    compared: int = 0
    total: int = 0
    allowance: float | None = None
    remedy: str = ""
    calls: int = 1

    @property
    def caution(self) -> str | None:
        """A warning for a wrong result that only the user's expected values speak for."""
        if self.verdict is not RunVerdict.DIFFERS or self.reference is not None:
            return None
        agreeing = [each.label for each in self.reference_results if each.verdict.is_sound]
        if not agreeing:
            return None
        return (
            f"The expected values may be what is wrong, since the build agrees with "
            f"{' and '.join(agreeing)}. Check them, and the inputs, before you report a bug."
        )

    def adding(self, *results: ReferenceResult) -> "RunReport":
        """Return a copy that lists these too among the references that were tried."""
        return replace(self, reference_results=(*self.reference_results, *results))

    def inconclusive(self, reason: str, remedy: str) -> "RunReport":
        return replace(
            self, verdict=RunVerdict.INCONCLUSIVE, reason=reason, remedy=remedy, differences=()
        )

    def shows_in(self, execution: Execution) -> bool:
        """Say whether another run on the same inputs has this report's fault too."""
        if execution.results is None or self.verdict is RunVerdict.FAILS:
            return execution.results is None and self.verdict is RunVerdict.FAILS
        return bool(differences(execution.results, self.expected, self.allowed))

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "reason": self.reason,
            "caution": self.caution,
            "next": self.remedy or None,
            "function": self.program.name,
            "calls": self.calls,
            "device": self.tested.device,
            "inputs": [spell_type(tensor) for tensor in self.inputs],
            "made_up": self.has_generated_inputs,
            "steady": self.is_steady,
            "elements": {"compared": self.compared, "total": self.total},
            # JSON has no infinity.
            "allowance": self.allowance and float(f"{min(self.allowance, 1e30):.3g}"),
            "references": [each.to_json() for each in self.reference_results],
            "differences": [difference.to_json() for difference in self.differences],
            "first_wrong": self.first_wrong and self.first_wrong.to_json(),
        }


def worst_of(reports: Sequence[RunReport]) -> RunReport:
    """Return the worst report, with the counts of all of them.

    A call that returns nothing has no reference, but that does not spoil the other calls' verdict.
    """
    with_results = [r for r in reports if r.total or r.verdict is not RunVerdict.NO_REFERENCE]
    allowances = [report.allowance for report in reports if report.allowance is not None]
    return replace(
        max(with_results or reports, key=lambda report: report.verdict.rank),
        compared=sum(report.compared for report in reports),
        total=sum(report.total for report in reports),
        allowance=max(allowances, default=None),
        calls=sum(report.calls for report in reports),
    )


@dataclass(frozen=True)
class RunTrial(Trial):
    """A trial of a program that is run. `run` is `None` if the program did not compile."""

    run: RunReport | None = None

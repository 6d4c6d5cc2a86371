"""Runs one build of a program on one set of inputs, and compares it with one reference at a time.

It gathers the tensors. The arithmetic of a verdict is in `triage.numerics`.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from triage.classifiers.kinds.runtime_error import run_failure
from triage.compiler.program import Program
from triage.compiler.runtime import Executable, Execution
from triage.dialects.undefined import Hazard, random_results
from triage.numerics.bounds import ErrorBounds, coarse_bounds
from triage.numerics.comparison import are_equal, has_nan
from triage.numerics.rounding import FloatFormat
from triage.numerics.tensors import Tensor, ValueType, is_inexact
from triage.numerics.tolerance import Tolerance, printing_error
from triage.numerics.verdict import Judgement, Origin, RunVerdict, Standard, judge, summarize
from triage.properties.running.report import RunReport
from triage.references.build import Build
from triage.references.high_precision import Evaluation, Evaluator, HighPrecision
from triage.references.reference import REJECTS_INPUTS, Reference, RunScope, Unsupported

# Runs that take longer than this each are repeated less often.
_REPEAT_SECONDS = 0.05
FAILS = "it fails: "
_SETTLE_ROUNDING = "give the error that you accept with --rtol and --atol, or use wider floats"


@dataclass(eq=False)
class BuiltProgram:
    """A function as the build under test has compiled it, with the means to evaluate it."""

    program: Program
    tested: Build
    executable: Executable
    scope: RunScope
    high_precision: HighPrecision

    @cached_property
    def evaluator(self) -> Evaluator | Unsupported:
        return self.high_precision.prepare(self.program, self.scope)


@dataclass(frozen=True)
class Target:
    """What the results are compared with. `None` among the `values` is a result to be ignored.

    Only the NaN of a `trusted` one counts as the right answer.
    """

    values: Sequence[Tensor | None]
    origin: Origin
    trusted: bool = False
    reference: Reference | None = None
    tolerances: Sequence[Tolerance | None] = ()
    places: Sequence[str] = ()


@dataclass(eq=False)
class Examination:
    """`runs` is how often to run the build, since a fault need not show every time.

    Unless it `is_thorough`, results that are equal are not looked into.
    """

    built: BuiltProgram
    inputs: tuple[Tensor, ...]
    has_generated_inputs: bool = False
    tolerance: Tolerance | None = None
    runs: int = 1
    is_thorough: bool = True
    _answers: dict[Reference, Execution] = field(default_factory=dict)

    @cached_property
    def executions(self) -> list[Execution]:
        """Each different one. If any fails, that one is last."""
        found: list[Execution] = []
        failed: list[Execution] = []
        deadline = time.monotonic() + _REPEAT_SECONDS * self.runs
        for _ in range(self.runs):
            execution = self.built.executable.run(self.inputs)
            if execution.results is None:
                failed = failed or [execution]
            elif not any(are_equal(execution.results, seen.results or ()) for seen in found):
                found.append(execution)
            if time.monotonic() > deadline:
                break
        return found + failed

    @property
    def has_failed(self) -> bool:
        return self.executions[-1].results is None

    @cached_property
    def evaluation(self) -> Evaluation | Unsupported:
        evaluator = self.built.evaluator
        return (
            evaluator if isinstance(evaluator, Unsupported) else Evaluation(evaluator, self.inputs)
        )

    @property
    def evaluated(self) -> Evaluation | None:
        """The evaluation, if it came to an end."""
        evaluation = self.evaluation
        return (
            evaluation
            if isinstance(evaluation, Evaluation) and evaluation.exact is not None
            else None
        )

    def report(self, verdict: RunVerdict, reason: str) -> RunReport:
        """One that has compared nothing."""
        last, built = self.executions[-1], self.built
        return RunReport(
            verdict,
            reason,
            built.program,
            built.tested,
            self.inputs,
            self.has_generated_inputs,
            last.outcome,
            is_steady=len(self.executions) == 1,
            total=sum(result.size for result in last.results or ()),
        )

    def results_of(self, reference: Reference) -> tuple[Tensor, ...] | Unsupported:
        answer = self._answer_of(reference)
        if isinstance(answer, Unsupported):
            return answer
        if answer.results is not None:
            return answer.results
        outcome = answer.outcome
        message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
        return Unsupported(message if message.startswith("it ") else FAILS + message)

    def rejects_inputs(self, reference: Reference) -> bool:
        """Whether it says that the inputs break the rules of some op."""
        answer = self._answer_of(reference)
        return isinstance(answer, Execution) and answer.outcome.status == REJECTS_INPUTS

    def compare(self, reference: Reference, *, trusted: bool = False) -> RunReport:
        expected = self.results_of(reference)
        if isinstance(expected, Unsupported):
            return self.report(RunVerdict.NO_REFERENCE, expected.reason)
        target = Target(expected, reference.origin, trusted, reference)
        report = self.judge_runs([target] * len(self.executions))
        if report.verdict is RunVerdict.DIFFERS and reference == self.built.high_precision:
            return self._unless_stray(report)
        if report.verdict is RunVerdict.DIFFERS and isinstance(reference, Build):
            again = self.built.scope.results(reference, self.built.program, self.inputs)
            if again is None or self.judge(again, target).verdict is RunVerdict.DIFFERS:
                return self.report(RunVerdict.NO_REFERENCE, "its results change from run to run")
        return report

    def judge_runs(self, targets: Sequence[Target]) -> RunReport:
        """The worst of the build's executions, each against its own target."""
        pairs = zip(self.executions, targets, strict=True)
        reports = (self.judge(execution.results or (), target) for execution, target in pairs)
        return max(reports, key=lambda r: (r.verdict.rank, sum(d.count for d in r.differences)))

    def judge(self, got: Sequence[Tensor], target: Target) -> RunReport:
        """The verdict on these results, which need not be the build's own."""
        if len(got) != len(target.values):  # the compiler may add results, as for a mutated input
            reason = f"it gives {len(target.values)} results, where the build gives {len(got)}"
            return self.report(RunVerdict.NO_REFERENCE, reason)
        judgements = self._by_tolerance(got, target)
        undefined = None
        if judgements is None:
            masks, undefined = self._undefined(target)
            judgements = self._by_bounds(got, target, masks)
            if self._is_close_call(judgements) and self.evaluated and self.evaluated.refine():
                judgements = self._by_bounds(got, target, masks)
        is_tolerated = bool(self.tolerance or any(target.tolerances))
        verdict, reason = summarize(judgements, is_tolerated, target.places)
        judged = [each for each in judgements if each]
        pairs = list(zip(got, target.values, strict=True))
        report = replace(
            self.report(verdict, f"it {undefined}" if verdict is RunVerdict.UNDEFINED else reason),
            reference=target.reference,
            expected=tuple(ours if theirs is None else theirs for ours, theirs in pairs),
            allowed=tuple(each.allowed if each else np.asarray(np.inf) for each in judgements),
            differences=tuple(each.difference for each in judged if each.difference),
            compared=sum(each.compared for each in judged),
            total=sum(each.total for each in judged),
            allowance=max((each.allowance for each in judged if each.compared), default=None),
        )
        if verdict is not RunVerdict.INCONCLUSIVE:
            return report
        if self.evaluated is None or self.evaluated.bounds is None:
            evaluation = self.evaluation
            obstacle = (
                evaluation.reason if isinstance(evaluation, Unsupported) else evaluation.obstacle
            )
            reason = f"{reason}, since {obstacle.replace('it ', 'triage ', 1)}"
        return report.inconclusive(reason, _SETTLE_ROUNDING)

    def allowed_around(self, results: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """How far a right build may be from these right results."""
        target = Target(results, Origin.BUILD, trusted=True)
        judgements = self._by_bounds(results, target, self._undefined(target)[0])
        return tuple(each.allowed for each in judgements if each)

    def _unless_stray(self, report: RunReport) -> RunReport:
        """The evaluation has no right answer for what a faulty lowering reads by mistake."""
        assert self.evaluated is not None
        masks = self.evaluated.undefined([Hazard.STRAY_READ])
        if any(
            each.is_of_shape or (each.wrong & ~masks[each.result]).any()
            for each in report.differences
        ):
            return report
        place = self.evaluated.hazards()[Hazard.STRAY_READ]
        reason = f"as IREE's front end has lowered it, it {place}, which may be a fault of IREE"
        return report.inconclusive(reason, "give the right results with --expected-output")

    def _answer_of(self, reference: Reference) -> Execution | Unsupported:
        if reference == self.built.high_precision:
            evaluation = self.evaluation
            return evaluation if isinstance(evaluation, Unsupported) else evaluation.execution
        if reference not in self._answers:
            runnable = reference.prepare(self.built.program, self.built.scope)
            if isinstance(runnable, Unsupported):
                return runnable
            self._answers[reference] = runnable.run(self.inputs)
        return self._answers[reference]

    def _tolerance_of(self, at: int, target: Target) -> Tolerance | None:
        return (target.tolerances[at] if target.tolerances else None) or self.tolerance

    def _by_tolerance(self, got: Sequence[Tensor], target: Target) -> list[Judgement | None] | None:
        """The judgements if every result is within a given tolerance, which takes no evaluation."""
        judgements: list[Judgement | None] = []
        for at, (ours, theirs) in enumerate(zip(got, target.values, strict=True)):
            tolerance = self._tolerance_of(at, target) or (
                None if self.is_thorough else Tolerance()
            )
            if theirs is None:
                judgements.append(None)
            elif tolerance is None or (has_nan(theirs) and not target.trusted):
                return None
            else:
                judgements.append(judge(at, ours, Standard(theirs, target.origin, None, tolerance)))
        is_settled = all(each.verdict.is_sound for each in judgements if each)
        return judgements if is_settled else None

    def _by_bounds(
        self, got: Sequence[Tensor], target: Target, undefined: Sequence[Tensor]
    ) -> list[Judgement | None]:
        judgements: list[Judgement | None] = []
        for at, (ours, theirs) in enumerate(zip(got, target.values, strict=True)):
            if theirs is None:
                judgements.append(None)
                continue
            standard = Standard(theirs, target.origin, undefined=undefined[at])
            tolerance = self._tolerance_of(at, target)
            if tolerance and tolerance.is_strict:
                standard = Standard(theirs, target.origin, tolerance=tolerance)
            elif tolerance and is_inexact(theirs.dtype):
                standard = replace(standard, tolerance=tolerance)
            else:
                slack = printing_error(theirs)
                if tolerance:
                    slack = tolerance.allowed(theirs)
                elif target.reference:
                    slack = target.reference.slack(self.built.program, theirs)
                standard = replace(standard, bounds=self._bounds_of(at, theirs), slack=slack)
            judgements.append(judge(at, ours, standard))
        return judgements

    def _bounds_of(self, at: int, expected: Tensor) -> ErrorBounds:
        bounds = self.evaluated and self.evaluated.bounds
        if bounds and (
            bounds[at].allowed.shape == expected.shape or not bounds[at].has_steady_shape
        ):
            return bounds[at]
        types = {value.type for op in self.built.program.module.walk() for value in op.results}
        dtypes = [ValueType.of(type).dtype for type in types] + [expected.dtype]
        formats = [
            FloatFormat.of(d) for d in dtypes if d is not None and is_inexact(d) and d.itemsize > 1
        ]
        return coarse_bounds(expected, max(formats, key=lambda each: each.unit, default=None))

    def _is_close_call(self, judgements: Sequence[Judgement | None]) -> bool:
        """Whether the bounds of more samples could change the verdict."""
        judged = [
            each
            for each in judgements
            if each and each.verdict.rank >= RunVerdict.INCONCLUSIVE.rank
        ]
        has_thresholds = self.evaluated is not None and self.evaluated.has_thresholds
        for each in judged:
            # A tie that no sample has flipped yet can spoil many elements, but hardly most.
            wrong = each.difference.count if each.difference else 0
            if each.is_clear and (not has_thresholds or 2 * wrong > each.total > 64):
                return False
        return bool(judged)

    def _undefined(self, target: Target) -> tuple[list[Tensor], str | None]:
        """The elements of each result that the program leaves open, and words for why: "It …"."""
        masks = [np.zeros((), bool) for _ in target.values]
        reasons: list[str] = []
        doubts_nan = self.has_generated_inputs or not target.trusted
        if evaluation := self.evaluated:
            hazards = evaluation.hazards()
            hazards.pop(Hazard.STRAY_READ, None)
            if not doubts_nan:
                hazards.pop(Hazard.DOMAIN, None)
            for at, (mask, values) in enumerate(
                zip(evaluation.undefined(hazards), target.values, strict=False)
            ):
                if values is not None and mask.any():
                    masks[at] = mask if mask.shape == values.shape else np.ones((), bool)
                    reasons += hazards.values()
        for at, values in enumerate(target.values):
            if doubts_nan and values is not None and has_nan(values):
                masks[at] = masks[at] | np.isnan(values)
                reasons += [] if reasons else [Hazard.DOMAIN.value]
        for at, name in random_results(self.built.program.function).items():
            masks[at] = np.ones((), bool)
            reasons.append(f"draws random numbers in {name}")
        reason = ", or ".join(dict.fromkeys(reasons))
        return masks, f"{reason}, on generated inputs" if self.has_generated_inputs else reason

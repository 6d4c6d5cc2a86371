"""Runs one build of a program on one set of inputs, and compares it with one reference at a time.

It gathers the tensors. The arithmetic of a verdict is in `triage.numerics`.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from triage.classifiers.kinds.runtime_error import run_failure
from triage.compiler.program import Program
from triage.compiler.runtime import Executable, Execution
from triage.dialects.undefined import Hazard
from triage.numerics.comparison import are_equal
from triage.numerics.tensors import Tensor
from triage.numerics.tolerance import Tolerance
from triage.numerics.verdict import Origin, RunVerdict, summarize
from triage.references.build import Build
from triage.references.high_precision import Evaluation, Evaluator, HighPrecision
from triage.references.reference import REJECTS_INPUTS, Reference, RunScope, Unsupported
from triage.symptoms.running.acceptance_criteria import CallCriteria, Expected
from triage.symptoms.running.report import RunReport

# Runs that take longer than this each are repeated less often.
_REPEAT_SECONDS = 0.05
# An iteration that converges on suitable inputs takes far fewer, and these take about a second.
_MOST_ITERATIONS = 5000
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


@dataclass(eq=False)
class CallUnderTest:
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
        if isinstance(evaluator, Unsupported):
            return evaluator
        most_iterations = _MOST_ITERATIONS if self.has_generated_inputs else math.inf
        return Evaluation(evaluator, self.inputs, most_iterations)

    @property
    def evaluated(self) -> Evaluation | None:
        """The evaluation, if it came to an end."""
        evaluation = self.evaluation
        if isinstance(evaluation, Unsupported) or evaluation.exact is None:
            return None
        return evaluation

    @property
    def _criteria(self) -> CallCriteria:
        program, are_generated = self.built.program, self.has_generated_inputs
        return CallCriteria(program, lambda: self.evaluated, self.tolerance, are_generated)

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

    def is_own_code(self, reference: Reference) -> bool:
        """Whether it is a build that makes the very code that is under test."""
        if not isinstance(reference, Build):
            return False
        executable = reference.prepare(self.built.program, self.built.scope)
        return isinstance(executable, Executable) and executable.is_same_as(self.built.executable)

    def rejects_inputs(self, reference: Reference) -> bool:
        """Whether it says that the inputs break the rules of some op."""
        answer = self._answer_of(reference)
        return isinstance(answer, Execution) and answer.outcome.status == REJECTS_INPUTS

    def compare(self, reference: Reference, *, trusted: bool = False) -> RunReport:
        results = self.results_of(reference)
        if isinstance(results, Unsupported):
            return self.report(RunVerdict.NO_REFERENCE, results.reason)
        expected = Expected(results, reference.origin, trusted, reference)
        report = self.judge_runs([expected] * len(self.executions))
        if report.verdict is RunVerdict.DIFFERS and reference == self.built.high_precision:
            return self._unless_stray(report)
        if report.verdict is RunVerdict.DIFFERS and isinstance(reference, Build):
            again = self.built.scope.results(reference, self.built.program, self.inputs)
            if again is None or self.judge(again, expected).verdict is RunVerdict.DIFFERS:
                return self.report(RunVerdict.NO_REFERENCE, "its results change from run to run")
        return report

    def judge_runs(self, expectations: Sequence[Expected]) -> RunReport:
        """The worst of the build's executions, each against what is expected of it."""
        pairs = zip(self.executions, expectations, strict=True)
        reports = (self.judge(execution.results or (), expected) for execution, expected in pairs)
        return max(reports, key=lambda r: (r.verdict.rank, sum(d.count for d in r.differences)))

    def judge(self, got: Sequence[Tensor], expected: Expected) -> RunReport:
        """The verdict on these results, which need not be the build's own."""
        if len(got) != len(expected.values):  # the compiler may add results, as for a mutated input
            reason = f"it gives {len(expected.values)} results, where the build gives {len(got)}"
            return self.report(RunVerdict.NO_REFERENCE, reason)
        default = None if self.is_thorough else Tolerance()
        judgements, undefined = self._criteria.within_tolerance(got, expected, default), ""
        if judgements is None:
            judgements, undefined = self._criteria.judge(got, expected)
        is_tolerated = bool(self.tolerance or any(expected.tolerances))
        verdict, reason = summarize(judgements, is_tolerated, expected.places)
        judged = [each for each in judgements if each]
        pairs = list(zip(got, expected.values, strict=True))
        report = replace(
            self.report(verdict, f"it {undefined}" if verdict is RunVerdict.UNDEFINED else reason),
            reference=expected.reference,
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
        judgements, _ = self._criteria.judge(results, Expected(results, Origin.BUILD, trusted=True))
        return tuple(each.allowed for each in judgements if each)

    def _unless_stray(self, report: RunReport) -> RunReport:
        """The evaluation has no right answer for what a faulty lowering reads by mistake."""
        assert self.evaluated is not None
        masks = self.evaluated.undefined([Hazard.STRAY_READ])
        for each in report.differences:
            if each.is_of_shape or (each.wrong & ~masks[each.result]).any():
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

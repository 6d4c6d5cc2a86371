"""Runs the build under test on one set of inputs, and compares it with one reference at a time.

This module runs programs and gathers their tensors. `acceptance_criteria.py` says how close they
must be, and `triage.numerics` does the arithmetic.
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

# Repeats stop early once the runs have taken this long on average, so a slow program runs once.
_SECONDS_PER_REPEAT = 0.05
# The limit for a `while` loop on generated inputs. An iteration that converges on suitable inputs
# takes far fewer, and the interpreter needs about a second for this many.
_MAX_LOOP_ITERATIONS = 5000
# How the reason starts when a reference fails to run.
FAILS = "it fails: "
_ROUNDING_REMEDY = "give the error that you accept with --rtol and --atol, or use wider floats"


@dataclass(eq=False)
class BuiltProgram:
    """A function as the build under test has compiled it, and its float64 reference."""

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
    """One call of a compiled function. Each run and each evaluation is made when first needed.

    The build is run up to `runs` times, since a fault need not show every time. `tolerance` is the
    user's own. If the call `is_thorough`, even results that equal the reference's are evaluated, to
    find elements that agree only by luck because the program leaves them undefined.
    """

    built: BuiltProgram
    inputs: tuple[Tensor, ...]
    has_generated_inputs: bool = False
    tolerance: Tolerance | None = None
    runs: int = 1
    is_thorough: bool = True
    _reference_executions: dict[Reference, Execution] = field(default_factory=dict)

    @cached_property
    def executions(self) -> list[Execution]:
        """The runs of the build, one for each distinct outcome. A run that failed comes last."""
        found: list[Execution] = []
        failed: list[Execution] = []
        deadline = time.monotonic() + _SECONDS_PER_REPEAT * self.runs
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
        """The float64 evaluation of this call, which may have stopped part of the way."""
        evaluator = self.built.evaluator
        if isinstance(evaluator, Unsupported):
            return evaluator
        most_iterations = _MAX_LOOP_ITERATIONS if self.has_generated_inputs else math.inf
        return Evaluation(evaluator, self.inputs, most_iterations)

    @property
    def evaluated(self) -> Evaluation | None:
        """The float64 evaluation, if it got to the results."""
        evaluation = self.evaluation
        if isinstance(evaluation, Unsupported) or evaluation.exact is None:
            return None
        return evaluation

    @property
    def _criteria(self) -> CallCriteria:
        program, are_generated = self.built.program, self.has_generated_inputs
        return CallCriteria(program, lambda: self.evaluated, self.tolerance, are_generated)

    def report(self, verdict: RunVerdict, reason: str) -> RunReport:
        """Return a report with this verdict, in which no element has been compared."""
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
        """Return a reference's results for this call, or the reason why it has none."""
        execution = self._execution_of(reference)
        if isinstance(execution, Unsupported):
            return execution
        if execution.results is not None:
            return execution.results
        outcome = execution.outcome
        message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
        return Unsupported(message if message.startswith("it ") else FAILS + message)

    def is_own_code(self, reference: Reference) -> bool:
        """Say whether the reference is a build that makes the very code that is under test."""
        if not isinstance(reference, Build):
            return False
        executable = reference.prepare(self.built.program, self.built.scope)
        return isinstance(executable, Executable) and executable.is_same_as(self.built.executable)

    def rejects_inputs(self, reference: Reference) -> bool:
        """Say whether the reference finds that the inputs break the rules of some op."""
        execution = self._execution_of(reference)
        return isinstance(execution, Execution) and execution.outcome.status == REJECTS_INPUTS

    def compare(self, reference: Reference, *, trusted: bool = False) -> RunReport:
        """Return the verdict by one reference. A NaN from a `trusted` one is the right answer.

        A build that differs is run again, and is of no use if it then disagrees with itself.
        """
        results = self.results_of(reference)
        if isinstance(results, Unsupported):
            return self.report(RunVerdict.NO_REFERENCE, results.reason)
        expected = Expected(results, reference.origin, trusted, reference)
        report = self.judge_runs([expected] * len(self.executions))
        if report.verdict is RunVerdict.DIFFERS and reference == self.built.high_precision:
            return self._unless_lowering_reads_out_of_range(report)
        if report.verdict is RunVerdict.DIFFERS and isinstance(reference, Build):
            again = self.built.scope.results(reference, self.built.program, self.inputs)
            if again is None or self.judge(again, expected).verdict is RunVerdict.DIFFERS:
                return self.report(RunVerdict.NO_REFERENCE, "its results change from run to run")
        return report

    def judge_runs(self, expectations: Sequence[Expected]) -> RunReport:
        """Judge each of the `executions` by its own expectation, and return the worst report."""
        pairs = zip(self.executions, expectations, strict=True)
        reports = (self.judge(execution.results or (), expected) for execution, expected in pairs)
        return max(reports, key=lambda r: (r.verdict.rank, sum(d.count for d in r.differences)))

    def judge(self, got: Sequence[Tensor], expected: Expected) -> RunReport:
        """Return the verdict on the results `got`, which need not be the build's own."""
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
        return report.inconclusive(reason, _ROUNDING_REMEDY)

    def allowed_around(self, results: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """Return how far each element of a right build may be from these right results."""
        judgements, _ = self._criteria.judge(results, Expected(results, Origin.BUILD, trusted=True))
        return tuple(each.allowed for each in judgements if each)

    def _unless_lowering_reads_out_of_range(self, report: RunReport) -> RunReport:
        """Make a wrong result inconclusive if every wrong element comes from a stray read.

        IREE's front end may lower a valid op to one that reads out of range. The evaluation starts
        from the lowered op, so it does not know the right value of such an element.
        """
        assert self.evaluated is not None
        masks = self.evaluated.undefined([Hazard.STRAY_READ])
        for each in report.differences:
            if each.is_of_shape or (each.wrong & ~masks[each.result]).any():
                return report
        place = self.evaluated.hazards()[Hazard.STRAY_READ]
        reason = f"as IREE's front end has lowered it, it {place}, which may be a fault of IREE"
        return report.inconclusive(reason, "give the right results with --expected-output")

    def _execution_of(self, reference: Reference) -> Execution | Unsupported:
        if reference == self.built.high_precision:
            evaluation = self.evaluation
            return evaluation if isinstance(evaluation, Unsupported) else evaluation.execution
        if reference not in self._reference_executions:
            runnable = reference.prepare(self.built.program, self.built.scope)
            if isinstance(runnable, Unsupported):
                return runnable
            self._reference_executions[reference] = runnable.run(self.inputs)
        return self._reference_executions[reference]

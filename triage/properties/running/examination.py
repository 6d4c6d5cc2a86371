"""Judges one build of a program, on one set of inputs, against one reference at a time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from triage.classifiers.kinds.runtime_error import misuse_hint, run_failure
from triage.compiler.program import Program
from triage.compiler.runtime import Executable, Execution
from triage.errors import TriageError
from triage.numerics.comparison import are_equal, has_nan
from triage.numerics.tensors import Tensor, is_inexact, widened
from triage.properties.running import undefined
from triage.properties.running.builds import REJECTS_INPUTS, Build, RunScope, Side
from triage.properties.running.precision import Precision
from triage.properties.running.recording import Recording, arguments_of, record
from triage.properties.running.report import Opinion, RunReport, RunVerdict
from triage.properties.running.rounding import Allowance, has_long_sums

_REPEAT_SECONDS = 2.0
_SIGILL = -4


class CannotRun(TriageError):
    """The command, the machine or the data keeps the program from starting."""


@dataclass(eq=False)
class Examination:
    """`runs` is how often to run the build, since a fault need not show every time.

    Unless it `is_thorough`, it compiles more only where nothing cheaper can tell rounding apart.
    """

    program: Program
    tested: Build
    executable: Executable
    scope: RunScope
    inputs: tuple[Tensor, ...]
    has_generated_inputs: bool = False
    tolerance: tuple[float, float] | None = None
    runs: int = 1
    is_thorough: bool = True
    _doubts: list[str] = field(default_factory=list)

    @cached_property
    def executions(self) -> list[Execution]:
        """Each different one. If any fails, that one is last."""
        found: list[Execution] = []
        failed: list[Execution] = []
        seconds = 0.0
        for _ in range(self.runs):
            execution = self.executable.run(self.inputs)
            if execution.results is None:
                failed = failed or [execution]
            elif not any(are_equal(execution.results, seen.results or ()) for seen in found):
                found.append(execution)
            if (seconds := seconds + execution.outcome.seconds) > _REPEAT_SECONDS:
                break
        return found + failed

    @property
    def has_failed(self) -> bool:
        return self.executions[-1].results is None

    def report(self, verdict: RunVerdict, reason: str) -> RunReport:
        outcome, is_steady = self.executions[-1].outcome, len(self.executions) == 1
        return RunReport(
            verdict,
            reason,
            self.program,
            self.tested,
            self.inputs,
            self.has_generated_inputs,
            outcome,
            is_steady,
        )

    def explain_failure(self, sides: Iterable[Side], *, is_defined: bool = False) -> RunReport:
        """A failed run needs no reference, but one that succeeds vouches for the inputs."""
        outcome = self.executions[-1].outcome
        message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
        if hint := misuse_hint(outcome.output):
            raise CannotRun(f"cannot run {self.program.case.name}: {message}", hint)
        if outcome.status == _SIGILL and self._is_for_another_chip():
            hint = "run it where that chip is, or compile with --iree-llvmcpu-target-cpu=host"
            raise CannotRun("this machine lacks an instruction of the target chip", hint)
        report = self.report(RunVerdict.FAILS, message)
        if is_defined:
            return report
        reason = self._undefined_on(self.tested)
        if not reason and (found := self._pinned(self.tested)):
            reason = found.reason
        for side in sides:
            results, remark = self.results_of(side)
            verdict = RunVerdict.NO_REFERENCE if results is None else RunVerdict.DIFFERS
            opinion = Opinion(side.label, verdict, remark or "it runs to the end", side)
            report = replace(report, opinions=(*report.opinions, opinion))
            if results is not None:
                # A bad index may be the very thing that the build under test got wrong.
                if reason and not undefined.is_cleared_by(
                    side, self.program, self.inputs, self.scope, self.has_generated_inputs
                ):
                    break
                allowed = Allowance(results, results, self.precision).allowed
                return replace(report, reference=side, expected=results, allowed=tuple(allowed))
            if self._doubts:
                break
        if self.has_generated_inputs and "FAILED_PRECONDITION" in message:
            self._doubts.append(f"refuses the made-up inputs: {message}")
        reason = reason or next(iter(self._doubts), None)
        return (
            replace(report, verdict=RunVerdict.UNDEFINED, reason=f"it {reason}")
            if reason
            else report
        )

    def results_of(self, side: Side) -> tuple[tuple[Tensor, ...] | None, str]:
        """Or else why there are none."""
        runnable = self.scope.prepared(side, self.program)
        if runnable is None:
            return None, "it cannot take this program"
        execution = runnable.run(self.inputs)
        if execution.results is not None:
            return execution.results, ""
        outcome = execution.outcome
        message = run_failure(outcome.output, outcome.status, outcome.exceeded).message
        is_rejection = outcome.status == REJECTS_INPUTS and (
            self.has_generated_inputs or self.has_failed
        )
        if is_rejection or (self.has_generated_inputs and "out-of-bounds access" in message):
            self._doubts.append(f"has inputs that {side.label} rejects: {message}")
        return None, f"it fails: {message}"

    def compare(
        self, side: Side | None, expected: Sequence[Tensor] | None = None, *, trusted: bool = False
    ) -> RunReport:
        """With `expected`, or else with what `side` gives. Only a `trusted` NaN is right."""
        if expected is None:
            assert side is not None
            expected, remark = self.results_of(side)
            if expected is None:
                return self.report(RunVerdict.NO_REFERENCE, remark)
            if self._is_unsteady(side, expected):
                return self.report(RunVerdict.NO_REFERENCE, "its results change from run to run")
        got = self._furthest_from(expected)
        allowance = Allowance(got, expected, self.precision)
        verdict, reason, recorded = self._decide(allowance, side, trusted)
        return replace(
            self.report(verdict, reason),
            reference=side,
            expected=tuple(expected),
            allowed=tuple(allowance.allowed),
            differences=tuple(allowance.exceeded()) if verdict is RunVerdict.DIFFERS else (),
            recorded=recorded,
        )

    def without_reference(self) -> RunReport:
        results = self.executions[0].results or ()
        if reason := self._undefined_anyway(results):
            return self.report(RunVerdict.UNDEFINED, f"it {reason}")
        return self.report(RunVerdict.NO_REFERENCE, "it ran, and there is nothing to compare with")

    @cached_property
    def precision(self) -> Precision:
        return Precision.of(self.program.module)

    def _decide(
        self, allowance: Allowance, side: Side | None, trusted: bool
    ) -> tuple[RunVerdict, str, Recording | None]:
        """Goes from the cheapest explanation of a difference to the dearest."""
        got, expected = allowance.got, allowance.expected
        if self.tolerance:
            allowance.tolerate(*self.tolerance)
        if not allowance.exceeded():
            if reason := self._undefined_anyway(expected):
                return RunVerdict.UNDEFINED, f"it {reason}", None
            if are_equal(got, expected):
                return RunVerdict.AGREES, "every element is equal", None
            return RunVerdict.ROUNDING, allowance.describe(), None
        if reason := self._undefined_on(side or self.tested) or next(iter(self._doubts), None):
            return RunVerdict.UNDEFINED, f"it {reason}", None
        if self.has_generated_inputs or not trusted:
            allowance.ignore([np.isnan(widened(tensor)) for tensor in expected])
            if not allowance.exceeded() and self.has_generated_inputs:
                return RunVerdict.UNDEFINED, "it makes NaN from made-up inputs", None
            if not allowance.exceeded():
                return (
                    RunVerdict.NO_REFERENCE,
                    "it gives NaN where the build under test does not",
                    None,
                )

        prober = side or self.tested
        runnable = self.scope.prepared(side, self.program) if side else self.executable
        can_probe = side or len(self.executions) == 1  # a race would pass for sensitivity
        if runnable and can_probe:
            allowance.probe_inputs(self.inputs, runnable, self.executable if side else None)
        recorded = None
        if allowance.exceeded() and (self.is_thorough or self._hides_rounding()):
            recorded = record(self.program, self.inputs, prober, self.scope)
        if allowance.exceeded() and (found := self._pinned(prober, recorded)):
            allowance.ignore(found.masks)
            if not allowance.exceeded():
                return RunVerdict.UNDEFINED, f"it {found.reason}", None
        if recorded is not None:
            if reason := undefined.by_its_values(self.program, recorded, self.has_generated_inputs):
                return RunVerdict.UNDEFINED, f"it {reason}", None
            if can_probe:
                allowance.probe_values(self.program, recorded, prober, self.scope)
        if wrong := allowance.exceeded():
            return RunVerdict.DIFFERS, f"result {wrong[0].result}: {wrong[0].describe()}", recorded
        return RunVerdict.ROUNDING, allowance.describe(), None

    def _hides_rounding(self) -> bool:
        """Whether disturbing the inputs can fall short."""
        has_handle = any(is_inexact(tensor.dtype) for tensor in self.inputs)
        return not has_handle or has_long_sums(self.program)

    def _undefined_anyway(self, results: Sequence[Tensor]) -> str | None:
        """Two sides can agree on what is undefined, by chance."""
        if self.has_generated_inputs and any(map(has_nan, results)):
            return "makes NaN from made-up inputs"
        if self.is_thorough and undefined.reads_empty_tensor(self.program):
            found = self._pinned(self.tested)
            return found.reason if found else None
        known = arguments_of(self.program, self.inputs)
        return undefined.by_its_values(self.program, known, self.has_generated_inputs)

    def _undefined_on(self, side: Side) -> str | None:
        if reason := undefined.by_its_ops(self.program, self.has_generated_inputs):
            return reason
        known = arguments_of(self.program, self.inputs)
        if reason := undefined.by_its_values(self.program, known, self.has_generated_inputs):
            return reason
        # Where the whole is recorded on a reference, the values are looked at then.
        if self.has_failed or not self.is_thorough:
            watched = undefined.watched_values(self.program)
            known = record(self.program, self.inputs, side, self.scope, watched)
        return undefined.by_its_values(self.program, known, self.has_generated_inputs)

    def _pinned(self, side: Side, recorded: Recording | None = None) -> undefined.Undefined | None:
        build = side if isinstance(side, Build) else self.tested
        if recorded and undefined.is_cleared_op_by_op(self.program, recorded, build, self.scope):
            return None
        return undefined.by_pinning(self.program, self.inputs, build, self.scope)

    def _is_unsteady(self, side: Side, results: Sequence[Tensor]) -> bool:
        if are_equal(self._furthest_from(results), results) or not isinstance(side, Build):
            return False
        again = self.results_of(side)[0]
        return again is None or bool(Allowance(again, results, self.precision).exceeded())

    def _furthest_from(self, expected: Sequence[Tensor]) -> Sequence[Tensor]:
        def count_wrong(results: Sequence[Tensor]) -> int:
            return sum(d.count for d in Allowance(results, expected, self.precision).exceeded())

        return max((execution.results or () for execution in self.executions), key=count_wrong)

    def _is_for_another_chip(self) -> bool:
        chip = self.tested.flags.value("iree-llvmcpu-target-cpu") or "generic"
        features = self.tested.flags.value("iree-llvmcpu-target-cpu-features") or "host"
        return chip not in ("generic", "host") or features != "host"

"""Chooses the calls of one function, and judges each of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from triage.compiler.program_data import DataSet
from triage.dialects.undefined import Hazard
from triage.errors import TriageError
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import RunVerdict
from triage.references.build import Build
from triage.references.high_precision import Evaluation
from triage.symptoms.running.call_under_test import BuiltProgram, CallUnderTest
from triage.symptoms.running.check_ops import SelfTest
from triage.symptoms.running.expectations import Expectation, runtime_tolerance
from triage.symptoms.running.failed_runs import fatal_hazard
from triage.symptoms.running.generated_inputs import generated_inputs
from triage.symptoms.running.reference_choice import judge_call
from triage.symptoms.running.report import RunReport, worst_of
from triage.symptoms.running.settings import RunSettings
from triage.symptoms.running.user_inputs import fit_expected, fit_inputs

# A run costs about a hundredth of a compile, and a race may show only now and then.
RUNS = 10
# A reference gets this many times as long as the build under test: vmvx is slow, and can deadlock.
_TIMEOUT_FACTOR, _LEAST_SECONDS = 200, 5.0
# No more sets of generated inputs are judged, in the search for one that gives a sound verdict.
_MOST_GENERATED = 3


def judge_function(
    built: BuiltProgram, test: SelfTest, settings: RunSettings, good: Build | None
) -> Iterator[RunReport]:
    """A report for each data set, or one for inputs that are generated."""

    def examined(inputs: tuple[Tensor, ...], are_generated: bool) -> CallUnderTest:
        return CallUnderTest(built, inputs, are_generated, settings.tolerance, RUNS)

    for data in settings.data.data_sets or [DataSet()]:
        expected = _expected_outputs(built, test, data, settings)

        def judged(call: CallUnderTest, expected: Expectation | None = expected) -> RunReport:
            return _judge_checks_and_results(call, test, expected, good)

        if data.inputs or not built.program.arguments:
            report = judged(examined(fit_inputs(built.program, data.inputs), False))
        elif expected:
            raise TriageError(
                "expected outputs cannot be checked without the inputs that produce them",
                "add --input",
            )
        else:
            choices = (examined(inputs, True) for inputs in generated_inputs(built.program))
            report = _on_generated_inputs(choices, judged)
        is_telling = len(settings.data.data_sets) > 1 and not report.verdict.is_sound
        yield replace(report, reason=f"{data.name}: {report.reason}") if is_telling else report


def _expected_outputs(
    built: BuiltProgram, test: SelfTest, data: DataSet, settings: RunSettings
) -> Expectation | None:
    if not data.expected:
        return None
    types = built.program.results
    given = fit_expected(built.program.name, types[: test.own_results], data.expected)
    if all(each is None for each in given):
        return None
    values: Sequence[Tensor | None] = [*given, *[None] * (len(types) - len(given))]
    thresholds = {} if settings.tolerance else settings.thresholds
    tolerances = [runtime_tolerance(thresholds, built.tested.runtime, t.dtype) for t in types]
    return Expectation.of_values("the expected outputs", values, tolerances)


def _judge_checks_and_results(
    call: CallUnderTest, test: SelfTest, expected: Expectation | None, good: Build | None
) -> RunReport:
    scope, seconds = call.built.scope, call.executions[-1].outcome.seconds
    own_limits = scope.run_limits
    scope.run_limits = scope.limits.within(max(_LEAST_SECONDS, _TIMEOUT_FACTOR * seconds))
    try:
        reports = [judge_call(call, test.expectation(), good)] if test.checks else []
        is_settled = bool(reports) and (reports[0].verdict.is_fault or not test.own_results)
        if not is_settled:
            reports.append(judge_call(call, expected, good))
    finally:
        scope.run_limits = own_limits
    report = replace(worst_of(reports), calls=1)
    if test.unreachable and not report.verdict.is_fault:
        return report.inconclusive(
            f"{test.program.name} has a check inside a loop or a branch that could not be judged",
            "move the check after the loop or branch, or run the test with iree-check-module",
        )
    return report


def _on_generated_inputs(
    choices: Iterator[CallUnderTest], judged: Callable[[CallUnderTest], RunReport]
) -> RunReport:
    """The first fault, or else the best verdict. Inputs that could wreck the run are not run."""
    reports: list[RunReport] = []
    unfit: list[CallUnderTest] = []
    for call in choices:
        evaluation = call.evaluation
        is_refused = isinstance(evaluation, Evaluation) and (
            evaluation.refusal or evaluation.may_not_end
        )
        if is_refused or fatal_hazard(call):
            unfit = unfit or [call]
            continue
        report = judged(call)
        if report.verdict.is_fault or report.verdict.is_sound:
            return report
        reports.append(report)
        hazards = set(evaluation.hazards()) if isinstance(evaluation, Evaluation) else set()
        is_final = report.verdict is RunVerdict.NO_REFERENCE or hazards - {Hazard.STRAY_READ} == {
            Hazard.EMPTY
        }
        if is_final or sum(bool(each.total) for each in reports) == _MOST_GENERATED:
            break
    if not reports:
        return judged(unfit[0])
    return min(reports, key=lambda report: (-report.compared, report.verdict.rank))

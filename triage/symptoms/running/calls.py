"""Chooses the inputs for one function, and judges a call on each set of them."""

from collections.abc import Iterator, Sequence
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

# How often each call is run. A run costs about a hundredth of a compile, and a race may show only
# now and then.
RUNS = 10
# A reference may run this many times as long as the build under test did, and for at least so many
# seconds. The factor is generous because vmvx is slow, and there is a limit since it can deadlock.
_TIMEOUT_FACTOR = 200
_MIN_TIMEOUT_SECONDS = 5.0
# At most this many sets of generated inputs are compared, as each costs an evaluation.
_MAX_GENERATED_SETS = 3


def judge_function(
    built: BuiltProgram, test: SelfTest, settings: RunSettings, good: Build | None
) -> Iterator[RunReport]:
    """Yield a report for each of the user's data sets, or else one for generated inputs."""
    data_sets = settings.data.data_sets
    for data in data_sets or [DataSet()]:
        expected = _expected_outputs(built, test, data, settings)
        if data.inputs or not built.program.arguments:
            inputs = fit_inputs(built.program, data.inputs)
            call = CallUnderTest(built, inputs, tolerance=settings.tolerance, runs=RUNS)
            report = _judge_checks_and_results(call, test, expected, good)
        elif expected:
            raise TriageError(
                "expected outputs cannot be checked without the inputs that produce them",
                "add --input",
            )
        else:
            report = _judge_on_generated_inputs(built, test, settings, good)
        if len(data_sets) > 1 and not report.verdict.is_sound:
            report = replace(report, reason=f"{data.name}: {report.reason}")
        yield report


def _expected_outputs(
    built: BuiltProgram, test: SelfTest, data: DataSet, settings: RunSettings
) -> Expectation | None:
    """Return what the data set expects of the results, or `None` if it expects nothing."""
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
    """Judge the program's `check.expect_*` ops, and then the function's own results."""
    scope, seconds = call.built.scope, call.executions[-1].outcome.seconds
    own_limits = scope.run_limits
    scope.run_limits = scope.limits.within(max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * seconds))
    try:
        reports = [judge_call(call, test.expectation(), good)] if test.checks else []
        is_decided = bool(reports) and (reports[0].verdict.is_fault or not test.own_results)
        if not is_decided:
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


def _judge_on_generated_inputs(
    built: BuiltProgram, test: SelfTest, settings: RunSettings, good: Build | None
) -> RunReport:
    """Try sets of generated inputs until one shows a fault or clears the build.

    A set may not suit the program, as negative numbers do not suit a logarithm. If no set is
    decisive, the report that compared the most elements is returned. A set that could crash or
    hang even a right build is run only if there is no other.
    """
    reports: list[RunReport] = []
    unsafe: list[CallUnderTest] = []
    for inputs in generated_inputs(built.program):
        call = CallUnderTest(
            built, inputs, has_generated_inputs=True, tolerance=settings.tolerance, runs=RUNS
        )
        if _is_unsafe_to_run(call):
            unsafe = unsafe or [call]
            continue
        report = _judge_checks_and_results(call, test, None, good)
        if report.verdict.is_fault or report.verdict.is_sound:
            return report
        reports.append(report)
        if report.verdict is RunVerdict.NO_REFERENCE or _only_reads_uninitialized(call):
            break  # other inputs would change nothing
        if sum(1 for each in reports if each.total) == _MAX_GENERATED_SETS:
            break
    if not reports:
        return _judge_checks_and_results(unsafe[0], test, None, good)
    return min(reports, key=lambda report: (-report.compared, report.verdict.rank))


def _is_unsafe_to_run(call: CallUnderTest) -> bool:
    """Say whether the evaluation shows that these inputs may crash or hang a right build."""
    evaluation = call.evaluation
    if not isinstance(evaluation, Evaluation):
        return False
    return bool(evaluation.refusal or evaluation.may_not_end or fatal_hazard(call))


def _only_reads_uninitialized(call: CallUnderTest) -> bool:
    """Say whether all that the program leaves undefined comes from a `tensor.empty`."""
    evaluation = call.evaluation
    if not isinstance(evaluation, Evaluation):
        return False
    return set(evaluation.hazards()) - {Hazard.STRAY_READ} == {Hazard.EMPTY}

"""Chooses the references for one call, and decides between those that disagree.

The first of these that is available decides the verdict:

1. The user's expected outputs, or the checks inside the program.
2. The good build that the user named. The float64 evaluation checks it, since it may be wrong too.
3. The references that share no back end with the build under test: the framework that the program
   came from, and the float64 evaluation. A difference from any of them is a fault.
4. Other builds of IREE. They share most code with the one under test, so they come last.

A reference that triage chose itself is ignored on a program that it is known to get wrong.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from triage.classifiers import Kind
from triage.errors import BadUsage
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import Origin, RunVerdict
from triage.references.build import Build
from triage.references.other_builds import Unfused, build_groups
from triage.references.reference import Conversion, Reference, Unsupported
from triage.references.registry import FRAMEWORKS
from triage.symptoms.running.acceptance_criteria import Expected
from triage.symptoms.running.call_under_test import FAILS, CallUnderTest
from triage.symptoms.running.expectations import Expectation
from triage.symptoms.running.failed_runs import explain_failure
from triage.symptoms.running.first_wrong_value import with_first_wrong
from triage.symptoms.running.report import ReferenceResult, RunReport
from triage.system.cancellation import Cancellation, OutOfTime
from triage.system.events import Status, emit

_OWN_CODE = "it makes the very same code, so it says nothing"


def judge_call(
    call: CallUnderTest, expectation: Expectation | None, good: Build | None
) -> RunReport:
    """Return the verdict on one call, with the first wrong value if there is time to find it."""
    report = choose_and_compare(call, expectation, good)
    if report.verdict is RunVerdict.DIFFERS:
        with contextlib.suppress(OutOfTime), Cancellation.current().until_the_deadline():
            Cancellation.current().check()
            report = with_first_wrong(call, report)
    return report


def choose_and_compare(
    call: CallUnderTest, expectation: Expectation | None, good: Build | None
) -> RunReport:
    """Compare the call with the best references that there are, and return the verdict."""
    if good:
        _require_usable_flags(call, good)
    if call.has_failed:
        return explain_failure(call, _all_references(call, good))
    if expectation:
        report = _against_expectation(call, expectation, good)
    elif good:
        # Both builds compile the same import, so no conversion can be what sets them apart.
        return _against_good_build(call, good)
    else:
        report = _against_independent_references(call)
    # The evaluation starts from the imported program, so no conversion affects it either.
    if report.verdict is RunVerdict.DIFFERS and report.reference != call.built.high_precision:
        for framework in FRAMEWORKS:
            if conversion := framework.conversion(call.built.program):
                return _unless_conversion_changed_results(call, report, framework, conversion)
    return report


def _independent_references(call: CallUnderTest) -> list[Reference]:
    """List the references that share no back end with the build under test."""
    built = call.built
    frameworks = [each for each in FRAMEWORKS if each.applies_to(built.program, built.scope.data)]
    return [*frameworks, built.high_precision]


def _all_references(call: CallUnderTest, good: Build | None) -> Iterator[Reference]:
    """Yield every reference, best first. Other builds come only if the evaluation failed."""
    if good:
        yield good
    yield from _independent_references(call)
    if call.evaluated is None:
        for group in build_groups(call.built.tested, call.built.program):
            yield from group


def _compare_with_reference(
    call: CallUnderTest, reference: Reference, *, trusted: bool = False
) -> RunReport:
    """Return the verdict by one reference, with that one as its only `reference_results`."""
    emit(Status(f"compare with {reference.label}"))
    if call.is_own_code(reference):
        report = call.report(RunVerdict.NO_REFERENCE, _OWN_CODE)
    else:
        report = call.compare(reference, trusted=trusted)
    remark = report.reason if report.verdict is RunVerdict.NO_REFERENCE else ""
    return report.adding(ReferenceResult(reference.label, report.verdict, remark, reference))


def _compare_unless_faulty(call: CallUnderTest, reference: Reference) -> RunReport:
    """Compare with a reference, but ignore a difference that its own known fault may explain."""
    report = _compare_with_reference(call, reference)
    if report.verdict is not RunVerdict.DIFFERS:
        return report
    fault = reference.known_fault(call.built.program, call.built.scope)
    if fault is None:
        return report
    remark = f"it differs, but may itself be wrong: {fault}"
    result = ReferenceResult(reference.label, RunVerdict.NO_REFERENCE, remark, reference)
    return call.report(RunVerdict.NO_REFERENCE, remark).adding(result)


def _listing(report: RunReport, results: Sequence[ReferenceResult]) -> RunReport:
    """Return the report with `results` as its whole list of the references that were tried."""
    return replace(report, reference_results=tuple(results))


def compare_with_independent_references(call: CallUnderTest) -> RunReport | None:
    """Return the verdict that needs no other build, or `None` if there is none.

    A difference from any of these references counts. Otherwise the first one decides.
    """
    reports = [_compare_unless_faulty(call, each) for each in _independent_references(call)]
    usable = [report for report in reports if report.verdict is not RunVerdict.NO_REFERENCE]
    if not usable:
        return None
    chosen = next((report for report in usable if report.verdict.is_fault), usable[0])
    return _listing(chosen, [result for report in reports for result in report.reference_results])


def _against_independent_references(call: CallUnderTest) -> RunReport:
    """Judge a call for which the user gave no reference."""
    blank = call.report(RunVerdict.NO_REFERENCE, "it ran, and there is nothing to compare with")
    if not blank.total:
        return replace(blank, reason="it ran, and returns no element to compare")
    results: list[ReferenceResult] = []
    usable: list[RunReport] = []
    for reference in _independent_references(call):
        report = _compare_unless_faulty(call, reference)
        results += report.reference_results
        if call.has_generated_inputs and call.rejects_inputs(reference):
            message = report.reason.removeprefix(FAILS)
            reason = f"{reference.label} rejects the generated inputs: {message}"
            return _listing(call.report(RunVerdict.UNDEFINED, reason), results)
        if report.verdict is RunVerdict.DIFFERS:
            report = _listing(report, results)
            if reference.runs_edited_programs:
                return report
            expectation = Expectation.of_values(reference.label, report.expected)
            return _with_reference_for_reduction(call, report, expectation, None)
        if report.verdict is not RunVerdict.NO_REFERENCE:
            usable.append(report)
    if usable:
        # A framework's verdict comes before the evaluation's, as it covers IREE's front end too.
        return _listing(usable[0], results)
    # A failed assertion alone leaves the result defined, in a build that strips assertions. So the
    # inputs count as invalid only if the evaluation could not go on.
    if call.evaluated is None and call.rejects_inputs(call.built.high_precision):
        message = report.reason.removeprefix(FAILS)
        reason = f"the inputs break the program's own rules: {message}"
        return _listing(call.report(RunVerdict.UNDEFINED, reason), results)
    report = _against_other_builds(call, blank)
    return _listing(report, [*results, *report.reference_results])


def _against_other_builds(call: CallUnderTest, blank: RunReport) -> RunReport:
    """Judge a call by other builds, or return `blank` if none of them can be used.

    The first group with a usable build decides. It blames the build under test only if all its
    usable builds differ from that, since any one of them may have a fault of its own.
    """
    tested, best = call.built.tested, blank
    results: list[ReferenceResult] = []
    for group in build_groups(tested, call.built.program):
        usable = []
        for build in group:
            report = _compare_unless_faulty(call, build)
            results += report.reference_results
            if report.verdict is not RunVerdict.NO_REFERENCE:
                usable.append(report)
                if report.verdict is not RunVerdict.DIFFERS:
                    break
        if not usable:
            continue
        best = min(usable, key=lambda each: each.verdict.rank)
        # To agree with a build that only has fewer flags clears those flags, but not the back end.
        only_drops_flags = set(group[0].flags) < set(tested.flags)
        if not (best.verdict.is_sound and only_drops_flags):
            break
    return _listing(best, results)


def _require_usable_flags(call: CallUnderTest, good: Build) -> None:
    """Raise if the compiler rejects the good flags, so that a typing mistake is not overlooked."""
    trial, _ = good.compile(call.built.program, call.built.scope)
    if trial.failure and trial.failure.kind is Kind.USAGE:
        raise BadUsage(
            f"the compiler rejects the flags of {good.label}: {trial.failure.message}",
            "correct --good-flags; each is written in full, as in --iree-opt-level=O0",
        )


def _against_good_build(call: CallUnderTest, good: Build) -> RunReport:
    """Judge a call by the build that the user vouches for.

    The evaluation is consulted too: both builds may share a fault, or the good one may be wrong.
    """
    by_good = _compare_with_reference(call, good, trusted=True)
    if by_good.verdict is RunVerdict.NO_REFERENCE:
        other = _against_independent_references(call)
        other = _listing(other, [*by_good.reference_results, *other.reference_results])
        # A good build that makes the same code would agree, so nothing is lost without it.
        is_replaced = by_good.reason == _OWN_CODE and other.verdict is not RunVerdict.NO_REFERENCE
        if is_replaced or other.verdict.is_fault:
            return other
        return _good_build_unusable(good, by_good.reason, other)
    by_evaluation = _compare_with_reference(call, call.built.high_precision)
    report = by_good.adding(*by_evaluation.reference_results)
    if by_good.verdict is not RunVerdict.DIFFERS:
        if by_evaluation.verdict is RunVerdict.DIFFERS:
            return _listing(by_evaluation, report.reference_results)
        return report
    if by_evaluation.verdict.is_sound and call.evaluated:
        exact = Expected(call.evaluated.exact or (), Origin.EXACT)
        if call.judge(by_good.expected, exact).verdict is RunVerdict.DIFFERS:
            return report.inconclusive(
                f"the build differs from that of {good.label}, but a float64 evaluation shows "
                "that the latter is wrong",
                f"leave out {good.label}, or swap the two builds",
            )
    return report


def _good_build_unusable(good: Build, reason: str, report: RunReport) -> RunReport:
    return report.inconclusive(
        f"the build of {good.label} could not be used: {reason}",
        f"name another build that compiles and runs this program, or leave out {good.label}",
    )


def _expected_of(expectation: Expectation, results: Sequence[Tensor]) -> Expected:
    return Expected(
        expectation.values(results),
        Origin.FRAMEWORK,
        trusted=True,
        tolerances=expectation.tolerances,
        places=expectation.places,
    )


def _against_expectation(
    call: CallUnderTest, expectation: Expectation, good: Build | None
) -> RunReport:
    """Judge a call by expected outputs or by the program's checks."""
    expected = [_expected_of(expectation, each.results or ()) for each in call.executions]
    report = call.judge_runs(expected)
    report = report.adding(ReferenceResult(expectation.label, report.verdict))
    if report.verdict is RunVerdict.DIFFERS:
        return _with_reference_for_reduction(call, report, expectation, good)
    if good is None:
        return report
    by_good = _compare_with_reference(call, good, trusted=True)
    report = report.adding(*by_good.reference_results)
    if by_good.verdict is RunVerdict.NO_REFERENCE and by_good.reason != _OWN_CODE:
        return _good_build_unusable(good, by_good.reason, report)
    return report


def _with_reference_for_reduction(
    call: CallUnderTest, report: RunReport, expectation: Expectation, good: Build | None
) -> RunReport:
    """Find a reference that meets the expectation which the build under test has missed.

    Expected values hold for one program only. Such a reference supplies them for every candidate
    of a reduction. If there is none, the report's `reference` is `None`.
    """
    references = [each for each in _all_references(call, good) if each.runs_edited_programs]
    if call.evaluated is None:
        references.append(Unfused(call.built.tested))
    for reference in references:
        answer = _compare_with_reference(call, reference, trusted=True)
        (result,) = answer.reference_results
        if answer.verdict is RunVerdict.DIFFERS and _meets(call, answer.expected, expectation):
            report = report.adding(replace(result, remark="it gives the expected values"))
            if expectation.places:  # either side of a check may be the wrong one
                report = _listing(replace(answer, reason=report.reason), report.reference_results)
            return replace(report, reference=reference)
        remark = result.remark or "it does not give the expected values either"
        report = report.adding(replace(result, remark=remark))
    return replace(report, reference=None)


def _meets(call: CallUnderTest, results: Sequence[Tensor], expectation: Expectation) -> bool:
    """Say whether results are as expected, within the expectation's tolerance or rounding."""
    strict = _expected_of(expectation, results)
    return any(
        call.judge(results, expected).verdict.rank <= RunVerdict.UNDEFINED.rank
        for expected in (strict, replace(strict, tolerances=()))
    )


def _unless_conversion_changed_results(
    call: CallUnderTest, report: RunReport, framework: Reference, conversion: Conversion
) -> RunReport:
    """Keep a report of a wrong result, unless the conversion may be to blame and not IREE."""
    by_converted = _compare_with_reference(call, conversion.converted)
    report = report.adding(*by_converted.reference_results)
    if by_converted.verdict is RunVerdict.DIFFERS:
        return report
    step, remedy = conversion.description, conversion.remedy
    if by_converted.verdict is RunVerdict.NO_REFERENCE:
        return report.inconclusive(f"{report.reason}, but {step} may be the cause", remedy)
    before, after = call.results_of(framework), Expected(by_converted.expected, Origin.BUILD)
    if not isinstance(before, Unsupported) and call.judge(before, after).verdict.is_sound:
        return report
    return report.inconclusive(f"{step} has changed its results", remedy)

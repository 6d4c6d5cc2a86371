"""Chooses the references for one call, and decides between those that disagree.

What the user gave comes first: expected outputs or checks, and a good build. With neither, any
program goes to the float64 evaluation, and an ONNX model to ONNX Runtime too. Other builds share
more with the one under test, so they decide only where the program cannot be evaluated.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from triage.classifiers import Kind
from triage.errors import BadUsage
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import Origin, RunVerdict
from triage.references.build import Build
from triage.references.onnx_runtime import OnnxRuntime, is_onnx
from triage.references.other_builds import Unfused, build_groups
from triage.references.reference import Reference, Unsupported
from triage.symptoms.running.acceptance_criteria import Expected
from triage.symptoms.running.call_under_test import FAILS, CallUnderTest
from triage.symptoms.running.expectations import Expectation
from triage.symptoms.running.failed_runs import explain_failure
from triage.symptoms.running.first_wrong_value import with_first_wrong
from triage.symptoms.running.report import ReferenceResult, RunReport
from triage.system.cancellation import Cancellation, OutOfTime
from triage.system.events import Status, emit

_OWN_CODE = "it generates the same code, so it is no independent check"


def judge_call(
    call: CallUnderTest, expectation: Expectation | None, good: Build | None
) -> RunReport:
    """The verdict on one call."""
    if good:
        _require_usable_flags(call, good)
    if call.has_failed:
        return explain_failure(call, _references(call, good))
    if expectation:
        report = _against_expectation(call, expectation, good)
    else:
        report = _against_good_build(call, good) if good else _against_any(call)
    if report.verdict is RunVerdict.DIFFERS and (expectation or not good):
        report = _unless_opset_changed(call, report)
    with contextlib.suppress(OutOfTime), Cancellation.current().until_the_deadline():
        Cancellation.current().check()
        report = with_first_wrong(call, report)
    return report


def _independent(call: CallUnderTest) -> list[Reference]:
    """The references that share no back end with the build."""
    built = call.built
    return (
        [OnnxRuntime(), built.high_precision] if is_onnx(built.program) else [built.high_precision]
    )


def _references(call: CallUnderTest, good: Build | None) -> Iterator[Reference]:
    """All of them. Other builds are left out if the evaluation speaks for them."""
    yield from filter(None, [good])
    yield from _independent(call)
    if call.evaluated is None:
        yield from itertools.chain(*build_groups(call.built.tested, call.built.program))


def _compare_with_reference(
    call: CallUnderTest, reference: Reference, *, trusted: bool = False
) -> RunReport:
    emit(Status(f"compare with {reference.label}"))
    if call.is_own_code(reference):
        report = call.report(RunVerdict.NO_REFERENCE, _OWN_CODE)
    else:
        report = call.compare(reference, trusted=trusted)
    remark = report.reason if report.verdict is RunVerdict.NO_REFERENCE else ""
    return replace(
        report,
        reference_results=(ReferenceResult(reference.label, report.verdict, remark, reference),),
    )


def _after(earlier: Sequence[ReferenceResult], report: RunReport) -> RunReport:
    return replace(report, reference_results=(*earlier, *report.reference_results))


def _against_any(call: CallUnderTest) -> RunReport:
    """With no reference from the user."""
    report = call.report(RunVerdict.NO_REFERENCE, "it ran, and there is nothing to compare with")
    if not report.total:
        return replace(report, reason="it ran, and returns no element to compare")
    asked: list[ReferenceResult] = []
    answers: list[RunReport] = []
    for reference in _independent(call):
        answer = _ignore_faulty_reference(call, _compare_with_reference(call, reference))
        asked += answer.reference_results
        if call.has_generated_inputs and call.rejects_inputs(reference):
            said = answer.reason.removeprefix(FAILS)
            reason = f"{reference.label} rejects the generated inputs: {said}"
            return replace(
                report, verdict=RunVerdict.UNDEFINED, reason=reason, reference_results=tuple(asked)
            )
        if answer.verdict is not RunVerdict.NO_REFERENCE:
            answers.append(answer)
        if answer.verdict is RunVerdict.DIFFERS:
            return replace(answer, reference_results=tuple(asked))
    # A failed assertion alone leaves the result defined, in a build that strips assertions.
    has_no_result = not answers and call.evaluated is None
    if has_no_result and call.rejects_inputs(call.built.high_precision):
        said = answer.reason.removeprefix(FAILS)
        reason = f"the inputs break the program's own rules: {said}"
        return replace(
            report, verdict=RunVerdict.UNDEFINED, reason=reason, reference_results=tuple(asked)
        )
    if not answers:
        return _after(asked, _against_other_builds(call, report))
    # Where ONNX Runtime has an answer it speaks for both, since it sees the front end too.
    return replace(answers[0], reference_results=tuple(asked))


def _against_other_builds(call: CallUnderTest, report: RunReport) -> RunReport:
    """The first group with an answer decides, and blames the build only if none in it agrees."""
    built = call.built
    asked: list[ReferenceResult] = []
    for group in build_groups(built.tested, built.program):
        answers = []
        for build in group:
            answer = _ignore_faulty_reference(call, _compare_with_reference(call, build))
            asked += answer.reference_results
            if answer.verdict is not RunVerdict.NO_REFERENCE:
                answers.append(answer)
                if answer.verdict is not RunVerdict.DIFFERS:
                    break
        if answers:
            report = min(answers, key=lambda each: each.verdict.rank)
            # A build with fewer flags clears those flags, but not the back end.
            if not (report.verdict.is_sound and set(group[0].flags) < set(built.tested.flags)):
                break
    return replace(report, reference_results=tuple(asked))


def _ignore_faulty_reference(call: CallUnderTest, report: RunReport) -> RunReport:
    """A dissent counts for nothing if the reference is known to get such programs wrong."""
    reference, built = report.reference, call.built
    if report.verdict is not RunVerdict.DIFFERS or reference is None:
        return report
    fault = reference.known_fault(built.program, built.scope)
    if fault is None:
        return report
    remark = f"it differs, but may be the wrong side: {fault}"
    asked = ReferenceResult(reference.label, RunVerdict.NO_REFERENCE, remark, reference)
    return replace(call.report(RunVerdict.NO_REFERENCE, remark), reference_results=(asked,))


def _require_usable_flags(call: CallUnderTest, good: Build) -> None:
    failure = good.compile(call.built.program, call.built.scope)[0].failure
    if failure and failure.kind is Kind.USAGE:
        raise BadUsage(
            f"the compiler rejects the flags of {good.label}: {failure.message}",
            "correct --good-flags; each is written in full, as in --iree-opt-level=O0",
        )


def _against_good_build(call: CallUnderTest, good: Build) -> RunReport:
    """The user vouches for it, but two builds can share a fault, and it can be the wrong one."""
    report = _compare_with_reference(call, good, trusted=True)
    if report.verdict is RunVerdict.NO_REFERENCE:
        other = _after(report.reference_results, _against_any(call))
        is_settled = report.reason == _OWN_CODE and other.verdict is not RunVerdict.NO_REFERENCE
        return (
            other if is_settled or other.verdict.is_fault else _without(good, report.reason, other)
        )
    second = _compare_with_reference(call, call.built.high_precision)
    if report.verdict is not RunVerdict.DIFFERS:
        if second.verdict is RunVerdict.DIFFERS:
            return _after(report.reference_results, second)
        return replace(
            report, reference_results=(*report.reference_results, *second.reference_results)
        )
    report = replace(
        report, reference_results=(*report.reference_results, *second.reference_results)
    )
    if second.verdict.is_sound and call.evaluated:
        exact = Expected(call.evaluated.exact or (), Origin.EXACT)
        if call.judge(report.expected, exact).verdict is RunVerdict.DIFFERS:
            return report.inconclusive(
                f"the build differs from that of {good.label}, but a float64 evaluation shows "
                "that one to be the wrong side",
                f"leave out {good.label}, or swap the two builds",
            )
    return report


def _without(good: Build, reason: str, report: RunReport) -> RunReport:
    return report.inconclusive(
        f"the build of {good.label} could not be used: {reason}",
        f"name another build that compiles and runs this program, or leave out {good.label}",
    )


def _against_expectation(
    call: CallUnderTest, expectation: Expectation, good: Build | None
) -> RunReport:
    """The expected values decide. A reference that gives them too lets a fault be reduced."""

    def expected_of(results: Sequence[Tensor]) -> Expected:
        values, tolerances = expectation.values(results), expectation.tolerances
        return Expected(values, Origin.FRAMEWORK, True, None, tolerances, expectation.places)

    def gives_expected(results: Sequence[Tensor]) -> bool:
        strict = expected_of(results)
        verdicts = (
            call.judge(results, e).verdict for e in (strict, replace(strict, tolerances=()))
        )
        return any(verdict.rank <= RunVerdict.UNDEFINED.rank for verdict in verdicts)

    report = call.judge_runs([expected_of(run.results or ()) for run in call.executions])
    asked = [ReferenceResult(expectation.label, report.verdict)]
    if report.verdict is not RunVerdict.DIFFERS:
        if good is None:
            return replace(report, reference_results=tuple(asked))
        second = _compare_with_reference(call, good, trusted=True)
        report = replace(report, reference_results=(*asked, *second.reference_results))
        is_unusable = second.verdict is RunVerdict.NO_REFERENCE and second.reason != _OWN_CODE
        return _without(good, second.reason, report) if is_unusable else report
    references = _references(call, good)
    if call.evaluated is None:
        references = itertools.chain(references, [Unfused(call.built.tested)])
    for reference in references:
        answer = _compare_with_reference(call, reference, trusted=True)
        if answer.verdict is RunVerdict.DIFFERS and gives_expected(answer.expected):
            asked.append(
                replace(answer.reference_results[0], remark="it gives the expected values")
            )
            if expectation.places:  # either side of a check may be the wrong one
                report = replace(answer, reason=report.reason)
            return replace(report, reference=reference, reference_results=tuple(asked))
        remark = answer.reference_results[0].remark or "it does not give the expected values either"
        asked.append(replace(answer.reference_results[0], remark=remark))
    return replace(report, reference_results=tuple(asked))


def _unless_opset_changed(call: CallUnderTest, report: RunReport) -> RunReport:
    """ONNX's version converter can change what a model computes, which is no fault of IREE."""
    model = call.built.program.case.model
    if model is None or model.raised_to is None or report.reference == call.built.high_precision:
        return report
    raised = OnnxRuntime(f"ONNX Runtime, in opset {model.raised_to}", as_imported=True)
    answer = _compare_with_reference(call, raised)
    report = replace(
        report, reference_results=(*report.reference_results, *answer.reference_results)
    )
    if answer.verdict is RunVerdict.DIFFERS:
        return report
    raising = f"raising the model from opset {model.opset} to {model.raised_to}"
    remedy = f"add --no-raise-opset, or export the model again with opset {model.raised_to}"
    if answer.verdict is RunVerdict.NO_REFERENCE:
        return report.inconclusive(f"{report.reason}, but {raising} may be the cause", remedy)
    own = call.results_of(OnnxRuntime())
    after = Expected(answer.expected, Origin.BUILD)
    if not isinstance(own, Unsupported) and call.judge(own, after).verdict.is_sound:
        return report
    return report.inconclusive(f"{raising} has changed its results", remedy)

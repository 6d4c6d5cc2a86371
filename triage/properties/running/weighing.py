"""Decides between references that disagree. Any of them can be the wrong side."""

from collections.abc import Sequence
from dataclasses import replace

from triage.compiler.case import OUTPUT_NAME, run_case
from triage.compiler.loading import load
from triage.compiler.printing import elide_larger_than
from triage.compiler.program import Program
from triage.numerics.comparison import differences
from triage.numerics.tensors import Tensor
from triage.properties.running.builds import Build, Side
from triage.properties.running.examination import Examination
from triage.properties.running.first_wrong import with_first_wrong
from triage.properties.running.references import VMVX, Unfused
from triage.properties.running.report import Opinion, RunReport, RunVerdict
from triage.properties.running.rounding import Allowance
from triage.system.events import Status, emit
from triage.system.pool import local_pool
from triage.system.scratch import scratch_dir

# Once a fault is certain, this many more references say where else it shows.
_SECOND_OPINIONS = 2


def against_panels(examination: Examination, panels: list[list[Side]]) -> RunReport:
    """The first panel with an opinion decides, and blames the build only if none in it agrees."""
    opinions: list[Opinion] = []
    report = examination.without_reference()
    if report.verdict is RunVerdict.UNDEFINED:
        return report
    for number, panel in enumerate(panels):
        heard = []
        others = [later[0] for later in panels[number + 1 :]][:_SECOND_OPINIONS]
        for side in panel:
            emit(Status(f"compare with {side.label}"))
            heard.append(_heard(examination, side, others))
            opinions.append(_opinion(side, heard[-1]))
            if heard[-1].verdict not in (RunVerdict.NO_REFERENCE, RunVerdict.DIFFERS):
                break
        usable = [each for each in heard if each.verdict is not RunVerdict.NO_REFERENCE]
        if not usable:
            continue
        report = usable[0] if usable[-1].verdict is RunVerdict.DIFFERS else usable[-1]
        if report.verdict is RunVerdict.DIFFERS:
            opinions += [_second_opinion(examination, side, report) for side in others]
        if not (
            report.verdict.is_sound and _only_drops_flags(report.reference, examination.tested)
        ):
            break
    return replace(report, opinions=tuple(opinions))


def against_build(examination: Examination, good: Build) -> RunReport:
    """The user vouches for `good`."""
    report = with_first_wrong(examination, examination.compare(good, trusted=True))
    opinion = _opinion(good, report)
    if report.verdict is RunVerdict.NO_REFERENCE:
        report = examination.without_reference()
    return replace(report, opinions=(opinion,))


def against_expected(
    examination: Examination, given: Sequence[Tensor | None], sides: Sequence[Side]
) -> RunReport:
    """The outputs decide. The first of `sides` that gives them too becomes the reference."""
    got = examination.executions[-1].results or ()
    expected = [ours if theirs is None else theirs for ours, theirs in zip(got, given, strict=True)]

    def count_wrong(results: Sequence[Tensor]) -> int:
        exceeded = Allowance(results, expected, examination.precision).exceeded()
        return sum(each.count for each in exceeded if given[each.result] is not None)

    reference, opinions, ours = None, [], count_wrong(got)
    for side in [*sides, Unfused(examination.tested)] if ours else ():
        emit(Status(f"compare with {side.label}"))
        results, remark = examination.results_of(side)
        if results is None:
            opinions.append(Opinion(side.label, RunVerdict.NO_REFERENCE, remark, side))
        elif 10 * count_wrong(results) < ours:  # it may have its own share of ties
            reference = side
            break
        else:
            opinions.append(
                _side_taken(side, results, examination, "nor does it give the expected")
            )
    report = examination.compare(reference, expected, trusted=True)
    ignored = [at for at, tensor in enumerate(given) if tensor is None]
    allowed = tuple(a + float("inf") if at in ignored else a for at, a in enumerate(report.allowed))
    if reference:
        opinions.append(
            Opinion(reference.label, report.verdict, "it gives the expected", reference)
        )
    opinions.insert(0, Opinion("the expected outputs", report.verdict))
    return replace(with_first_wrong(examination, report), opinions=tuple(opinions), allowed=allowed)


def _heard(examination: Examination, side: Side, next_asked: Sequence[Side]) -> RunReport:
    """After a dissent more references are asked, so they compile while it is looked into."""
    report = examination.compare(side)
    wanted = next_asked if report.verdict is RunVerdict.DIFFERS else ()
    with local_pool(1) as aside:
        ahead = [aside.submit(examination.scope.prepared, s, examination.program) for s in wanted]
        report = _discounted(examination, report)
        for each in ahead:
            each.result()
    return report


def _discounted(examination: Examination, report: RunReport) -> RunReport:
    """A dissent counts for nothing if there is evidence that the reference is at fault."""
    if report.verdict is not RunVerdict.DIFFERS or not isinstance(report.reference, Build):
        return with_first_wrong(examination, report)
    recorded = report.recorded or {}
    returned = examination.program.function.body.ops[-1].operands
    if all(
        (tensor := recorded.get(returned[each.result].id)) is not None
        and not differences([each.got], [tensor], [report.allowed[each.result]])
        for each in report.differences
    ):
        reason = "it differs, but is the wrong side: it agrees once its ops are kept apart"
        return examination.report(RunVerdict.NO_REFERENCE, reason)
    report = with_first_wrong(examination, report)
    suspect = report.first_wrong.cut if report.first_wrong else report.program
    is_vmvx = report.reference is not None and report.reference.label == VMVX
    if is_vmvx and _truncates(examination, suspect):
        reason = "it differs, but is the wrong side: it rounds where arith.fptosi must truncate"
        return examination.report(RunVerdict.NO_REFERENCE, reason)
    return report


def _truncates(examination: Examination, program: Program) -> bool:
    """Whether any of its ops is lowered to a conversion from floating point to an integer."""
    with scratch_dir() as folder:
        case = program.case_in(folder).adding("--compile-to=input", *elide_larger_than(16))
        examination.scope.compiles += 1
        if not run_case(case, examination.scope.limits, folder).succeeded:
            return False
        lowered = load(case.with_ir(folder / OUTPUT_NAME))
    return lowered is not None and any(op.name.startswith("arith.fpto") for op in lowered.walk())


def _opinion(side: Side, report: RunReport) -> Opinion:
    remark = report.reason if report.verdict is RunVerdict.NO_REFERENCE else ""
    return Opinion(side.label, report.verdict, remark, side)


def _second_opinion(examination: Examination, side: Side, report: RunReport) -> Opinion:
    emit(Status(f"compare with {side.label}"))
    results, remark = examination.results_of(side)
    if results is None:
        return Opinion(side.label, RunVerdict.NO_REFERENCE, remark, side)
    if not differences(results, report.expected, report.allowed):
        return Opinion(side.label, RunVerdict.DIFFERS, "it sides with the first", side)
    return _side_taken(side, results, examination, "in a way of its own")


def _side_taken(
    side: Side, results: Sequence[Tensor], examination: Examination, remark: str
) -> Opinion:
    """Of a reference that is known not to be right."""
    got = examination.executions[-1].results or ()
    if Allowance(results, got, examination.precision).exceeded():
        return Opinion(side.label, RunVerdict.DIFFERS, remark, side)
    return Opinion(side.label, RunVerdict.AGREES, "", side)


def _only_drops_flags(side: Side | None, tested: Build) -> bool:
    """Then its agreement clears those flags, but not the back end."""
    return isinstance(side, Build) and set(side.flags) < set(tested.flags)

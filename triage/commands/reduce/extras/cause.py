"""`--explain`: the pass that made the IR wrong, with its diff and the evidence."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from triage.bundle.contents import BundleFile, Part
from triage.commands.explain.cause import Cause
from triage.commands.explain.diff import short_diff
from triage.commands.explain.shell import Shell
from triage.commands.explain.start import seconds_for
from triage.commands.explain.subject import Subject
from triage.commands.explain.summary import summary
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.commands.reduce.extras.regression_test import from_pass
from triage.commands.symptom_table import entry_for
from triage.compiler.control import Control
from triage.symptoms.symptom import Verdict
from triage.system.escaping import code_span

_DIFF = "cause-diff.txt"
_EVIDENCE = "cause-evidence.txt"
_HOW_TO_RUN = """\
Each claim is followed by a shell command that shows it. Run the commands in this folder. Set
IREE_COMPILE, IREE_OPT and IREE_RUN_MODULE to the faulty build's tools, if they are not on PATH.
GOOD_IREE_COMPILE and its like name those of the good build.
"""


def _explain(reduced: Reduced) -> Part | None:
    from triage.commands.explain.steps import explain  # slow to import

    subject = _subject(reduced)
    if subject is None:
        return Part(summary=(("made by", "cannot tell for this kind of failure"),))
    cause = explain(subject)
    lines = [(label, text) for label, text in summary(cause) if label != "shows in"]
    part = Part(
        files=tuple(_files(cause, taken=reduced.result.files)),
        fields={"cause": cause.to_json()},
        happened=(_paragraph(cause),),
        summary=tuple(lines),
    )
    test = (
        cause.made_by and cause.before_pass and from_pass(reduced, cause.made_by, cause.before_pass)
    )
    if not test:
        return part
    return replace(part, files=part.files + test.files, fields={**part.fields, **test.fields})


def _subject(reduced: Reduced) -> Subject | None:
    result, oracle = reduced.result, reduced.oracle
    entry, case = entry_for(oracle.symptom), result.repro
    if not entry.has_guilty_pass or case.test:
        return None
    verdict, trial = oracle.run(case)
    if verdict is not Verdict.SAME or trial.failure is None:
        return None
    failure = result.failure or trial.failure
    limits = oracle.runner.limits.within(seconds_for(failure.kind, trial.outcome.seconds))
    subject = Subject(
        case,
        failure,
        trial.outcome.output,
        oracle.with_limits(limits).trials,
        Shell(case.toolchain, result.pack),
        iree_source=reduced.iree_source,
        llvm_bin=reduced.llvm_bin,
        is_steady=oracle.rate is None,
    )
    subject = entry.for_explaining(oracle.symptom, trial, subject)
    for good in _good_sides(reduced):
        with_good = replace(subject, good=good)
        if subject.trials.run(with_good.on_good_side(subject.case))[0] is Verdict.PASSES:
            return with_good
    return subject


def _good_sides(reduced: Reduced) -> list[Control]:
    """The user's own good side, then any other release that the reduction was held to."""
    repro = reduced.result.repro
    own = [reduced.good.control_for(repro.flags, repro.toolchain)] if reduced.good else []
    return [*own, *reduced.shrinker.oracle.controls]


def _files(cause: Cause, taken: Collection[str]) -> Iterator[BundleFile]:
    for name, text in cause.files.items():
        if name not in taken:
            yield BundleFile(name, text, f"IR that a command in `{_EVIDENCE}` reads")
    if cause.evidence:
        claims = (f"{each.claim}\n\n{each.command}\n" for each in cause.evidence)
        yield BundleFile(_EVIDENCE, "\n".join([_HOW_TO_RUN, *claims]))
    if cause.ir_before and cause.ir_after and (diff := short_diff(cause.ir_before, cause.ir_after)):
        yield BundleFile(_DIFF, "\n".join([*diff, ""]))


def _paragraph(cause: Cause) -> str:
    if cause.made_by is None:
        said = "The pass that made the IR wrong was not found."
        if cause.suspect:
            said += f" An experiment points to {code_span(cause.suspect)}, but does not prove it."
    else:
        said = f"The IR is first wrong after the pass {code_span(cause.made_by)}"
        if cause.pattern:
            said += f", through its pattern {code_span(cause.pattern, 300)}"
        said += "."
    if cause.phase:
        said += f" It happens in the phase {code_span(cause.phase)}."
    if cause.commits:
        said += f" Look first at these commits: {', '.join(each.commit for each in cause.commits)}."
    return f"{said} `{_EVIDENCE}` has the experiments." if cause.evidence else said


EXTRA = Extra("find the cause", _explain, alone=True, option="explain")

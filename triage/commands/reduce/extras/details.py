"""The facts that a maintainer would dig out of the repro's output, such as undistributed ops."""

from dataclasses import replace

from triage.bundle.contents import Part
from triage.bundle.files import IR
from triage.classifiers import Failure, Kind
from triage.classifiers.details import READERS, details_of
from triage.classifiers.details.detail import Detail
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.printing import elide_larger_than
from triage.compiler.trial import NO_THREADS
from triage.symptoms.symptom import Verdict
from triage.system.escaping import code_block, one_line
from triage.system.scratch import scratch_dir

_MAX_LINE_CHARACTERS = 600


def _report_part(reduced: Reduced) -> Part | None:
    failure = reduced.result.failure
    if failure is None or failure.kind not in READERS or not reduced.oracle.traits.in_compiler:
        return None
    details = _read_details(reduced, failure)
    if not details:
        return None
    lines = (f"{label}: {one_line(text, _MAX_LINE_CHARACTERS)}" for label, text in details)
    return Part(
        fields={"details": [detail.to_json() for detail in details]},
        happened=("In detail:", code_block("\n".join(lines), "text")),
        summary=tuple(details),
    )


def _read_details(reduced: Reduced, failure: Failure) -> list[Detail]:
    repro = reduced.result.repro
    if failure.kind is Kind.DISTRIBUTION and failure.pass_name and failure.pass_name.islower():
        # Only the IR before the pass still has the layouts.
        printing = (f"--mlir-print-ir-before={failure.pass_name}", "--mlir-print-local-scope")
        repro = repro.adding(*printing, *elide_larger_than(16), NO_THREADS)
    elif reduced.result.confirmed:  # its output is that of `repro.sh`
        return details_of(failure, reduced.result.output)
    with scratch_dir() as folder:
        with (folder / IR).open("wb") as file:
            file.write(b"\n")  # in place of the `RUN` line, so that lines have the bundle's numbers
            file.writelines(repro.ir.chunks())
        verdict, trial = reduced.oracle.run(replace(repro.with_ir(folder / IR), name=IR))
    return details_of(trial.failure, trial.outcome.output) if verdict is Verdict.SAME else []


EXTRA = Extra("read the details of the failure", _report_part)

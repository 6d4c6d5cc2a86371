"""Finds a confirmed bundle that an earlier run left, so that its files can stay as they are.

It is finished if a run of `--all` was stopped at a later bug. Otherwise it is worth keeping until
the run that resumes it has something better.
"""

from dataclasses import replace

import msgspec

from triage.bundle.contents import Part, ReductionResult
from triage.bundle.files import IR
from triage.bundle.folder import BundleFolder
from triage.commands.reduce.initial import InitialRun
from triage.compiler.flags import Flags


def earlier_result(
    folder: BundleFolder, initial: InitialRun, include_data: bool
) -> ReductionResult | None:
    """The result in the folder, if that is a confirmed bundle such as this run would make."""
    report, wanted = folder.confirmed_report(), initial.oracle.failure
    if report is None or report.ops is None or report.compiler != initial.case.toolchain.version:
        return None
    failure = report.failure.to_failure() if report.failure else None
    # The input's first bug is known by its place, and the others by their signatures.
    if initial.stops_at_another_bug and not (
        failure and wanted and failure.bug.is_signed_like(wanted.bug)
    ):
        return None
    if (report.private_files or report.real_values) and report.include_data != include_data:
        return None  # its data is not where this run wants it
    repro = initial.case.with_ir(folder.file(IR))
    fields = msgspec.to_builtins(report)
    return ReductionResult(
        symptom=initial.oracle.symptom,
        failure=failure,
        repro=replace(repro, flags=Flags(report.flags), folder=folder.path.absolute()),
        output="",
        origin=report.origin,
        source=initial.case,
        ops_before=report.ops.before,
        ops_after=report.ops.after,
        limits=initial.limits,
        doubt=None,
        parts=(Part(fields=fields),),
        compiles=report.compiles,
        seconds=report.seconds,
    )


def is_finished(earlier: ReductionResult) -> bool:
    return bool(earlier.fields["finished"]) and not earlier.fields["stopped"]


def kept(earlier: ReductionResult) -> ReductionResult:
    """The result, with a line that says why this run did not replace its bundle."""
    why = "because an earlier run finished it; add --force to make it again"
    if not is_finished(earlier):
        why = "as an earlier run confirmed it, since this one got no further"
        earlier = replace(earlier, stopped="interrupted")
    return earlier.adding(Part(summary=(("kept", why),)))

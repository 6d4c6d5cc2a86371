"""`repro.ll`: for a failure or a hang inside LLVM, the module and a command that runs on it."""

from triage.bundle.contents import BundleFile, Part
from triage.bundle.scripts import script
from triage.bundle.side_files import Packed
from triage.classifiers import Failure, Kind
from triage.commands.reduce.extras.extra import Extra, Reduced
from triage.compiler.llvm.handoff import MODULE_NAME, Handoff, LLVMRepro
from triage.compiler.llvm.tracing import Trace, may_be_in_llvm, trace_llvm
from triage.system.escaping import code_block, code_span


def _report_part(reduced: Reduced) -> Part | None:
    handoff = _handoff(reduced)
    return _as_part(handoff, handoff.repro()) if handoff else None


def _part_of_a_stopped_hang(reduced: Reduced) -> Part | None:
    """A hang's reduction often meets the time limit, and only this compile can tell its owner."""
    is_wanted = reduced.result.stopped and reduced.oracle.kind is Kind.HANG
    handoff = _handoff(reduced) if is_wanted else None
    repro = handoff.unchecked() if handoff else None
    if handoff is None or repro is None:
        return None
    return _as_part(handoff, repro.saying("Not checked: the time limit came first."))


EXTRA = Extra("extract the LLVM module", _report_part)
STOPPED_HANG = Extra("see whether LLVM hangs", _part_of_a_stopped_hang, always=True)


def _handoff(reduced: Reduced) -> Handoff | None:
    """Compile with LLVM's passes logged. `None` if the failure is not inside LLVM."""
    failure, case = reduced.result.failure, reduced.quickest_case
    if failure is None or case.tool != "iree-compile" or not may_be_in_llvm(failure):
        return None
    # The oracle's own limit for a hang is short, and could end before LLVM begins.
    runner, limits = reduced.oracle.runner, reduced.result.limits
    trace = trace_llvm(case, limits, until_stuck=failure.kind is Kind.HANG)
    runner.count_compiles(1)
    if not _is_in_llvm(failure, trace):
        return None
    return Handoff(trace, failure, limits, reduced.llvm_bin, runner.jobs)


def _is_in_llvm(failure: Failure, trace: Trace) -> bool:
    """Whether LLVM reports the failure, or was at work when the compile ended."""
    if failure.kind in (Kind.LLVM_BACKEND, Kind.RESOURCE_LIMIT):
        return True
    return trace.shows(failure) and trace.running is not None


def _as_part(handoff: Handoff, repro: LLVMRepro | None) -> Part | None:
    if repro is None:
        return None
    run = handoff.trace.pass_behind(handoff.failure)
    files = [
        BundleFile(MODULE_NAME, repro.text),
        BundleFile(f"repro-{repro.tool}.sh", script(Packed(repro.tool, repro.flags), MODULE_NAME)),
    ]
    if repro.unreduced:
        files.append(BundleFile("unreduced.ll", repro.unreduced))
    record = {
        "reproduces": repro.reproduces,
        "status": repro.status,
        "command": repro.command,
        "pass": run and run.name,
    }
    part = "back end" if repro.tool == "llc" else "optimizer"
    where = f"It shows in LLVM's pass {code_span(run.name)}. " if run else ""
    return Part(
        tuple(files),
        {"llvm": record},
        steps=(
            f"`{MODULE_NAME}` is the module that LLVM's {part} was given. {where}{repro.status}",
            code_block(repro.command[:4000], "sh"),
        ),
        summary=(("llvm", f"{where}{repro.status}".replace("`", "")),),
    )

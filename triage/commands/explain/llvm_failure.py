"""Names the LLVM pass behind a crash, a fatal error or a hang inside LLVM.

The pass that fails need not be the guilty one, so the compile is repeated with LLVM's machine
verifier after each pass. If the verifier has no complaint, the pass fails on valid code, and is at
fault itself. If it does complain, the pass before it is blamed, but only where the complaint can be
tied to the failure: the verifier finds harmless faults too.
"""

import re
import shlex
from dataclasses import replace

from triage.classifiers import Kind, owner_of
from triage.commands.explain.cause import Cause, Evidence
from triage.commands.explain.llvm_experiments import (
    PHASE_THAT_RUNS_LLVM,
    blaming,
    evidence_of,
    limited_to,
)
from triage.commands.explain.subject import Subject
from triage.compiler.case import Case
from triage.compiler.llvm.handoff import Handoff
from triage.compiler.llvm.pass_log import PassRun
from triage.compiler.llvm.tracing import Trace, may_be_in_llvm, trace_llvm, with_flag

_MODULE_FILE = "cause-llvm.ll"
_VERIFY = "--verify-machineinstrs"
# An opcode as LLVM prints it in a machine instruction: `G_STEP_VECTOR`, `V_ADD_F32_e32`.
_OPCODE = re.compile(r"\b[A-Z][A-Z0-9]*_[A-Z]\w+")
_UNSELECTABLE_INTRINSIC = re.compile(r"(?i)cannot select.*?intrinsic.*?[%@](llvm\.[\w.]*\w)")


def find_llvm_pass(subject: Subject, cause: Cause) -> Cause:
    failure = subject.failure
    if cause.made_by or subject.case.tool != "iree-compile":
        return cause
    if failure.kind is Kind.RESOURCE_LIMIT or not may_be_in_llvm(failure):
        return cause
    verified = _trace(subject, subject.case.adding(_VERIFY))
    trace = verified if verified.shows(failure) else _trace(subject, subject.case)
    failing = trace.pass_behind(failure)
    if failing is None:
        if failure.kind is Kind.LLVM_BACKEND or (trace.running and trace.shows(failure)):
            return cause.limited_by("LLVM's log does not show one pass in which it goes wrong.")
        return cause
    # A good build may have shown that an earlier phase gives LLVM something that it should not.
    may_be_llvms_fault = cause.phase in (None, PHASE_THAT_RUNS_LLVM)
    failing = _named(subject, failing, trace)
    does = "is stuck" if failure.kind is Kind.HANG else "fails"
    claim = f"The compile {does} in LLVM's pass {failing}, the last that its log shows."
    cause = cause.shown_by(evidence_of(subject, claim, trace.case))
    if not may_be_llvms_fault:
        return cause
    cause = replace(cause, owner=owner_of(failure, in_llvm=True))
    if failing.in_optimizer:
        cause = _judge_optimizer(subject, cause, failing, trace)
    elif verified.log.complaints:
        cause = _judge_complaint(subject, cause, verified)
    elif verified is trace:
        cause = _judge_valid_code(subject, cause, failing, trace)
    else:
        cause = cause.limited_by("The failure changes when LLVM's machine verifier is on.")
    return _with_llvms_own_tool(subject, cause, trace)


def _trace(subject: Subject, case: Case) -> Trace:
    subject.trials.count_compiles(1)
    return trace_llvm(case, subject.trials.limits, until_stuck=subject.failure.kind is Kind.HANG)


def _named(subject: Subject, run: PassRun, trace: Trace) -> PassRun:
    if run.flag is None:
        subject.trials.count_compiles(1)
    return with_flag(run, trace, subject.trials.limits)


def _judge_optimizer(subject: Subject, cause: Cause, failing: PassRun, trace: Trace) -> Cause:
    """The optimizer verifies the IR only at its end, so it is made to skip to there."""
    if failing.number is not None:
        stopped = limited_to(subject.case, failing.number - 1)
        if _trace(subject, stopped).log.code_generator_flags:
            claim = (
                f"The IR that {failing.name} is given is valid: if LLVM's optimizer stops just "
                "before it, the IR passes LLVM's verifier and reaches the code generator."
            )
            return blaming(cause, failing, trace).shown_by(evidence_of(subject, claim, stopped))
    return cause.limited_by(f"The IR that {failing.name} is given could not be shown to be valid.")


def _judge_valid_code(subject: Subject, cause: Cause, failing: PassRun, trace: Trace) -> Cause:
    intrinsic = _UNSELECTABLE_INTRINSIC.search(subject.failure.message)
    if intrinsic and f"@{intrinsic[1]}" in (trace.module or ""):
        return cause.limited_by(
            f"No pass of LLVM is named: the module already asks for {intrinsic[1]}, which this "
            "chip may simply lack."
        )
    claim = f"With LLVM's machine verifier on, nothing is rejected before {failing.name}."
    return blaming(cause, failing, trace).shown_by(evidence_of(subject, claim, trace.case))


def _judge_complaint(subject: Subject, cause: Cause, verified: Trace) -> Cause:
    """Blame the pass whose result the verifier rejects, if that is the same fault."""
    rejected, complaints = verified.log.rejected, verified.log.complaints
    if rejected is None:
        return cause.limited_by("LLVM's machine verifier rejects the code, but names no pass.")
    rejected = _named(subject, rejected, verified)
    claim = f"LLVM's machine verifier first rejects the code after {rejected}: {complaints[0]}."
    cause = cause.shown_by(evidence_of(subject, claim, verified.case))
    opcodes = set(_OPCODE.findall(subject.failure.message))
    if verified.shows(subject.failure) or opcodes & set(_OPCODE.findall(" ".join(complaints))):
        return blaming(cause, rejected, verified)
    if rejected.number is not None:
        without, with_it = (limited_to(subject.case, rejected.number + n) for n in (-1, 0))
        if subject.trials.reproduces(with_it) and not subject.trials.reproduces(without):
            return blaming(cause, rejected, verified).shown_by(
                evidence_of(
                    subject, f"It fails if LLVM stops optimizing after {rejected}.", with_it
                ),
                evidence_of(subject, "It does not fail so if LLVM stops just before.", without),
            )
    return cause.limited_by(
        "What LLVM's machine verifier rejects could not be tied to the failure."
    )


def _with_llvms_own_tool(subject: Subject, cause: Cause, trace: Trace) -> Cause:
    """Show the failure without IREE, if `llc` or `opt` can."""
    trace = replace(trace, case=subject.case)  # the tool must not get our own flags
    repro = Handoff(trace, subject.failure, subject.trials.limits, subject.llvm_bin).repro()
    if repro is None:
        return cause
    status = repro.status.replace("`", "")
    if repro.program is None:
        return cause.limited_by(f"The failure was not seen without IREE. {status}")
    arguments = shlex.join([*repro.flags, _MODULE_FILE, "-o", "/dev/null"])
    command = f"{subject.shell.program(repro.program, repro.tool)} {arguments}"
    claim = f"LLVM alone has the failure, without IREE. {status}"
    return cause.shown_by(Evidence(claim, command, {_MODULE_FILE: repro.text}))

"""What the two steps that look inside LLVM share."""

from dataclasses import replace

from triage.classifiers import Owner
from triage.commands.explain.cause import Cause, Evidence
from triage.commands.explain.subject import Subject
from triage.compiler.case import Case
from triage.compiler.llvm.pass_log import PassRun
from triage.compiler.llvm.tracing import BISECT_LIMIT, Trace
from triage.compiler.trial import NO_THREADS

PHASE_THAT_RUNS_LLVM = "hal"
# The functions that IREE compiles, in an earlier phase, to evaluate constants.
_EVALUATES_CONSTANTS = "jit_eval"


def limited_to(case: Case, passes: int) -> Case:
    """The case with only so many of LLVM's optional passes. Threads would change their order."""
    return case.adding(NO_THREADS, f"--{BISECT_LIMIT}={passes}")


def blaming(cause: Cause, run: PassRun, trace: Trace) -> Cause:
    """The cause with this pass of LLVM as the guilty one."""
    functions = [run.function] if run.function else [each.function for each in trace.log.skippable]
    may_be_early = any(_EVALUATES_CONSTANTS in (function or "") for function in functions)
    phase = None if may_be_early else PHASE_THAT_RUNS_LLVM
    return replace(cause, made_by=run.name, owner=Owner.LLVM, phase=phase, suspect=None)


def evidence_of(
    subject: Subject, claim: str, case: Case, file: str = "cause-llvm.mlir"
) -> Evidence:
    """A claim that one compile of the case shows, with its run if the fault needs one."""
    return subject.evidence(claim, subject.command(case, file), {file: case.ir.text()})

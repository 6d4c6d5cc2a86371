"""Says what to do about a flag or IR that the compiler rejects."""

import re
from dataclasses import replace

from triage.classifiers import Failure, Kind
from triage.compiler.case import Case
from triage.compiler.flag_names import explain_rejected_flag
from triage.compiler.targets import chip_hint
from triage.compiler.trial import Trial
from triage.errors import TriageError
from triage.frontends.reproducer import TRAILER
from triage.frontends.sections import pieces
from triage.ir.literals import BYTECODE_MAGIC
from triage.system.events import note
from triage.system.text import open_text

# These come from inside a pass, though the command or the file is at fault.
_NO_TARGET = "no HAL devices defined"
_NO_WEIGHTS = ("resource data missing in input IR", "resource does not exist")
_NOTHING_LEFT = "outer module does not contain a vm.module op"
_PRIVATE_EXECUTABLE = re.compile(rb'hal\.executable(?: private |"\(\) <\{.*"private")')
_UNKNOWN_CHIP = re.compile(r"Unknown (ROCM|HIP|CUDA) target|missing GPU target")
_BAD_PIPELINE = "MLIR Textual PassPipeline Parser"

# Ops that were renamed between releases: the older spelling, then the newer one.
_RENAMED = (
    ("flow.dispatch.tensor", "iree_tensor_ext.dispatch.tensor"),
    ("flow.dispatch.workload.ordinal", "iree_tensor_ext.dispatch.workload.ordinal"),
    ("flow.dispatch.workgroup_count_from", "iree_tensor_ext.dispatch.workgroup_count_from"),
    ("tensor.pack", "linalg.pack"),
    ("tensor.unpack", "linalg.unpack"),
    ("bufferization.to_memref", "bufferization.to_buffer"),
)
_UNKNOWN_NAME = re.compile(
    r"custom op '[^']*' is unknown|unregistered operation|unknown +(\w+ )?(type|attribute)"
    r"|Dialect `\w+' not found|unregistered dialect|dialect '\w+' (is unknown|provides no)"
)
_SYNTAX = re.compile(
    r"expected |failed to parse|unknown key|invalid (properties|kind of attribute)"
    r"|missing required|requires attribute|failed to satisfy constraint"
)
# The compiler prints these for itself, and their syntax changes from one release to the next.
_INTERNAL = re.compile(
    r"(?<![\w.%@])(?:[#!](?:hal|stream|flow|iree_\w+)\.|(?:hal|stream|flow|iree_\w+)\.[a-z])"
)
# Bytecode names the tool that wrote it, after its magic and its version.
_PRODUCER = re.compile(rb"[ -~]{4,80}(?=\0)")


class RejectedInput(TriageError):
    """The compiler rejects a flag, or the IR itself."""

    def __init__(self, message: str, hint: str, failure: Failure) -> None:
        super().__init__(message, hint)
        self.failure = failure


def reject(trial: Trial, case: Case) -> None:
    """Raise if the command or the file is at fault, with the most specific hint that there is.

    What is amiss but does not stop the compiler becomes a note.
    """
    failure = trial.failure
    if failure is None:
        if trial.printed_error:
            note(f"the compiler exits 0, but prints: {trial.printed_error}", "warning")
        return
    if _NO_TARGET in failure.message:
        raise RejectedInput(
            f"usage: neither {case.name} nor the flags name a device to compile for",
            "add one, such as --target gfx942, or --iree-hal-target-device=… after `--`",
            _as_usage(failure, _NO_TARGET),
        )
    if _NOTHING_LEFT in failure.message and _PRIVATE_EXECUTABLE.search(case.ir.start()):
        raise RejectedInput(
            f"usage: nothing uses the private executable in {case.name}, so the compiler drops it",
            "make it public: write `hal.executable public`",
            _as_usage(failure, _NOTHING_LEFT),
        )
    if any(text in failure.message for text in _NO_WEIGHTS):
        note("this is about weights that the file lacks; put dense<1.0> or the like in their place")
    if failure.kind is Kind.USAGE:
        hint = _usage_hint(trial.outcome.output, case)
        raise RejectedInput(f"usage: {failure.message}", hint, failure)
    if failure.kind is Kind.INVALID_INPUT:
        raise RejectedInput(
            f"invalid-input: {case.name} does not parse or verify: {failure.message}",
            _invalid_hint(case, failure),
            failure,
        )


def _as_usage(failure: Failure, cause: str) -> Failure:
    return replace(failure, kind=Kind.USAGE, signature=f"{Kind.USAGE.value}: {cause}")


def _usage_hint(output: str, case: Case) -> str:
    """Choose the advice for flags that the compiler rejects."""
    if renamed := explain_rejected_flag(output, case.toolchain):
        return renamed
    if _UNKNOWN_CHIP.search(output) and (chips := chip_hint(case.flags)):
        return chips
    if case.origin.startswith(TRAILER) and _BAD_PIPELINE in output:
        return (
            f"iree-opt cannot read the pipeline in {case.origin}. A reproducer of a whole compile "
            "holds its input: pass that compile's flags after `--`, or make the reproducer again "
            "with --mlir-pass-pipeline-local-reproducer --mlir-disable-threading"
        )
    if case.origin:
        return f"correct the flags in {case.origin}, or pass others after `--`"
    return "correct the compiler flags after `--`"


def _invalid_hint(case: Case, failure: Failure) -> str:
    """Choose the advice for IR that does not parse or verify."""
    evidence = _sign_of_other_version(case, failure)
    if evidence is None:
        return "fix the IR, or pass --compiler with the build that wrote it"
    return (
        f"the IR probably comes from another compiler version: {evidence}. "
        "Pass --compiler with the build that wrote it, or make the IR again with this one."
    )


def _sign_of_other_version(case: Case, failure: Failure) -> str | None:
    """What suggests that another version of the compiler wrote the IR, if anything does."""
    message = failure.message
    if (start := case.ir.start()).startswith(BYTECODE_MAGIC):
        if not (_UNKNOWN_NAME.search(message) or re.search("version|attribute|type", message)):
            return None
        producer = _PRODUCER.match(start, len(BYTECODE_MAGIC) + 1)
        return (
            f"this bytecode was written by {producer[0].decode() if producer else 'another tool'}"
        )
    line, is_last = _line_of(case, failure)
    if _UNKNOWN_NAME.search(message):
        for old, new in _RENAMED:
            for name, other, age in ((old, new, "newer"), (new, old, "older")):
                if re.search(rf"(?<![\w.]){re.escape(name)}", f"{message} {line}"):
                    return f"{name} is {other} in {age} releases"
        return "this build does not know that name (check its spelling)"
    # A file that was cut short fails on its last line.
    if _SYNTAX.search(message) and _INTERNAL.search(line) and not is_last:
        return "that line holds syntax which changes between releases"
    return None


def _line_of(case: Case, failure: Failure) -> tuple[str, bool]:
    """The start of the line that the failure points at, and whether nothing follows it."""
    if failure.location is None:
        return "", False
    wanted = failure.location.line
    if case.ir.path is None:
        lines = case.ir.text().rstrip().split("\n")
        return "".join(lines[wanted - 1 : wanted]), wanted >= len(lines)
    line = ""
    with open_text(case.ir.path.absolute()) as text:
        for number, starts, piece in pieces(text):
            if number == wanted and starts:
                line = piece
            elif number > wanted and piece.strip():
                return line, False
    return line, True

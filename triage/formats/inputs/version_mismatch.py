"""Recognizes IR that does not parse because another version of the compiler wrote it."""

import re

from triage.classifiers import Failure
from triage.compiler.case import Case
from triage.formats.inputs.ir_file import BYTECODE_MAGIC
from triage.formats.inputs.sections import pieces
from triage.system.text import open_text

# An older spelling and a newer one.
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
_PRODUCER = re.compile(rb"[ -~]{4,80}(?=\0)")


def explain(case: Case, failure: Failure) -> str | None:
    """A hint for an `invalid-input` failure, or `None` if nothing points to another version."""
    evidence = _evidence(case, failure)
    if evidence is None:
        return None
    return (
        f"the IR probably comes from another compiler version: {evidence}. "
        "Pass --compiler with the build that wrote it, or make the IR again with this one."
    )


def _evidence(case: Case, failure: Failure) -> str | None:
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

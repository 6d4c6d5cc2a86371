"""Turns a line of output into a clue: an error, a death, a frame, a failed pass or a note."""

import re
from dataclasses import dataclass, replace

from triage.classifiers.cause import ERRORS, Cause, Form
from triage.classifiers.line_forms import FORMS, parse_cause
from triage.classifiers.lines import Line, Marker
from triage.classifiers.passes import FailedPass, announced_pass
from triage.classifiers.quoting import is_quoted, is_source_line
from triage.classifiers.stack import FRAME_MARKERS, Frame, parse_frame
from triage.classifiers.torch_leftovers import leftover_op

_IMPORTER_MARKERS = ("onnx_importer.py", "import_onnx")
# Text that holds none of these has no failure in it.
FAILURE_MARKERS: tuple[Marker, ...] = (
    *{marker for row in FORMS for marker in row.markers},
    *(" Failed", "Running pass", *FRAME_MARKERS, *_IMPORTER_MARKERS),
)
NOTE_MARKERS = ("note: ", "warning: ", "remark: ")
TORCH_MARKERS = (" torch.", '"torch.')

_IMPORTER_FRAME = r'File ".*(?:onnx_importer\.py|import_onnx[/\\]\w+\.py)", line \d+, in (\S+)'
_EXCEPTION = r"(?:\w+\.)*(\w*(?:Error|Exception|Iteration)(?:: .*)?)"
_CHAINED = ("During handling of the above", "The above exception was")


@dataclass(frozen=True)
class Note:
    """A note and the line after it. A warning gives an empty one, which ends an error's notes."""

    lines: tuple[str, ...]


@dataclass(frozen=True)
class LlvmPass:
    """The pass that LLVM says it was running when it crashed."""

    name: str


@dataclass(frozen=True)
class TorchOp:
    """A line of dumped IR with a Torch op that may have no lowering."""

    line: str


Clue = Cause | FailedPass | Frame | LlvmPass | Note | TorchOp


def clue_in(line: Line) -> Clue | None:
    """The clue on a line, or None. What a line only quotes is no clue."""
    text = line.text
    if is_source_line(line):
        return None
    failed, header = announced_pass(text), text.removeprefix("//")
    if failed and not (failed.dumped and is_quoted(header, header.index("IR Dump"))):
        return failed
    if leftover_op(text):
        return TorchOp(text)
    if (frame := parse_frame(text)) and not is_quoted(text, len(text)):
        return frame
    if running := re.search(r"\d\.\s+Running pass (['\"].{1,200}?['\"]) on ", text):
        return LlvmPass(running[1])
    if cause := parse_cause(text) or importer_crash(line):
        return _completed(cause, line)
    if said := re.search(r"(note|warning|remark): (?!called from)", text):
        return Note((text, line.after) if said[1] == "note" else ())
    return None


def _completed(cause: Cause, line: Line) -> Cause:
    """The cause, with what the line before or after it adds."""
    if cause.text == "UNREACHABLE":  # its message is the line before
        return replace(cause, line=f"{line.before} {cause.line}".strip(), details=(line.before,))
    if cause.form is Form.FATAL and (line.after.startswith("what():") or not cause.text):
        text = f"{cause.text} {line.after}".strip()
        return replace(cause, line=f"{cause.line} {line.after}", text=text)
    if cause.is_banner:
        return replace(cause, details=(line.before,))
    return replace(cause, details=(line.after,)) if cause.form in ERRORS else cause


def importer_crash(line: Line) -> Cause | None:
    """The exception, if this line is the importer's innermost frame in its traceback."""
    frame = re.match(_IMPORTER_FRAME, line.text)
    if not frame:
        return None
    raised = None
    for later in line.following():
        if later.text.startswith(_CHAINED) or (
            not raised and re.match(_IMPORTER_FRAME, later.text)
        ):
            return None
        if raised and not later.text and not later.after.startswith(_CHAINED):
            break
        raised = raised or re.fullmatch(_EXCEPTION, later.text)
    return raised and Cause(Form.EXCEPTION, raised[0], raised[1], function=frame[1])

"""Reads the Python traceback of a crash in the ONNX importer."""

import re

from triage.classifiers.cause import Cause, Form
from triage.classifiers.lines import Line

IMPORTER_MARKERS = ("onnx_importer.py", "import_onnx")

_IMPORTER_FRAME = r'File ".*(?:onnx_importer\.py|import_onnx[/\\]\w+\.py)", line \d+, in (\S+)'
_EXCEPTION = r"(?:\w+\.)*(\w*(?:Error|Exception|Iteration)(?:: .*)?)"
_CHAINED = ("During handling of the above", "The above exception was")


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

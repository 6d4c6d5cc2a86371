"""The ways in which the runtime, GPU drivers and test libraries say that a run went wrong."""

import re
from itertools import islice

from triage.classifiers.failure import Failure
from triage.classifiers.kinds.runtime_error import runtime_failure, status_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.classifiers.lines import Line, Marker
from triage.classifiers.prefixes import clean
from triage.classifiers.quoting import is_quoted, is_source_line

PYTHON_CALL = "Error invoking function"
# A line that `failure_in` knows holds one of these.
RUN_MARKERS: tuple[Marker, ...] = (
    re.compile(r";(?<=[A-Z]{3};)"),
    *(PYTHON_CALL, "ABORTED", "by GPU", "HSA_STATUS_ERROR", "[FAILED] ", " equal", "not close"),
    *("Mismatched el", "allclose(", "array_equal(", "disagree", "attribute 'shape'", ": Failure"),
    *("attribute 'dtype'", "where False = <"),
)

_CODE = (
    r"(?:CANCELLED|UNKNOWN|INVALID_ARGUMENT|DEADLINE_EXCEEDED|NOT_FOUND|ALREADY_EXISTS"
    r"|PERMISSION_DENIED|RESOURCE_EXHAUSTED|FAILED_PRECONDITION|ABORTED|OUT_OF_RANGE|UNIMPLEMENTED"
    r"|INTERNAL|UNAVAILABLE|DATA_LOSS|UNAUTHENTICATED|DEFERRED|INCOMPATIBLE)"
)
# A status of the runtime, in three settings:
#   ERROR OCCURRED: 'buffer.c:12: OUT_OF_RANGE; out-of-bounds access'
#   Error invoking function: ABORTED
#   buffer.c:12: OUT_OF_RANGE; out-of-bounds access
_STATUSES = (
    rf"ERROR OCCURRED: '(?:\S+:\d+: )?({_CODE}\b.*)'$",  # iree-benchmark-module
    rf"(?::\d+|{PYTHON_CALL}): ({_CODE})$",
    rf"(?:^|:\d+: |(?:Error|Exception)\b[^;]{{0,200}}: )({_CODE};(?: .*|$))",
)
_GPU_FAULTS = {
    r"Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_(?:APERTURE_VIOLATION|FAULT)": (
        "memory access fault on the GPU"
    ),
    r"HW Exception by GPU": "hardware exception on the GPU",
    r"aborting with error ?: (HSA_STATUS_ERROR\w*)": r"\1",
}
# What starts the report of a failed comparison.
_MISMATCHES = (
    # numpy
    r"Not equal to tolerance|Arrays are not (?:almost )?equal",
    r"(?:comparison failed\. )?Mismatched elements: \d",
    # PyTorch, and the tests of torch-mlir
    r"(?:Tensor-likes|Scalars) are not (?:close|equal)!",
    r"The values for attribute '(?:shape|dtype)' do not",
    r"(?:ERROR: )?value \(.*\) is not close to golden value",
    # iree-check-module, and IREE's end-to-end tests
    r"Expected (?:near )?equality of these values\. |\S*modules/check/module\.cc:\d+: Failure",
    r"error: (?:the )?actual and expected result \w+ disagree",
)
# Such a report, perhaps inside pytest's summary or an exception:
#   FAILED test_add.py::test_f32 - AssertionError: Tensor-likes are not close!
_MISMATCH = rf"(?:FAILED \S+ - )?(?:[\w.]*AssertionError: ?)?((?:{'|'.join(_MISMATCHES)}).*)"
# `iree-run-module --expected_output` prints:
#   [FAILED] result[0]: element at index 0 (1) does not match the expected (0)
_EXPECTED_OUTPUT = r"\[FAILED\] (?:result\[\d+\]: |expected \d+ list elements).*"
_ASSERTS_CLOSENESS = r"(?:assert |self\.assertTrue\()(?!not ).*\b(?:allclose|array_equal)\("
# How pytest explains such an assertion, however its source is laid out.
_EXPLAINED = r"\+ +where False = <(?:function|built-in method) (?:allclose|array_equal|equal) "
_ASSERTION_FAILED = r"AssertionError\b|assert (?:np\.)?False"
# Words that show a mismatch to be one of shapes or types, and not of elements.
_OF_SHAPE = (
    r"metadata is |list elements|\(shapes .* mismatch\)"
    r"|variant types mismatch(?!; expected (?P<type>\w+) but got (?P=type)\b)"  # scalars differ
    r"|attribute '(?:shape|dtype)'|(?:Shapes|Element types) do not match"
)
_DETAIL = rf"Mismatched elements: |Expected .*equality|.*(?:{_OF_SHAPE})"
_DETAIL_LINES = 4


def failure_in(line: Line, *, is_running: bool) -> Failure | None:
    """The failed run or comparison that a line reports. `is_running`: the runtime has started."""
    if re.match(_ASSERTS_CLOSENESS, line.text) and _has_failed(line):
        return wrong_result(line.text, is_of_shape=False)
    if re.match(_EXPLAINED, line.text):
        above = islice(line.preceding(0), _DETAIL_LINES)
        is_told = any(
            re.match(_ASSERTS_CLOSENESS, each.text) and _has_failed(each) for each in above
        )
        return None if is_told else wrong_result(line.text.lstrip("+ "), is_of_shape=False)
    if is_source_line(line):
        return None
    return _status(line.text, is_running) or _gpu_fault(line.text) or _mismatch(line)


def _status(text: str, is_running: bool) -> Failure | None:
    if is_running and text == "ABORTED":  # the bare word could be any program's
        return status_failure(text, text)
    for pattern in _STATUSES:
        if (found := re.search(pattern, text)) and not is_quoted(text, found.start(1)):
            return status_failure(found[1], found[1].rstrip("; "))
    return None


def _gpu_fault(text: str) -> Failure | None:
    for pattern, identity in _GPU_FAULTS.items():
        if (found := re.search(pattern, text)) and not is_quoted(text, found.start()):
            return runtime_failure(found.expand(identity), text)
    return None


def _mismatch(line: Line) -> Failure | None:
    # In `text`, this tag has gone the way of a CI system's.
    if found := re.search(_EXPECTED_OUTPUT, line.raw):
        before = clean(line.raw[: found.start()])
        if is_quoted(before, len(before)):
            return None
        message = found[0].strip()
    elif found := re.match(_MISMATCH, line.text):
        details = (text for text in _texts_after(line) if re.match(_DETAIL, text))
        message = ": ".join([found[1].rstrip("!"), *islice(details, 1)])
    else:
        return None
    return wrong_result(message, re.search(_OF_SHAPE, message) is not None)


def _has_failed(assertion: Line) -> bool:
    """Whether the assertion on this line of a traceback is the one that raised."""
    said = next((text for text in _texts_after(assertion) if text.strip("^~ ")), "")
    return re.match(_ASSERTION_FAILED, said) is not None


def _texts_after(line: Line) -> list[str]:
    return [later.text for later in islice(line.following(), _DETAIL_LINES)]

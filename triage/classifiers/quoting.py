"""Tells a compiler's own words from the IR that it quotes, and from other programs' output."""

import re

from triage.classifiers.lines import Line

_CARET = r"[~ ]*\^[~^ ]*"
# The start of a diagnostic, after which a line may quote anything:
#   a.mlir:3:7: note: see current operation
_DIAGNOSTIC = r"(?:^|: )(?:note|warning|remark): |(?::\d+|\)|<unknown>|\.mlirbc): error: "
# The name of an op, but not that of a file:
#   linalg.yield %0
_OP = r"\"?[a-z_]+\.(?!mlir|onnx|vmfb|txt|log)[a-z_][\w.]*(?:[ \"(]|$)"
_QUOTING = (
    r"^(?://|[$+]+ )"  # a comment, or a command that a shell shows
    rf"|^(?:{_OP}|%\w|}}|\^bb|[#!]\w+ = |return |module )"  # a comment or a string in IR
    r"(?:[^\"]*\"[^\"]*\")*[^\"]*(?:\"[^\"]*$|//)"
)
# Any line that a compiler may print between two errors: IR, a diagnostic, or the details of a
# death.
_FROM_COMPILER = (
    rf"^$|^(?:%\w|[}})\]^]|//|\.\.\.|\{{-#|#-\}}|[#!]\w+ = |module\b|return\b|{_OP})|[{{,]$"
    r"|%\w+[,) ]|\w<[^ ].*>|\bloc\("  # IR
    r"|^(?:t\d+|0x\w+): |^In function: |^- [a-z. ]+: |^what\(\)|^>>> |^\d+\.\s"  # of a death
    rf"|{_DIAGNOSTIC}"
)


def is_source_line(line: Line) -> bool:
    """Whether a diagnostic is quoting this line, which it shows above a caret."""
    return re.fullmatch(_CARET, line.after) is not None


def is_quoted(text: str, at: int) -> bool:
    """Whether what starts at `at` is part of IR, of a comment or of an earlier diagnostic."""
    return re.search(f"{_QUOTING}|{_DIAGNOSTIC}", text[:at]) is not None


def is_sentence(text: str) -> bool:
    """Whether the line is prose, and not IR, a command, a warning or a heading."""
    is_other = re.search(
        f"{_QUOTING}|{_DIAGNOSTIC}|^{_OP}|iree-(?:compile|opt) |crash backtrace", text
    )
    return re.match(r"[A-Za-z`'](?:\S* ){3}", text) is not None and not is_other


def foreign_lines_before(line: Line, since: int) -> int:
    """How many of the lines between offset `since` and this one no compiler printed."""
    return sum(
        not re.search(_FROM_COMPILER, earlier.text) and not is_source_line(earlier)
        for earlier in line.preceding(since)
    )

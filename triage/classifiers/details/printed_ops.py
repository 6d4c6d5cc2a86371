"""Reads the op that MLIR prints below an error, in the note `see current operation`."""

import re
from dataclasses import dataclass

from triage.ir.syntax import IRSyntaxError, read_items

_NOTE = re.compile(r"note: see current operation: ?\n?")
_NEXT_ERROR = re.compile(r"^(?! ).*\berror: ", re.MULTILINE)
# `%1:2 = "scf.for"(%a, %b#0)`
_OP = re.compile(r' *(?:(%[\w$.-]+)(?::\d+)? = )?"([\w.]+)"\(([^)]*)\)')
_TYPES = " : ("


@dataclass(frozen=True)
class PrintedOp:
    """An op in generic form. `result` is the name that its results share, such as `%1`."""

    result: str | None
    name: str
    operands: tuple[str, ...]
    operand_types: tuple[str, ...]
    result_types: str


def first_diagnostic(output: str) -> str:
    """The error with which `output` starts, and its notes."""
    following = _NEXT_ERROR.search(output, output.find("\n") + 1 or len(output))
    return output[: following.start()] if following else output


def current_ops(diagnostic: str) -> list[PrintedOp]:
    """The op that the error is about, and then each op that it holds."""
    note = _NOTE.search(diagnostic)
    lines = diagnostic[note.end() :].split("\n") if note else []
    if lines and not lines[0].endswith("{"):
        lines = lines[:1]
    ops: list[PrintedOp] = []
    for line in lines:
        if found := _OP.match(line):
            operands = tuple(filter(None, found[3].split(", ")))
            ops.append(PrintedOp(found[1], found[2], operands, *_types_in(line)))
        elif ops and line.startswith("}") and not line.endswith("{"):  # the outer op's last line
            outer = ops[0]
            ops[0] = PrintedOp(outer.result, outer.name, outer.operands, *_types_in(line))
            break
    return ops


def _types_in(line: str) -> tuple[tuple[str, ...], str]:
    """The operand types and the result types at the end of an op. None if the line lacks them."""
    start = line.rfind(_TYPES)
    if start < 0 or line.endswith("{"):
        return (), ""
    try:
        operand_types, end = read_items(line, start + len(_TYPES) - 1)
    except IRSyntaxError:  # the line was cut short
        return (), ""
    return tuple(operand_types), line[end:].removeprefix(" -> ").partition(" loc(")[0]

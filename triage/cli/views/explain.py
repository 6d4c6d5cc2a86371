"""What `triage explain` prints: the answer, the diff, and the experiments that show it."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.text import Text

from triage.classifiers import Failure
from triage.cli import terminal
from triage.commands.explain.cause import Cause
from triage.commands.explain.diff import short_diff
from triage.commands.explain.folder import RECORD
from triage.commands.explain.summary import summary
from triage.system.escaping import one_line, printable

_MAX_DIFF_LINES = 40
# A continuation names dozens of passes, which would bury the answer.
_MAX_COMMAND_CHARACTERS = 700
_STYLES = {"-": "red", "+": "green"}


def document(failure: Failure, cause: Cause, folder: Path) -> dict[str, Any]:
    """The JSON, whose commands run from any folder."""
    fields = cause.to_json()
    for each in fields["evidence"]:
        each["command"] = f"cd {shlex.quote(str(folder.absolute()))} && {each['command']}"
    return {
        "failure": failure.to_json(),
        "cause": fields,
        "folder": str(folder) if cause.evidence else None,
    }


def show(failure: Failure, cause: Cause, folder: Path) -> None:
    terminal.show_failure(replace(failure, pass_name=None), briefly=True)
    for label, text in summary(cause):
        terminal.line(label, one_line(text, 400))
    if cause.ir_before and cause.ir_after:
        _show_diff(short_diff(cause.ir_before, cause.ir_after))
    if cause.evidence:
        terminal.out.print()
        terminal.line("evidence", f"the commands run in {folder}")
    for number, each in enumerate(cause.evidence, 1):
        terminal.line(f"{number}.", one_line(each.claim, 600))
        is_short = len(each.command) <= _MAX_COMMAND_CHARACTERS
        command = each.command if is_short else f"(the command is long, and is in {RECORD})"
        terminal.out.print(terminal.labelled("", command), style="dim")


def _show_diff(lines: list[str]) -> None:
    terminal.out.print()
    if not lines:
        terminal.line("diff", "none: the pass leaves the IR as it is, and should not")
    for line in lines[:_MAX_DIFF_LINES]:
        terminal.out.print(Text(printable(line), _STYLES.get(line[0], "dim")))
    if len(lines) > _MAX_DIFF_LINES:
        terminal.out.print(Text(f"... and {len(lines) - _MAX_DIFF_LINES} more lines", "dim"))

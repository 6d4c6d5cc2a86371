"""Printing for people. Answers go to standard output and all else to standard error."""

import json
import os
from typing import Any

from rich.console import Console
from rich.text import Text

from triage.classifiers import Failure
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.escaping import one_line, printable
from triage.system.json_documents import JSON_SCHEMA


class _Console(Console):
    """A console that carries on when its output is closed or full.

    Ctrl-C ends a `tee` that reads our output too, and the bundle must still be written.
    """

    def __init__(self, *, stderr: bool = False) -> None:
        # Markup is off, so that brackets in IR and file names stay text.
        super().__init__(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)

    def print(self, *objects: Any, **options: Any) -> None:
        try:
            super().print(*objects, **options)
        except OSError as error:
            self.on_broken_pipe()
            if not self.stderr:
                progress("warning", f"standard output: {error.strerror}")

    def on_broken_pipe(self) -> None:
        """Discard all further output, including what Python would flush at its exit."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


out, err = _Console(), _Console(stderr=True)


def labelled(label: str, text: str, style: str = "bold") -> Text:
    """A line in the style of cargo: a right-aligned label, then the text."""
    return Text.assemble((f"{printable(label):>10} ", style), printable(text))


def line(label: str, text: str, style: str = "bold") -> None:
    out.print(labelled(label, text, style))


def progress(label: str, text: str) -> None:
    err.print(labelled(label, text, "dim"))


def show_toolchain(toolchain: Toolchain) -> None:
    progress("compiler", f"{toolchain.compile} ({toolchain.version})")


def show_failure(failure: Failure, *, briefly: bool = False) -> None:
    out.print(Text.assemble((f"{failure.kind.value}: ", "bold red"), one_line(failure.message)))
    details = {"at": str(failure.location or ""), "pass": failure.pass_name}
    if not briefly:
        details.update(stack=" < ".join(failure.frames[:3]), signature=failure.signature)
    for label, text in details.items():
        if text:
            line(label, one_line(text))


def show_next(command: str, label: str = "next") -> None:
    line(label, command, "bold green")


def show_error(message: str, hint: str = "") -> None:
    err.print(Text.assemble(("error: ", "bold red"), one_line(message, 1000)))
    if hint:
        err.print(Text.assemble((" hint: ", "bold"), printable(hint)))


def show_json(document: dict[str, Any]) -> None:
    """Print a command's JSON document. A closed pipe is not an error, but a full disk is."""
    try:
        print(json.dumps({"schema": JSON_SCHEMA, **document}, indent=2), file=out.file, flush=True)
    except OSError as error:
        out.on_broken_pipe()
        if not isinstance(error, BrokenPipeError):
            cause = f"cannot write the JSON: {error.strerror}"
            raise TriageError(cause, "make room for it, and run the command again") from error

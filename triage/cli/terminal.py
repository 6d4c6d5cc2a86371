"""Printing for people. Answers go to standard output and all else to standard error."""

import contextlib
import json
import sys
from typing import Any

from rich.console import Console
from rich.text import Text

from triage.classifiers import Failure
from triage.compiler.toolchain import Toolchain
from triage.formats import JSON_SCHEMA
from triage.system.inert import one_line, printable


class _Progress(Console):
    def on_broken_pipe(self) -> None:
        """Ctrl-C ends `tee` too, and the bundle must still be written."""
        self.quiet = True


# Markup is off, so that brackets in IR and file names stay text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = _Progress(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def labelled(label: str, text: str, style: str = "bold") -> Text:
    """A line in the style of cargo: a right-aligned label, then the text."""
    return Text.assemble((f"{printable(label):>10} ", style), printable(text))


def progress(label: str, text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have been closed
        err.print(labelled(label, text, "dim"))


def show_toolchain(toolchain: Toolchain) -> None:
    progress("compiler", f"{toolchain.compile} ({toolchain.version})")


def show_failure(failure: Failure) -> None:
    out.print(Text.assemble((f"{failure.kind.value}: ", "bold red"), one_line(failure.message)))
    details = {
        "at": str(failure.location or ""),
        "pass": failure.pass_name,
        "stack": " < ".join(failure.frames[:3]),
        "signature": failure.signature,
    }
    for label, text in details.items():
        if text:
            out.print(labelled(label, one_line(text)))


def show_next(command: str) -> None:
    out.print(labelled("next", command, "bold green"))


def show_error(message: str, hint: str = "") -> None:
    err.print(Text.assemble(("error: ", "bold red"), one_line(message, 1000)))
    if hint:
        err.print(Text.assemble((" hint: ", "bold"), printable(hint)))


def show_json(document: dict[str, Any]) -> None:
    json.dump({"schema": JSON_SCHEMA, **document}, sys.stdout, indent=2)
    sys.stdout.write("\n")

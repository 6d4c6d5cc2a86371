"""Turns what the user gave on the command line into cases, by asking each front end in turn.

A front end is a function from a `Request` to its cases. It returns none if the input is not of its
kind. To add one, write a module like `mlir.py` and put its function in `FRONT_ENDS`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from triage.compiler.case import Case
from triage.errors import TriageError
from triage.frontends import mlir, models, pasted
from triage.frontends.request import Request
from triage.system.process import Limits

FrontEnd = Callable[[Request], list[Case]]


def load_cases(request: Request) -> list[Case]:
    """The cases of the first front end that takes the input."""
    for front_end in FRONT_ENDS:
        if found := front_end(request):
            return found
    raise AssertionError("the last front end takes every input")


FRONT_ENDS: list[FrontEnd] = [
    partial(pasted.cases, load=load_cases),
    models.cases,
    mlir.cases,  # last, since it takes any file
]


def load_case(
    source: str | Path | None,
    flags: Sequence[str] = (),
    *,
    command: str | None = None,
    compiler: str | Path | None = None,
    target: str | None = None,
    opset: int | None = None,
    limits: Limits | None = None,
) -> Case:
    """Load an input for a command that works on one case.

    With no `flags`, they come from the file's `// RUN:` line, or else from what the file is.
    With a `command`, `source` takes the place of its input and `flags` are added to its own.
    `target` is a short name such as `gfx942`, and replaces the target of a file or a command.
    A model is raised to `opset`; with `None`, it is raised only if that removes a failure.
    """
    found = load_cases(Request(source, flags, command, compiler, target, opset, limits))
    if len(found) > 1:
        raise TriageError(
            f"the input holds {len(found)} cases", "put the one that fails in a file of its own"
        )
    return found[0]

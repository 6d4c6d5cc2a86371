"""Turns the options that say what to look for into one property."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from triage.cli import options
from triage.cli.run_options import RunOptions
from triage.errors import TriageError

if TYPE_CHECKING:
    from triage.properties.property import Property

slower = click.option(
    "--slower",
    metavar="RATIO",
    type=click.FloatRange(min=1, min_open=True, max=1e6),
    help="The failure is to take RATIO times the processor time of the good flags or compiler.",
)


def chosen_symptom(
    source: str | None,
    good_flags: str | None,
    good_compiler: str | None,
    *,
    match: str | None,
    run: RunOptions | None,
    slower: float | None,
    test: Path | None = None,
) -> "Property":
    """`--run` and `--slower` take the good build as their reference. The others leave it."""
    from triage.compiler.toolchain import find_toolchain
    from triage.properties.fails import compile_property
    from triage.properties.script import Script
    from triage.properties.slower import Slower

    given = {"--test": test, "--match": match, "--run": run, "--slower": slower}
    if len(names := [name for name, value in given.items() if value is not None]) > 1:
        raise TriageError(
            f"{names[0]} and {names[1]} both say what to look for", "give one of them"
        )
    if run:
        return run.symptom(source, good_flags, good_compiler)
    if slower is not None:
        if good_flags is None and not good_compiler:
            raise TriageError(
                "--slower needs a quicker compile to compare with",
                "add --good-flags or --good-compiler",
            )
        build = find_toolchain(good_compiler) if good_compiler else None
        return Slower(slower, options.typed_flags(good_flags, "--good-flags"), build)
    if test is None:
        return compile_property(match)
    if not os.access(test, os.X_OK):
        raise TriageError(f"{test} is not executable", f"run `chmod +x {shlex.quote(str(test))}`")
    return Script(test.absolute())


def refuse_idle_reference(is_used: bool, *good: str | None) -> None:
    if not is_used and any(value is not None for value in good):
        raise TriageError("there is nothing to compare with a reference", "add --run or --slower")

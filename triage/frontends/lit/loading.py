"""Builds the case of a file that has `RUN` lines."""

from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.lit.script import COMPILERS, VERIFY_DIAGNOSTICS, Command, LitTest
from triage.frontends.input_files import FoundInput
from triage.frontends.invocation import Invocation
from triage.frontends.lit.screening import screened


def main_invocation(test: LitTest, found: FoundInput) -> Invocation | None:
    """The command that compiles the file."""
    command = _lone_compile(test, found) or test.main
    if command is None:
        return None
    return Invocation(command.tool, command.words, found.folder, _origin(found), env=command.env)


def with_run_lines(case: Case, test: LitTest, found: FoundInput) -> Case:
    """Give the case its test, unless that asks no more than that the file compiles."""
    if _lone_compile(test, found):
        return case
    # The main command was screened with the case, which may have rewritten its flags.
    test = screened(test.with_main_flags(case.flags), found.folder, _origin(found))
    return replace(case, test=test, flags=test.main.words if test.main else case.flags)


def with_expected_diagnostics(case: Case) -> Case:
    """Make a test of a command with `--verify-diagnostics`, since it checks the file's comments."""
    if case.test or case.flags.value(VERIFY_DIAGNOSTICS) is None:
        return case
    return replace(case, test=LitTest.of_compile(case.tool, case.flags, case.env))


def _origin(found: FoundInput) -> str:
    return f"the RUN line of {found.name}"


def _lone_compile(test: LitTest, found: FoundInput) -> Command | None:
    """The test's only command, if all that it asks is that this file compiles.

    A report often names the file as it was once called. Only `%S/NAME` means another file.
    """
    commands = test.commands()
    if len(commands) != 1 or len(test.lines) != 1 or test.is_expected_to_fail or test.condition:
        return None
    [command] = commands
    named = Path(command.source or "")
    is_other = named.is_relative_to(found.folder) and named.name != Path(found.name).name
    return None if command.program not in COMPILERS or command.negation or is_other else command

"""Builds the case of a file that has `RUN` lines."""

from dataclasses import replace

from triage.compiler.case import Case
from triage.compiler.lit.script import COMPILERS, VERIFY_DIAGNOSTICS, Command, LitTest
from triage.frontends.input_files import FoundInput
from triage.frontends.invocation import Invocation
from triage.frontends.lit.screening import screened


def main_invocation(test: LitTest, found: FoundInput) -> Invocation | None:
    """The command that compiles the file. A lone command counts, whatever input it names."""
    command = _lone_compile(test) or test.main
    if command is None:
        return None
    return Invocation(command.tool, command.words, found.folder, _origin(found), env=command.env)


def with_run_lines(case: Case, test: LitTest, found: FoundInput) -> Case:
    """Give the case its test, unless that asks no more than that the file compiles."""
    if _lone_compile(test):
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


def _lone_compile(test: LitTest) -> Command | None:
    commands = test.commands()
    if len(commands) != 1 or len(test.lines) != 1 or test.is_expected_to_fail or test.condition:
        return None
    [command] = commands
    return command if command.program in COMPILERS and not command.negation else None

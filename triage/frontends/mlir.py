"""The front end for MLIR: text or bytecode, alone or inside a dump, a log or a Markdown page."""

import shlex
from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case, Source
from triage.compiler.flags import Flags
from triage.compiler.launch import Trust
from triage.compiler.printing import verify
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.frontends.assembly import build_case, trust_in
from triage.frontends.command_parser import find_commands
from triage.frontends.input_files import FoundInput
from triage.frontends.invocation import Invocation, take_apart, typed_by_user
from triage.frontends.ir_file import IrFile, prepare
from triage.frontends.lit.loading import main_invocation, with_expected_diagnostics, with_run_lines
from triage.frontends.lit.reading import read_test
from triage.frontends.request import Request


def cases(request: Request) -> list[Case]:
    """The one case of an MLIR file. Any file that no other front end takes is read as MLIR."""
    given, found = request.input, request.input.file
    ir = _read_ir(request)
    test = None
    if given.invocation is None:
        test = read_test(ir.sample, found.name, found.folder, given.toolchain)
    in_run_line = main_invocation(test, found) if test else None
    invocation = given.invocation or in_run_line or _command_in_file(ir, found, given.toolchain)
    case = build_case(ir, invocation, request)
    # A test holds for its own target, and a trailer's pipeline is not that of another tool's test.
    is_retargeted = request.target is not None and case.tool == "iree-compile"
    if test and not is_retargeted and (in_run_line or not ir.pipeline):
        case = with_run_lines(case, test, found)
    return [with_expected_diagnostics(case)]


def _read_ir(request: Request) -> IrFile:
    found, invocation = request.input.file, request.input.invocation
    if found.path is None:
        raise TriageError(f"there is no IR beside {found.name}", "give the .mlir file as INPUT")
    # Flags decide what parses, but those of a stranger have not been screened yet.
    known = invocation if invocation and invocation.trusted else typed_by_user("iree-compile")
    flags = known.flags.adding(*request.own_flags)
    # With no command yet, the file's own RUN line may come to supply one.
    trust = trust_in(found, invocation) if invocation else Trust.STRANGER

    def parses(path: Path) -> bool:
        case = Case(Source(path), flags, request.input.toolchain, tool=known.tool)
        return verify(replace(case, folder=known.folder, trust=trust)).succeeded

    return prepare(found.path, found.name, found.line, parses)


def _command_in_file(ir: IrFile, found: FoundInput, toolchain: Toolchain) -> Invocation:
    """Take the command from a trailer, the text around the IR, or the kind of dump."""
    if ir.pipeline:
        return Invocation("iree-opt", Flags(["--run-reproducer"]), found.folder, found.name)
    commands = find_commands(ir.context)
    if commands and not ir.is_part:
        raise TriageError(
            f"{found.name} holds a command, not IR",
            f"pass it as {shlex.quote(f'--command=@{found.name}')}",
        )
    resuming = ir.resuming_flags(found.name)
    if len(commands) != 1:
        return typed_by_user("iree-compile", resuming)
    invocation = take_apart(commands[0], found.folder, toolchain, f"the command in {found.name}")
    if invocation.tool == "iree-opt" or invocation.flags.value("compile-from"):
        return invocation
    # A log's command compiled the whole model, of which a dump may be one executable.
    return replace(invocation, flags=invocation.flags.adding(*resuming))

"""Builds the `Case` that a command line describes."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case, Tool
from triage.compiler.flags import Flags, flag_name
from triage.compiler.source import Source
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.formats.inputs import infer
from triage.formats.inputs.command import find_commands
from triage.formats.inputs.command_text import read_pasted, read_saved
from triage.formats.inputs.flag_files import expand_flag_files
from triage.formats.inputs.invocation import (
    Invocation,
    find_side_files,
    made_safe,
    own_toolchain,
    refuse_scripts_that_run_programs,
    take_apart,
)
from triage.formats.inputs.ir_file import IrFile, prepare
from triage.formats.inputs.paths import base_name, locate
from triage.formats.inputs.run_line import run_command
from triage.formats.inputs.sources import FoundInput, find_source
from triage.system.events import note

_IREE_OPT_ONLY = {"pass-pipeline", "p", "run-reproducer"}


def load_case(
    source: str | Path | None,
    flags: Sequence[str] = (),
    *,
    command: str | None = None,
    compiler: str | Path | None = None,
) -> Case:
    """With no `flags`, they come from the file's `// RUN:` line, else from what the file is.

    With a `command`, `source` takes the place of its input and `flags` are added to its own.
    """
    if command is None and flags and re.fullmatch("iree-(compile|opt)", base_name(flags[0])):
        command, flags = shlex.join(flags), ()
    own_flags = Flags.parse(expand_flag_files(flags, Path.cwd())).without("o")
    if command is not None:
        return _from_paste(command, source, own_flags, compiler)
    if source is None:
        raise TriageError("no input", "give an .mlir file, or a command with --command")
    found = find_source(source, want_command=not flags)
    if found.command and (found.path is None or not flags):
        return _from_saved_command(found, own_flags, compiler)

    assert found.path is not None
    ir, toolchain = prepare(found.path, found.name, found.line), find_toolchain(compiler)
    invocation = _of_own_flags(own_flags) if flags else _from_file(ir, found, toolchain)
    return _assemble(ir, found, invocation, toolchain)


def _of_own_flags(flags: tuple[str, ...]) -> Invocation:
    for word in flags:
        if not word.startswith("-"):
            raise TriageError(
                f"{word} comes after `--` but is not a flag",
                "put INPUT before `--`, and write flags as --name=value",
            )
    for_opt = _IREE_OPT_ONLY.intersection(map(flag_name, flags))
    tool: Tool = "iree-opt" if for_opt else "iree-compile"
    return Invocation(tool, Flags(flags), Path.cwd(), "the command line", trusted=True)


def _from_paste(
    text: str, source: str | Path | None, own_flags: tuple[str, ...], compiler: str | Path | None
) -> Case:
    paste = read_pasted(text)
    folder = (paste.command.folder and locate(paste.command.folder, Path.cwd())) or Path.cwd()
    own = None if compiler else own_toolchain(paste.command, folder)
    toolchain = own or find_toolchain(compiler)
    invocation = take_apart(paste.command, folder, toolchain, paste.origin, trusted=paste.trusted)
    given = source or _input_of(invocation, paste.folder)
    found = _with_ir(find_source(given, want_command=False))
    assert found.path is not None
    ir = prepare(found.path, found.name, found.line)
    return _assemble(ir, found, invocation, toolchain, own_flags)


def _from_saved_command(
    found: FoundInput, own_flags: tuple[str, ...], compiler: str | Path | None
) -> Case:
    assert found.command is not None
    origin = str(Path(found.name).with_name(found.command.name))
    command = read_saved(found.command, origin)
    own = None if compiler else own_toolchain(command, found.folder, shunned=found.folder)
    toolchain = own or find_toolchain(compiler)
    invocation = take_apart(command, found.folder, toolchain, origin)
    if found.path is None:
        named = _with_ir(find_source(_input_of(invocation, found.folder), want_command=False))
        is_beside = named.folder == found.folder
        name = Path(found.name).with_name(Path(named.name).name) if is_beside else named.name
        found = replace(named, name=str(name))
    assert found.path is not None
    if own_flags:
        invocation = _of_own_flags(own_flags)
    return _assemble(prepare(found.path, found.name), found, invocation, toolchain)


def _with_ir(found: FoundInput) -> FoundInput:
    if found.path is None:
        raise TriageError(f"there is no IR beside {found.name}", "give the .mlir file as INPUT")
    return found


def _input_of(invocation: Invocation, fallback: Path) -> str:
    spelled = invocation.source
    if spelled is None:
        raise TriageError(
            f"{invocation.origin} names no input file: it read its IR from standard input",
            "give the IR as INPUT too. From Python, IREE_SAVE_TEMPS=DIR saves it",
        )
    if path := locate(spelled, invocation.folder):
        return spelled if path == Path.cwd() / spelled else str(path)
    if path := locate(spelled, fallback) or locate(base_name(spelled), fallback):
        note(f"there is no {spelled}, so {path} is used")
        return str(path)
    raise TriageError(
        f"no such file: {spelled}, the input of {invocation.origin}",
        "run triage in the folder where the command ran, or give the file as INPUT too",
    )


def _from_file(ir: IrFile, found: FoundInput, toolchain: Toolchain) -> Invocation:
    """What the file itself says: a RUN line, a trailer, the text around it, or its kind."""
    if command := run_command(ir.sample, found.name, found.folder):
        return take_apart(command, found.folder, toolchain, f"the RUN line of {found.name}")
    if ir.pipeline:
        return Invocation("iree-opt", Flags(["--run-reproducer"]), found.folder, found.name)
    commands = find_commands(ir.context)
    if commands and not ir.is_part:
        raise TriageError(
            f"{found.name} holds a command, not IR",
            f"pass it as {shlex.quote(f'--command=@{found.name}')}",
        )
    if len(commands) == 1:
        origin = f"the command in {found.name}"
        return _resuming(take_apart(commands[0], found.folder, toolchain, origin), ir, found)
    flags = infer.inferred_flags(found.name, ir.sample)
    return Invocation("iree-compile", Flags(flags), found.folder, found.name)


def _resuming(invocation: Invocation, ir: IrFile, found: FoundInput) -> Invocation:
    """A log's command compiled the whole model, of which a dump may be one executable."""
    if invocation.tool == "iree-opt" or invocation.flags.value("compile-from"):
        return invocation
    phase = infer.inferred_flags(found.name, ir.sample)
    return replace(invocation, flags=invocation.flags.adding(*phase))


def _assemble(
    ir: IrFile,
    found: FoundInput,
    invocation: Invocation,
    toolchain: Toolchain,
    own_flags: tuple[str, ...] = (),
) -> Case:
    if ir.pipeline and Flags((*invocation.flags, *own_flags)).value("run-reproducer") is not None:
        trailer = Invocation(
            "iree-opt", Flags(ir.pipeline), found.folder, f"the trailer of {found.name}"
        )
        pipeline = made_safe(trailer).flags
        others = invocation.flags.without("run-reproducer", *map(flag_name, pipeline))
        invocation = replace(invocation, flags=others.adding(*pipeline))
        own_flags = Flags(own_flags).without("run-reproducer")
    invocation = made_safe(invocation, own_flags)
    flags = find_side_files(invocation.flags, invocation.folder, found.folder)
    if not invocation.trusted:
        theirs = Flags(flags).without(*map(flag_name, own_flags))
        refuse_scripts_that_run_programs(theirs, invocation.folder, invocation.origin)
    needs_weights = invocation.tool == "iree-compile" and infer.has_elided_weights(ir.sample)
    if needs_weights and Flags(flags).value(flag_name(infer.ZERO_FILL)) is None:
        note(f"{found.name} has elided weights, so {infer.ZERO_FILL} is added")
        flags = (*flags, infer.ZERO_FILL)
    return Case(
        Source(ir.path),
        Flags(flags),
        toolchain,
        found.name,
        invocation.tool,
        invocation.folder,
        invocation.env,
    )

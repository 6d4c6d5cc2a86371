"""Builds the `Case` that a command line describes."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import Case, Source, Tool
from triage.compiler.flags import NO_FLAGS, Flags, flag_name
from triage.compiler.launch import Trust
from triage.compiler.launch.confining import confinement_for
from triage.compiler.onnx.model import is_model_name
from triage.compiler.printing import verify
from triage.compiler.targets import retargeted
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.frontends.command_parser import find_commands
from triage.frontends.command_sources import read_pasted, read_saved, run_command
from triage.frontends.flag_files import read_flags
from triage.frontends.input_files import FoundInput, find_source, is_bundle
from triage.frontends.invocation import (
    Invocation,
    find_side_files,
    made_safe,
    refuse_scripts_that_run_programs,
    take_apart,
    toolchain_of,
)
from triage.frontends.ir_file import IrFile, prepare
from triage.frontends.onnx.loading import load_model
from triage.frontends.paths import base_name, locate
from triage.frontends.reproducer import TRAILER
from triage.frontends.safety import refuse_odd_names
from triage.system.events import note
from triage.system.process import Limits

ZERO_FILL = "--iree-util-zero-fill-elided-attrs"
_IREE_OPT_ONLY = {"pass-pipeline", "p", "run-reproducer"}


@dataclass(frozen=True)
class _Given:
    """The file and the build that the user points to, and the command if one came with them."""

    found: FoundInput
    toolchain: Toolchain
    invocation: Invocation | None = None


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
    """With no `flags`, they come from the file's `// RUN:` line, else from what the file is.

    With a `command`, `source` takes the place of its input and `flags` are added to its own.
    `target` is a short name such as `gfx942`, and replaces the target of a file or a command.
    An ONNX model is imported, and `opset` is as for `load_model`.
    """
    if command is None and flags and re.fullmatch("iree-(compile|opt)", base_name(flags[0])):
        command, flags = shlex.join(flags), ()
    if command is not None:
        given = _from_paste(command, source, compiler, limits)
    elif source is not None:
        given = _from_source(source, compiler, limits, has_flags=bool(flags))
    else:
        raise TriageError("no input", "give an .mlir file, or a command with --command")
    found, toolchain, invocation = given.found, given.toolchain, given.invocation
    own_flags = read_flags(flags, Path.cwd(), toolchain)
    if flags and command is None:
        invocation = _typed("iree-opt" if _IREE_OPT_ONLY & {*own_flags.names} else "iree-compile")

    ir = _read_ir(found, toolchain, invocation, own_flags)
    invocation = invocation or _from_file(ir, found, toolchain)
    if target is not None:
        if ir.is_executable or ir.names_its_device:
            note(f"{found.name} names its own target, which --target does not change")
        invocation = replace(invocation, flags=retargeted(invocation.flags, target, toolchain))
    case = _assemble(ir, found, invocation, toolchain, own_flags)
    return load_model(case, opset, limits or Limits()) if is_model_name(case.name) else case


def _typed(tool: Tool, flags: Flags = NO_FLAGS) -> Invocation:
    """The command that the user would type here."""
    return Invocation(tool, flags, Path.cwd(), "", trusted=True)


def _from_paste(
    text: str, source: str | Path | None, compiler: str | Path | None, limits: Limits | None
) -> _Given:
    paste = read_pasted(text)
    folder = locate(paste.command.folder or ".", Path.cwd())
    if folder is None or not folder.is_dir():
        note(f"there is no folder {paste.command.folder}, so the command is run from this one")
        folder = Path.cwd()
    if compiler:
        toolchain = find_toolchain(compiler, limits)
    else:
        toolchain = toolchain_of(paste.command, folder, limits, trusted=paste.trusted)
    invocation = take_apart(paste.command, folder, toolchain, paste.origin, trusted=paste.trusted)
    found = find_source(source or _input_of(invocation, paste.folder), want_command=False)
    return _Given(found, toolchain, invocation)


def _from_source(
    source: str | Path, compiler: str | Path | None, limits: Limits | None, *, has_flags: bool
) -> _Given:
    """A file, or a folder in which a tool may have saved its command."""
    found = find_source(source, want_command=not has_flags)
    if found.command is None or (found.path and has_flags):
        return _Given(found, find_toolchain(compiler, limits))
    origin = str(Path(found.name).with_name(found.command.name))
    command = read_saved(found.command, origin)
    if compiler:
        toolchain = find_toolchain(compiler, limits)
    else:
        toolchain = toolchain_of(command, found.folder, limits, trusted=False, shunned=found.folder)
    invocation = take_apart(command, found.folder, toolchain, origin)
    if found.path is None:  # Python does not save the folder that it ran in
        named = find_source(_input_of(invocation, found.folder, Path.cwd()), want_command=False)
        is_beside = named.folder == found.folder
        name = Path(found.name).with_name(Path(named.name).name) if is_beside else named.name
        found = replace(named, name=str(name))
    return _Given(found, toolchain, invocation)


def _input_of(invocation: Invocation, *fallbacks: Path) -> str:
    spelled = invocation.source
    if spelled is None:
        raise TriageError(
            f"{invocation.origin} names no input file: it read its IR from standard input",
            "give the IR as INPUT too. From Python, IREE_SAVE_TEMPS=DIR saves it",
        )
    if path := locate(spelled, invocation.folder):
        return spelled if path == Path.cwd() / spelled else str(path)
    for folder in fallbacks:
        if path := locate(spelled, folder) or locate(base_name(spelled), folder):
            note(f"there is no {invocation.folder / spelled}, so {path} is used")
            return str(path)
    raise TriageError(
        f"no such file: {spelled}, the input of {invocation.origin}",
        "run triage in the folder where the command ran, or give the file as INPUT too",
    )


def _read_ir(
    found: FoundInput, toolchain: Toolchain, invocation: Invocation | None, own_flags: Flags
) -> IrFile:
    if found.path is None:
        raise TriageError(f"there is no IR beside {found.name}", "give the .mlir file as INPUT")
    # Flags decide what parses, but those of a stranger have not been screened yet.
    known = invocation if invocation and invocation.trusted else _typed("iree-compile")
    # With no command yet, the file's own RUN line may come to supply one.
    trust = _trust_in(found, invocation) if invocation else Trust.STRANGER

    def parses(path: Path) -> bool:
        flags = known.flags.adding(*own_flags)
        case = Case(Source(path), flags, toolchain, tool=known.tool, folder=known.folder)
        return verify(replace(case, trust=trust)).succeeded

    return prepare(found.path, found.name, found.line, parses)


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
    resuming = ir.resuming_flags(found.name)
    if len(commands) != 1:
        return _typed("iree-compile", resuming)
    invocation = take_apart(commands[0], found.folder, toolchain, f"the command in {found.name}")
    if invocation.tool == "iree-opt" or invocation.flags.value("compile-from"):
        return invocation
    # A log's command compiled the whole model, of which a dump may be one executable.
    return replace(invocation, flags=invocation.flags.adding(*resuming))


def _assemble(
    ir: IrFile, found: FoundInput, invocation: Invocation, toolchain: Toolchain, own_flags: Flags
) -> Case:
    path, origin = ir.with_trailer or ir.path, invocation.origin
    if ir.pipeline and invocation.flags.adding(*own_flags).is_on("run-reproducer"):
        # As flags, the pipeline can be screened and reduced.
        path, origin = ir.path, f"{TRAILER} of {found.name}"
        pipeline = made_safe(Invocation("iree-opt", Flags(ir.pipeline), found.folder, origin)).flags
        flags = invocation.flags.without("run-reproducer").adding(*pipeline)
        invocation = replace(invocation, flags=flags)
        own_flags = own_flags.without("run-reproducer")
    invocation = made_safe(invocation, own_flags)
    flags = find_side_files(invocation.flags, invocation.folder, found.folder)
    if not invocation.trusted:
        theirs = flags.without(*own_flags.names)
        refuse_scripts_that_run_programs(theirs, invocation.folder, invocation.origin)
    needs_weights = invocation.tool == "iree-compile" and ir.has_elided_weights
    if needs_weights and flags.value(flag_name(ZERO_FILL)) is None:
        note(f"{found.name} has elided weights, so {ZERO_FILL} is added")
        flags = flags.adding(ZERO_FILL)
    trust = Trust.STRANGER if origin.startswith(TRAILER) else _trust_in(found, invocation)
    objects = ir.objects_in(invocation.folder)
    case = Case(
        Source(path),
        flags,
        toolchain,
        found.name,
        invocation.tool,
        invocation.folder,
        invocation.env,
        in_place=trust is Trust.USER,
        objects=objects,
        trust=trust,
        origin=origin,
    )
    if trust is Trust.STRANGER:
        refuse_odd_names(objects, found.name)
        confinement_for(case.needs)  # says now, before any thread is muted, if there is none
    return case


def _trust_in(found: FoundInput, invocation: Invocation) -> Trust:
    """A bundle's IR can name passes and files, so it is a stranger's under any flags."""
    return Trust.USER if invocation.trusted and not is_bundle(found.folder) else Trust.STRANGER

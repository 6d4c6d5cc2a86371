"""What the user asked to load, and the file, the build and the command that this leads to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from triage.compiler.case import Tool
from triage.compiler.flag_names import known_flags
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.frontends.command_sources import read_saved
from triage.frontends.flag_files import read_flags
from triage.frontends.input_files import FoundInput, find_source
from triage.frontends.invocation import (
    Invocation,
    input_of,
    take_apart,
    toolchain_of,
    typed_by_user,
)
from triage.system.process import Limits

_IREE_OPT_ONLY = {"pass-pipeline", "p", "run-reproducer"}


@dataclass(frozen=True)
class Input:
    """The file to load and the build to compile it with.

    `invocation` is the command for it, unless the file itself is left to supply one.
    """

    file: FoundInput
    toolchain: Toolchain
    invocation: Invocation | None = None


@dataclass(frozen=True)
class Request:
    """The arguments of `load_case`, which every front end is shown in turn.

    A front end that only finds the file and its command, as the one for pasted commands does,
    passes the request on with those in `resolved`.
    """

    source: str | Path | None
    flags: Sequence[str] = ()
    command: str | None = None
    compiler: str | Path | None = None
    target: str | None = None
    opset: int | None = None
    limits: Limits | None = None
    resolved: Input | None = None

    @cached_property
    def input(self) -> Input:
        """The input, which is looked for only once, since a pipe cannot be read again."""
        if self.resolved:
            return self.resolved
        if self.source is None:
            raise TriageError("no input", "give an .mlir file, or a command with --command")
        found = self._find(self.source)
        if not self.flags:
            return found
        # Flags after `--` replace any command that came with the file.
        flags = read_flags(self.flags, Path.cwd(), found.toolchain)
        return replace(found, invocation=typed_by_user(_tool_for(flags, found.toolchain)))

    @cached_property
    def own_flags(self) -> Flags:
        """The flags that the user typed after `--`, with their flag files written out."""
        return read_flags(self.flags, Path.cwd(), self.input.toolchain)

    def _find(self, source: str | Path) -> Input:
        """Find the file, and read the command that a tool may have saved beside it."""
        file = find_source(source, want_command=not self.flags)
        if file.command is None or (file.path and self.flags):
            return Input(file, find_toolchain(self.compiler, self.limits))
        origin = str(Path(file.name).with_name(file.command.name))
        command = read_saved(file.command, origin)
        if self.compiler:
            toolchain = find_toolchain(self.compiler, self.limits)
        else:
            toolchain = toolchain_of(
                command, file.folder, self.limits, trusted=False, never_inside=file.folder
            )
        invocation = take_apart(command, file.folder, toolchain, origin)
        if file.path is None:  # Python does not save the folder that it ran in
            named = find_source(input_of(invocation, file.folder, Path.cwd()), want_command=False)
            is_beside = named.folder == file.folder
            name = Path(file.name).with_name(Path(named.name).name) if is_beside else named.name
            file = replace(named, name=str(name))
        return Input(file, toolchain, invocation)


def _tool_for(flags: Flags, toolchain: Toolchain) -> Tool:
    """`iree-opt` if the flags name a pass or a pipeline, and else `iree-compile`."""
    if _IREE_OPT_ONLY.intersection(flags.names):
        return "iree-opt"
    # Asking the build takes a process. A pass's flag is bare, or has options such as `a=1`.
    names = {flag_name(flag) for flag in flags if not flag_value(flag) or "=" in flag_value(flag)}
    passes = names.intersection(toolchain.pass_names()) if names else names
    # Some of `iree-compile`'s own switches are named like the pass that they turn on.
    return "iree-opt" if passes and passes - known_flags(toolchain).keys() else "iree-compile"

"""The front end for `--command`: a command line, or a log that holds one."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.toolchain import find_toolchain
from triage.frontends.command_sources import read_pasted
from triage.frontends.input_files import find_source
from triage.frontends.invocation import input_of, take_apart, toolchain_of
from triage.frontends.paths import base_name, locate
from triage.frontends.request import Input, Request
from triage.system.events import note


def cases(request: Request, load: Callable[[Request], list[Case]]) -> list[Case]:
    """The cases of a pasted command. Its input may be of any kind, so `load` reads that."""
    if request.resolved:
        return []
    if request.command is None and request.flags and _is_compiler(request.flags[0]):
        # The user put the whole command after `--`.
        request = replace(request, command=shlex.join(request.flags), flags=())
    if request.command is None:
        return []
    return load(replace(request, resolved=_resolve(request.command, request)))


def _is_compiler(word: str) -> bool:
    return re.fullmatch("iree-(compile|opt)", base_name(word)) is not None


def _resolve(text: str, request: Request) -> Input:
    paste = read_pasted(text)
    folder = locate(paste.command.folder or ".", Path.cwd())
    if folder is None or not folder.is_dir():
        note(f"there is no folder {paste.command.folder}, so the command is run from this one")
        folder = Path.cwd()
    if request.compiler:
        toolchain = find_toolchain(request.compiler, request.limits)
    else:
        toolchain = toolchain_of(paste.command, folder, request.limits, trusted=paste.trusted)
    invocation = take_apart(paste.command, folder, toolchain, paste.origin, trusted=paste.trusted)
    file = find_source(request.source or input_of(invocation, paste.folder), want_command=False)
    return Input(file, toolchain, invocation)

"""From what the user gave as INPUT to one file."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from triage.errors import TriageError
from triage.formats.inputs import folders
from triage.formats.inputs.ir_file import read_start, spool
from triage.formats.inputs.paths import exists
from triage.system import archive
from triage.system.text import STDIN

_WITH_LINE = re.compile(r"(.+):(\d{1,12})")


@dataclass(frozen=True)
class FoundInput:
    """`folder` is where its side files lie, and `line` chooses a part of it.

    `command` is the file of a saved command. With no `path`, that command names the IR.
    """

    path: Path | None
    name: str
    folder: Path
    command: Path | None = None
    line: int | None = None


def find_source(given: str | Path, *, want_command: bool = True) -> FoundInput:
    name, line = str(given), None
    if name != STDIN and not exists(Path(name)):
        numbered = _WITH_LINE.fullmatch(name)
        if not numbered or not exists(Path(numbered[1])):
            raise TriageError(f"no such file: {name}", "give the path of an .mlir file")
        name, line = numbered[1], int(numbered[2])
    path = Path(name).absolute()
    if name == STDIN and sys.stdin is not None and sys.stdin.isatty():
        raise TriageError("standard input is a terminal", "pipe the IR in, or give a file")
    if name != STDIN and path.is_dir():
        return _in_folder(path, name)

    folder = path.parent
    if name == STDIN or not path.is_file():
        path = spool(name, "standard input" if name == STDIN else name)
        name, folder = "stdin.mlir", Path.cwd()
    if read_start(path).startswith(archive.MAGIC):
        if name.endswith(".vmfb"):
            raise TriageError(f"{name} is a compiled module", "give the MLIR that it came from")
        return _in_folder(archive.unpack(path, name), name)
    if folders.is_command_file(path):
        ir = folders.beside_command(path).ir
        return FoundInput(ir, str(Path(name).with_name((ir or path).name)), folder, path)
    command = folders.command_beside(path) if want_command else None
    return FoundInput(path, name, folder, command, line)


def _in_folder(folder: Path, name: str) -> FoundInput:
    contents = folders.read_folder(folder, name)
    chosen = contents.ir or contents.command
    assert chosen is not None
    inner_name = str(name / chosen.relative_to(folder))
    return FoundInput(contents.ir, inner_name, chosen.parent, contents.command)

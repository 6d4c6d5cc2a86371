"""Finds the one file that is meant by the user's INPUT: a file, a pipe, a folder or a zip."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.importers import IMPORTERS
from triage.errors import TriageError
from triage.frontends.ir_file import read_start, spool
from triage.frontends.paths import exists, is_ir_name
from triage.system import archive
from triage.system.folders import files_below, is_visible
from triage.system.links import lies_in, refuse_links
from triage.system.text import STDIN, read_text

_MAX_LISTED_FILES = 5
_WITH_LINE = re.compile(r"(.+):(\d{1,12})")
# `IREE_SAVE_TEMPS` numbers the files of later compiles; BOO names each command by a hash.
_SAVED_COMMAND = re.compile(r"core-command-line(?:_(\d+))?\.txt")
_BOO_COMMAND = re.compile(r"compile_command.*\.txt")
# A lone `-` that is not the value of `-o`.
_READS_STDIN = re.compile(r"(?<!-o) -(?!\S)")


@dataclass(frozen=True)
class FoundInput:
    """The file to load. `name` is what the user calls it, and its side files lie in `folder`.

    `line` chooses a dump or a fence in the file. `command` is the file of a saved command. If there
    is no `path`, that command names the IR.
    """

    path: Path | None
    name: str
    folder: Path
    command: Path | None = None
    line: int | None = None


def find_source(given: str | Path, *, want_command: bool = True) -> FoundInput:
    """Find the file for INPUT, which may end in `:LINE`. Pipes are saved and zips unpacked.

    With `want_command`, a command that a tool saved beside the file is looked for too.
    """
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
    if is_bundle(folder) and (path.is_symlink() or path.name == "repro.mlir"):
        _refuse_links(folder, str(Path(name).parent))
    if name == STDIN or not path.is_file():
        path = spool(name, "standard input" if name == STDIN else name)
        name, folder = "stdin.mlir", Path.cwd()
    if read_start(path).startswith(archive.MAGIC):
        if name.endswith(".vmfb"):
            raise TriageError(f"{name} is a compiled module", "give the MLIR that it came from")
        return _in_folder(archive.unpack(path, name), name)
    if _is_command_file(path):
        ir = _ir_beside(path)
        return FoundInput(ir, str(Path(name).with_name((ir or path).name)), folder, path)
    return FoundInput(path, name, folder, _command_beside(path) if want_command else None, line)


def is_bundle(folder: Path) -> bool:
    """Whether `triage reduce` wrote the folder, which means that anyone may have sent it."""
    has_repro = exists(folder / "repro.mlir") or exists(folder / "repro.sh") or _has_model(folder)
    return has_repro and exists(folder / "report.json")


def _has_model(bundle: Path) -> bool:
    """Whether it holds a reduced model, which is all that a crash of an importer leaves."""
    return any(exists(bundle / importer.repro_name) for importer in IMPORTERS.values())


def _refuse_links(bundle: Path, name: str) -> None:
    refuse_links(bundle.iterdir(), name, is_safe=lambda file: lies_in(bundle, file))


def _in_folder(folder: Path, name: str) -> FoundInput:
    chosen = _main_file(folder, name)
    if is_bundle(chosen.parent):
        _refuse_links(chosen.parent, name)
    ir, command = (_ir_beside(chosen), chosen) if _is_command_file(chosen) else (chosen, None)
    return FoundInput(ir, str(name / (ir or chosen).relative_to(folder)), chosen.parent, command)


def _main_file(folder: Path, name: str) -> Path:
    """Choose a folder's input: a bundle's IR, else a saved command, else the only IR."""
    files = _list_files(folder, name)
    repros = [path for path in files if path.name == "repro.mlir"]
    reports = {path.with_name("report.json") for path in repros}
    if reports.intersection(files):
        return _only_one([path.parent for path in repros], "bundles", folder, name) / "repro.mlir"
    if is_bundle(folder) and not _has_model(folder):
        hint = "give the one in its private folder, or use `triage replay`"
        raise TriageError(f"{name} is a bundle without its repro.mlir", hint)
    if commands := [path for path in files if _is_command_file(path)]:
        return _only_one(commands, "compile commands", folder, name)
    if irs := [path for path in files if is_ir_name(path.name)]:
        return _only_one(irs, "IR files", folder, name)
    if len(files) == 1:
        return files[0]
    raise TriageError(f"{name} holds no .mlir or .mlirbc file", "give the IR that fails to compile")


def _is_command_file(path: Path) -> bool:
    return bool(_SAVED_COMMAND.fullmatch(path.name) or _BOO_COMMAND.fullmatch(path.name))


def _ir_beside(command: Path) -> Path | None:
    """The IR that was saved with a command, whose own paths may be another machine's."""
    ir = _saved_inputs(command.parent).get(command)
    return ir if ir and ir.is_file() else None


def _saved_inputs(folder: Path) -> dict[Path, Path]:
    """For each saved command in a folder, where its IR would be.

    Python saves IR only for a command that reads it from standard input, and numbers those files
    by themselves. Beside any other command, such a file is left from an earlier compile.
    """
    inputs: dict[Path, Path] = {}
    numbered: list[tuple[int, Path]] = []
    for command in folder.glob("co*.txt"):
        if saved := _SAVED_COMMAND.fullmatch(command.name):
            numbered.append((int(saved[1] or 0), command))
        elif _BOO_COMMAND.fullmatch(command.name):
            inputs[command] = folder / f"{folder.absolute().name}.mlir"
    without_ir = 0
    for own, command in sorted(numbered):
        if _READS_STDIN.search(read_text(command)):
            number = own - without_ir
            inputs[command] = folder / (
                f"core-input_{number}.mlir" if number else "core-input.mlir"
            )
        else:
            without_ir += 1
    return inputs


def _command_beside(ir: Path) -> Path | None:
    """The saved command that belongs to an IR file, if there is just one."""
    if not ir.name.startswith("core-input") and ir.stem != ir.absolute().parent.name:
        return None
    fitting = [command for command, saved in _saved_inputs(ir.parent).items() if saved == ir]
    return _only_one(fitting, "compile commands", ir.parent, str(ir.parent)) if fitting else None


def _list_files(folder: Path, name: str) -> list[Path]:
    hint = "give the one file that fails to compile"
    files = files_below(folder, hint, name=name, enters=is_visible)
    return [path for path in files if is_visible(path) and path.is_file()]


def _only_one(paths: list[Path], what: str, folder: Path, name: str) -> Path:
    if len(paths) == 1:
        return paths[0]
    shown = ", ".join(str(path.relative_to(folder)) for path in paths[:_MAX_LISTED_FILES])
    if len(paths) > _MAX_LISTED_FILES:
        shown += ", …"
    unpack = "" if Path(name).is_dir() else "unpack it and "
    sweep = ", or compile them all with `triage matrix`" if what == "IR files" else ""
    raise TriageError(
        f"{name} holds {len(paths)} {what}: {shown}",
        f"{unpack}give one of them as INPUT{sweep}",
    )

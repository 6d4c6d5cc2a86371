"""Finds the IR, and the command that compiled it, in a folder or an unpacked zip."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from triage.errors import TriageError
from triage.formats.inputs.paths import is_ir_name
from triage.system import size_limits as limits

# `IREE_SAVE_TEMPS` numbers the files of later compiles; BOO names each command by a hash.
_SAVED_COMMAND = re.compile(r"core-command-line(.*)\.txt")
_BOO_COMMAND = re.compile(r"compile_command.*\.txt")


@dataclass(frozen=True)
class Contents:
    """With no `ir`, the command names its input."""

    ir: Path | None
    command: Path | None = None


def is_command_file(path: Path) -> bool:
    return bool(_SAVED_COMMAND.fullmatch(path.name) or _BOO_COMMAND.fullmatch(path.name))


def read_folder(folder: Path, name: str) -> Contents:
    files = _list_files(folder, name)
    for path in files:
        if path.name == "report.json" and path.with_name("repro.mlir") in files:
            bundles = [other.parent for other in files if other.name == "repro.mlir"]
            return Contents(_only(bundles, "bundles", folder, name) / "repro.mlir")
    if commands := [path for path in files if is_command_file(path)]:
        return beside_command(_only(commands, "compile commands", folder, name))
    if irs := [path for path in files if is_ir_name(path.name)]:
        return Contents(_only(irs, "IR files", folder, name))
    if len(files) == 1:
        return Contents(files[0])
    raise TriageError(f"{name} holds no .mlir or .mlirbc file", "give the IR that fails to compile")


def beside_command(command: Path) -> Contents:
    """The IR that belongs to a saved command, whose own paths may be another machine's."""
    if saved := _SAVED_COMMAND.fullmatch(command.name):
        ir = command.with_name(f"core-input{saved[1]}.mlir")
    else:
        ir = command.with_name(f"{command.absolute().parent.name}.mlir")
    return Contents(ir if ir.is_file() else None, command)


def command_beside(ir: Path) -> Path | None:
    """The saved command that belongs to an IR file, if there is just one."""
    if not ir.name.startswith("core-input") and ir.stem != ir.absolute().parent.name:
        return None
    commands = [path for path in ir.parent.glob("co*.txt") if is_command_file(path)]
    fitting = [path for path in commands if beside_command(path).ir == ir]
    if len(fitting) > 1:
        _only(fitting, "compile commands", ir.parent, str(ir.parent))
    return fitting[0] if fitting else None


def _list_files(folder: Path, name: str) -> list[Path]:
    files: list[Path] = []
    seen = 0
    for parent, folders, names in os.walk(folder):
        too_deep = len(Path(parent).relative_to(folder).parts) >= limits.FOLDER_DEPTH
        folders[:] = [] if too_deep else [child for child in folders if not child.startswith(".")]
        seen += len(folders) + len(names)
        if seen > limits.FOLDER_FILES:
            raise TriageError(
                f"{name} holds more than the limit of {limits.FOLDER_FILES:,} files",
                "give the one file that fails to compile",
            )
        files += [Path(parent, file) for file in names if not file.startswith(".")]
    return sorted(path for path in files if path.is_file())


def _only(paths: list[Path], what: str, folder: Path, name: str) -> Path:
    if len(paths) == 1:
        return paths[0]
    shown = ", ".join(str(path.relative_to(folder)) for path in paths[:5])
    unpack = "" if Path(name).is_dir() else "unpack it and "
    sweep = ", or compile them all with `triage matrix`" if what == "IR files" else ""
    raise TriageError(
        f"{name} holds {len(paths)} {what}: {shown}{', …' * (len(paths) > 5)}",
        f"{unpack}give one of them as INPUT{sweep}",
    )

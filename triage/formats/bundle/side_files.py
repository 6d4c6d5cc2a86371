"""Puts the files that flags name into a flat bundle, and points the flags at them."""

import base64
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.flags import confine_outputs, map_side_files
from triage.formats.bundle.folder import BundleFolder
from triage.formats.bundle.limits import GIST_FILE_BYTES, GIST_FILES
from triage.formats.bundle.privacy import private_name, scrub

# In a packed flag, this stands for the folder of the side files and a slash.
HERE = "\0"
_INPUT_TYPES = ("mlir", "mlirbc", "bc", "ll", "o", "a", "so", "hsaco", "co", "ptx", "cubin", "spv")
_RESERVED = re.compile(r"(repro|original|program|dispatch|other-\d|\w+-pass|unreduced|README)\W")


@dataclass(frozen=True)
class Packed:
    """`files` maps a name in the bundle to the user's file."""

    flags: tuple[str, ...]
    files: dict[str, Path]

    def flags_in(self, folder: str) -> tuple[str, ...]:
        """With `folder` empty or ending in a slash."""
        return tuple(flag.replace(HERE, folder) for flag in self.flags)

    @property
    def encoded(self) -> list[str]:
        """The binary files that are small enough to go into a gist as base64."""
        return [name for name, path in self.files.items() if _needs_encoding(path)]


def pack(case: Case) -> Packed:
    files: dict[str, Path] = {}

    def respell(path: Path) -> str:
        if path.is_dir():
            inside = [file for file in sorted(path.iterdir()) if _is_compiler_input(file)]
            if len(inside) > GIST_FILES // 2 or any(_RESERVED.match(f.name) for f in inside):
                return path.name
            files.update({file.name: file for file in inside})  # found by name, so not renamed
            return f"{HERE}."
        if _is_program(path):
            return path.name
        name = re.sub(r"[^\w.-]", "_", private_name(path.name)).lstrip(".-")
        while files.get(name, path) != path or _RESERVED.match(name) or name == "report.json":
            name = f"side-{name}"
        files[name] = path
        return HERE + name

    flags = map_side_files(confine_outputs(case.flags), case.folder.absolute(), respell)
    return Packed(tuple(map(scrub, flags)), files)


def store(packed: Packed, folder: BundleFolder) -> None:
    for name, path in packed.files.items():
        if name in packed.encoded:
            folder.write(f"{name}.base64", base64.encodebytes(path.read_bytes()).decode() or "\n")
        elif path.stat().st_size <= GIST_FILE_BYTES and is_text(path):
            folder.write(name, scrub(path.read_text("utf-8")))
        elif name not in folder.written:
            shutil.copyfile(path, folder.file_to_write(name))


def is_text(path: Path) -> bool:
    try:
        text = path.read_text("utf-8")
    except UnicodeDecodeError:
        return False
    return bool(text.strip()) and "\0" not in text


def _needs_encoding(path: Path) -> bool:
    return path.stat().st_size <= GIST_FILE_BYTES * 0.7 and not is_text(path)


def _is_compiler_input(file: Path) -> bool:
    """A search folder may hold anything else of the user's too."""
    return file.is_file() and file.suffix[1:] in _INPUT_TYPES


def _is_program(path: Path) -> bool:
    """A linker or the like, which the reader has their own copy of."""
    return os.access(path, os.X_OK) and (not path.suffix or path.suffix[1:] in ("lld", "exe"))

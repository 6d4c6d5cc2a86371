"""Gives the files that a compile reads their names in a flat bundle, and points flags at them."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from triage.bundle.files import GIST_FILE_BYTES, GIST_FILES, is_reserved
from triage.bundle.privacy import private_name, scrub
from triage.compiler.case import Case
from triage.compiler.flags import confine_outputs, map_side_files

# In a packed flag, this stands for the folder of the side files and a slash.
HERE = "\0"
_FIND_OBJECTS = f"--iree-hal-executable-object-search-path={HERE}."
_INPUT_TYPES = ("mlir", "mlirbc", "bc", "ll", "o", "a", "so", "hsaco", "co", "ptx", "cubin", "spv")
_LONGEST_NAME = 100
_POSTABLE = re.compile(
    r"(?!\w*(TOKEN|KEY|SECRET|PASSW|CRED|AUTH|PROXY))[A-Za-z_]\w*", re.IGNORECASE
)


@dataclass(frozen=True)
class Packed:
    """A command as a bundle has it, with no path of this machine and no secret.

    `files` maps a name in the bundle to the user's file. `objects` maps a path that the IR itself
    holds to its name in the bundle.
    """

    tool: str
    flags: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    objects: Mapping[str, str] = field(default_factory=dict)

    def flags_in(self, folder: str) -> tuple[str, ...]:
        """With `folder` empty or ending in a slash."""
        return tuple(flag.replace(HERE, folder) for flag in self.flags)

    @cached_property
    def encoded(self) -> list[str]:
        return [name for name, path in self.files.items() if needs_encoding(path)]

    def relocated(self, ir: str) -> str:
        for path, name in self.objects.items():
            ir = ir.replace(f'path = "{path}"', f'path = "{name}"')
        return ir


class SideFiles:
    """The side files of one bundle. A file keeps its name in every command, and no two share one.

    `is_taken` tells of names that the user's own files have in the bundle's folder.
    """

    def __init__(self, is_taken: Callable[[str], bool] = lambda name: False) -> None:
        self.files: dict[str, Path] = {}
        self._is_taken = is_taken
        self._lock = threading.Lock()

    def pack(self, case: Case) -> Packed:
        used: dict[str, Path] = {}
        folder = case.folder.absolute()
        with self._lock:
            flags = map_side_files(
                confine_outputs(case.flags), folder, lambda path: self._respell(path, used)
            )
            named = [path for path in case.objects if os.fsencode(path) in case.ir.start()]
            objects = {path: self._name(folder / path, used) for path in named}
        search = [_FIND_OBJECTS] if objects and _FIND_OBJECTS not in flags else []
        env = {name: scrub(value) for name, value in case.env if _POSTABLE.fullmatch(name)}
        return Packed(case.tool, (*map(scrub, flags), *search), env, used, objects)

    def _respell(self, path: Path, used: dict[str, Path]) -> str:
        if not path.is_dir():
            return path.name if _is_program(path) else HERE + self._name(path, used)
        # These are found by name, so they cannot be given others.
        inside = {file.name: file for file in sorted(path.iterdir()) if _is_compiler_input(file)}
        inside = {name: file for name, file in inside.items() if self._is_free(name, file)}
        if len(inside) > GIST_FILES // 2:
            return path.name
        for files in (used, self.files):
            files.update(inside)
        return f"{HERE}."

    def _name(self, path: Path, used: dict[str, Path]) -> str:
        """A plain one, which a shell and a zip take as it is."""
        name = re.sub(r"[^\w.-]", "_", private_name(path.name), flags=re.ASCII)
        name = name[-_LONGEST_NAME:].removesuffix(".base64").lstrip(".-") or "file"
        while not self._is_free(name, path):
            name = f"side-{name}"
        used[name] = self.files[name] = path
        return name

    def _is_free(self, name: str, path: Path) -> bool:
        holders = (file for known, file in self.files.items() if known.lower() == name.lower())
        is_shared = any(holder.resolve() != path.resolve() for holder in holders)
        return not (is_shared or is_reserved(name) or self._is_taken(name))


def is_text(path: Path) -> bool:
    try:
        text = path.read_text("utf-8")
    except UnicodeDecodeError:
        return False
    return bool(text.strip()) and "\0" not in text


def needs_encoding(path: Path) -> bool:
    """A binary file that is small enough to go into a gist as base64."""
    return path.stat().st_size <= GIST_FILE_BYTES * 0.7 and not is_text(path)


def _is_compiler_input(file: Path) -> bool:
    """A search folder may hold anything else of the user's too."""
    return file.is_file() and file.suffix[1:] in _INPUT_TYPES


def _is_program(path: Path) -> bool:
    """A linker or the like, which the reader has their own copy of."""
    return os.access(path, os.X_OK) and (not path.suffix or path.suffix[1:] in ("lld", "exe"))

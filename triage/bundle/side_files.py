"""Puts side files into a bundle, and points the flags at them.

A side file is one that a compile reads besides its input, such as a tuning spec or an object file.
A bundle is flat, so each needs a name of its own there.
"""

import os
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from triage.bundle.files import GIST_FILE_BYTES, GIST_FILES, is_reserved
from triage.bundle.privacy import private_name, scrub
from triage.compiler.case import Case
from triage.compiler.flags import Flags, confine_outputs, map_side_files
from triage.compiler.lit.script import LitTest

# In a packed flag, this stands for the folder of the side files and a slash.
HERE = "\0"
_FIND_OBJECTS = f"--iree-hal-executable-object-search-path={HERE}."
_INPUT_TYPES = ("mlir", "mlirbc", "bc", "ll", "o", "a", "so", "hsaco", "co", "ptx", "cubin", "spv")
_MAX_NAME_CHARACTERS = 100
# The name of an environment variable that does not look as if it holds a secret.
_POSTABLE_VARIABLE = re.compile(
    r"(?!\w*(TOKEN|KEY|SECRET|PASSW|CRED|AUTH|PROXY))[A-Za-z_]\w*", re.IGNORECASE
)


@dataclass(frozen=True)
class Packed:
    """A command as a bundle has it, with no path of this machine and no secret.

    `files` maps a name in the bundle to the user's file. `objects` maps a path that the IR itself
    holds to its name in the bundle. `test` has all the `RUN` lines, if there is more to them than
    this command.
    """

    tool: str
    flags: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    objects: Mapping[str, str] = field(default_factory=dict)
    test: LitTest | None = None

    def flags_in(self, folder: str) -> tuple[str, ...]:
        """The flags for side files that are in `folder`, which is empty or ends in a slash."""
        return tuple(flag.replace(HERE, folder) for flag in self.flags)

    @cached_property
    def encoded(self) -> list[str]:
        """The names of the side files that the bundle holds in base64."""
        return [name for name, path in self.files.items() if needs_encoding(path)]

    def relocated(self, ir: str) -> str:
        """The IR, with the paths of its object files changed to their names in the bundle."""
        for path, name in self.objects.items():
            ir = ir.replace(f'path = "{path}"', f'path = "{name}"')
        return ir


class SideFiles:
    """The side files of one bundle. A file keeps its name in every command, and no two share one.

    `is_taken` says whether one of the user's own files in the bundle's folder has a name.
    """

    def __init__(self, is_taken: Callable[[str], bool] = lambda name: False) -> None:
        self.files: dict[str, Path] = {}
        self._is_taken = is_taken
        self._lock = threading.Lock()

    def pack(self, case: Case) -> Packed:
        """The case's command for the bundle. The files that it reads are added to `files`."""
        used: dict[str, Path] = {}
        folder = case.folder.absolute()
        with self._lock:
            flags = map_side_files(
                confine_outputs(case.flags), folder, lambda path: self._path_in_bundle(path, used)
            )
            test = case.test and case.test.under(case.flags).with_paths(
                folder, lambda path: self._path_in_bundle(path, used)
            )
            named = [path for path in case.objects if os.fsencode(path) in case.ir.start()]
            objects = {path: self._name(folder / path, used) for path in named}
        search = [_FIND_OBJECTS] if objects and _FIND_OBJECTS not in flags else []
        packed = Flags((*map(scrub, flags), *search))
        if test:
            test = test.with_main_flags(packed).with_commands(
                lambda each: replace(each, env=tuple(_postable(each.env).items()))
            )
        return Packed(case.tool, packed, _postable(case.env), used, objects, test)

    def _path_in_bundle(self, path: Path, used: dict[str, Path]) -> str:
        """What a flag says in place of `path`. The files behind it are added to `used`."""
        if path == Path(os.devnull):
            return os.devnull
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
        """Give the file a free name that is safe in a shell and in a zip."""
        name = re.sub(r"[^\w.-]", "_", private_name(path.name), flags=re.ASCII)
        name = name[-_MAX_NAME_CHARACTERS:].removesuffix(".base64").lstrip(".-") or "file"
        while not self._is_free(name, path):
            name = f"side-{name}"
        used[name] = self.files[name] = path
        return name

    def _is_free(self, name: str, path: Path) -> bool:
        holders = (file for known, file in self.files.items() if known.lower() == name.lower())
        is_shared = any(holder.resolve() != path.resolve() for holder in holders)
        return not (is_shared or is_reserved(name) or self._is_taken(name))


def _postable(env: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: scrub(value) for name, value in env if _POSTABLE_VARIABLE.fullmatch(name)}


def is_text(path: Path) -> bool:
    """Whether a gist takes the file: it is UTF-8 text, and not blank."""
    try:
        text = path.read_text("utf-8")
    except UnicodeDecodeError:
        return False
    return bool(text.strip()) and "\0" not in text


def needs_encoding(path: Path) -> bool:
    """Whether the file is binary, and small enough for a gist as base64, which adds a third."""
    return path.stat().st_size <= GIST_FILE_BYTES * 0.7 and not is_text(path)


def _is_compiler_input(file: Path) -> bool:
    """Whether a file in a search folder is for the compiler. Others there are the user's."""
    return file.is_file() and file.suffix[1:] in _INPUT_TYPES


def _is_program(path: Path) -> bool:
    """Whether the file is a linker or the like, of which the reader has their own copy."""
    return os.access(path, os.X_OK) and (not path.suffix or path.suffix[1:] in ("lld", "exe"))

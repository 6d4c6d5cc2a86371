"""Finds LLVM's own programs, such as `llc`."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.toolchain import Toolchain, query
from triage.errors import TriageError
from triage.system.process import Limits, is_program

# Where IREE's build tree has them, beside the `tools` folder that holds the compiler.
_IN_BUILD_TREE = "llvm-project/bin"
_VERSION_LIMITS = Limits(seconds=30)


@dataclass(frozen=True)
class LLVMTool:
    """One of LLVM's programs. `name` has no version in it, whatever the file is called."""

    name: str
    path: Path

    @property
    def version(self) -> str:
        """For example `22.1.2`, or an empty string if it does not say."""
        try:
            return _version_in(query(self.path, "--version", _VERSION_LIMITS))
        except TriageError:
            return ""

    def is_older_than(self, toolchain: Toolchain) -> bool:
        """Whether the compiler has a later major version of LLVM."""
        return _major(self.version) < _major(_version_in(toolchain.version_text))

    def __str__(self) -> str:
        return f"`{self.name}` {self.version}".strip()


def find_llvm_tool(name: str, toolchain: Toolchain, folder: Path | None = None) -> LLVMTool | None:
    """The tool in the user's `folder`, else in the compiler's own build, else the newest on `PATH`.

    The build's own is preferred because it has the very LLVM that failed.
    """
    if folder is not None:
        return _newest(name, [str(folder.absolute())])
    for compiler in (toolchain.compile, toolchain.compile.resolve()):
        if is_program(own := compiler.parent.parent / _IN_BUILD_TREE / name):
            return LLVMTool(name, own)
    return _newest(name, os.get_exec_path())


def _newest(name: str, folders: list[str]) -> LLVMTool | None:
    """Debian has several versions side by side, under names such as `llc-19`."""
    numbered = {
        int(path.name.rpartition("-")[2]): path
        for folder in reversed(folders)
        for path in Path(folder).glob(f"{name}-[0-9]*")
        if path.name.rpartition("-")[2].isdigit() and is_program(path)
    }
    plain = shutil.which(name, path=os.pathsep.join(folders))
    paths = [plain, numbered[max(numbered)] if numbered else None]
    tools = [LLVMTool(name, Path(path).absolute()) for path in paths if path]
    return max(tools, key=lambda tool: _major(tool.version), default=None)


def _version_in(printed: str) -> str:
    found = re.search(r"LLVM version (\d[\w.]*)", printed)
    return found[1] if found else ""


def _major(version: str) -> int:
    found = re.match(r"\d+", version)
    return int(found[0]) if found else 0

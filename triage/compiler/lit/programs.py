"""Finds the programs that a `RUN` line may start: IREE's tools, and LLVM's FileCheck."""

import os
import re
import shutil
from pathlib import Path

from triage.compiler.lit.script import FILECHECK
from triage.compiler.toolchain import Toolchain
from triage.system.process import is_program

# These run generated code.
RUNTIME_TOOLS = (
    "iree-run-module",
    "iree-check-module",
    "iree-run-mlir",
    "iree-benchmark-module",
    "iree-benchmark-executable",
    "iree-encode-parameters",
)
IREE_TOOLS = (
    *RUNTIME_TOOLS,
    "iree-compile",
    "iree-opt",
    "iree-link",
    "iree-dump-module",
    "iree-dump-parameters",
    "iree-convert-parameters",
    "iree-create-parameters",
)
KNOWN_PROGRAMS = (*IREE_TOOLS, FILECHECK)
FILECHECK_VARIABLE = "FILECHECK"
# Where Debian and Homebrew put it, which is not on PATH.
PACKAGED_FILECHECKS = (
    "/usr/lib/llvm-*/bin/FileCheck",
    "/opt/homebrew/opt/llvm*/bin/FileCheck",
    "/usr/local/opt/llvm*/bin/FileCheck",
)
# The options with which IREE's build runs every test.
FILECHECK_ENV = {"FILECHECK_OPTS": "--enable-var-scope"}


def find_program(name: str, toolchain: Toolchain) -> Path | None:
    """The program that a `RUN` line means. A tool of IREE is never taken from another build."""
    if name == FILECHECK:
        return find_filecheck(toolchain)
    if name not in IREE_TOOLS:
        return None
    own = {"iree-compile": toolchain.compile, "iree-opt": toolchain.opt}
    return own[name] if name in own else toolchain.tool(name)


def find_filecheck(toolchain: Toolchain) -> Path | None:
    """The one that `FILECHECK` names, or else the build's, that on `PATH`, or a packaged one."""
    if named := os.environ.get(FILECHECK_VARIABLE):
        found = shutil.which(named)
        return Path(found).absolute() if found else None
    folder = toolchain.compile.resolve().parent
    places = [folder.parent / "llvm-project/bin" / FILECHECK, folder / FILECHECK]
    places += [Path(found).absolute() for found in [shutil.which(FILECHECK)] if found]
    packaged = [path for pattern in PACKAGED_FILECHECKS for path in Path("/").glob(pattern[1:])]
    places += sorted(packaged, key=_version_of, reverse=True)
    return next(filter(is_program, places), None)


def _version_of(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]

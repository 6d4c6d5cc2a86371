"""The files and variables that an installed program depends on, behind a wrapper too."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.system.process import Limits, is_program
from triage.system.scratch import scratch_dir
from triage.system.spawning import run_process

# What IREE, LLVM and the loader read. Of PATH, only the programs that it leads to count.
_VARIABLES = re.compile(r"(IREE|LLVM|MLIR|LD|DYLD|ROCM|HIP|CUDA|[A-Z]+SAN)_\w+|ANDROID_NDK|SDKROOT")
# What IREE starts or reads, from beside itself or from PATH.
_HELPERS = ("iree-lld", "lld", "ld.lld", "ld", "wasm-ld", "ptxas", "xcrun", "iree_platform_libs")
# The loaders of Linux and macOS name every program and library, those behind a wrapper too.
_TRACE_LOADING = {"LD_DEBUG": "libs", "DYLD_PRINT_LIBRARIES": "1"}
_LOADED = re.compile(r"(?:calling init:|initialize program:|dyld\[\d+\]: <[\w-]+>) (.+)")
_PATH_IN_SCRIPT = re.compile(r"/[^\s'\";|&()<>\0]+")
_SCRIPT_BYTES = 1 << 16


@dataclass(frozen=True)
class Installation:
    """The files and variables that a program uses. `scripts` are the wrappers among the files."""

    files: tuple[Path, ...]
    scripts: tuple[Path, ...]
    variables: dict[str, str]


def installation_of(own: Sequence[Path], limits: Limits, env: Mapping[str, str]) -> Installation:
    """Find what a program depends on, by reading its wrappers and tracing what it loads.

    `own` is the program, and then the other files known to belong to it. `env` adds variables.
    """
    variables = {**os.environ, **env}
    scripts = _scripts_behind(own[0])
    text = " ".join(scripts.values())
    in_scripts = map(Path, _PATH_IN_SCRIPT.findall(text))
    started = [*own, *scripts, *_loaded(own[0], limits, env), *filter(is_program, in_scripts)]
    programs = [path.resolve() for path in started]
    folders = dict.fromkeys(path.parent for path in programs)
    helpers = [folder / name for folder in folders for name in _HELPERS]
    helpers += map(Path, filter(None, map(shutil.which, _HELPERS)))

    words = set(re.findall(r"\w+", text))
    names = sorted(name for name in variables if name in words or _VARIABLES.fullmatch(name))
    named = filter(is_program, (Path(variables[name]) for name in names))
    files = dict.fromkeys([*programs, *started, *named, *helpers])
    used = {name: variables[name] for name in names}
    return Installation(tuple(filter(os.path.exists, files)), tuple(scripts), used)


def _loaded(program: Path, limits: Limits, env: Mapping[str, str]) -> list[Path]:
    """The programs and libraries that the dynamic loader reports for `--version`."""
    with scratch_dir() as folder:
        argv = [str(program), "--version"]
        trace = run_process(argv, folder, limits, {**env, **_TRACE_LOADING}).output
    return [Path(shutil.which(name) or name) for name in sorted(set(_LOADED.findall(trace)))]


def _scripts_behind(program: Path) -> dict[Path, str]:
    """The text of a wrapper, and of each script that it names in full. No loader sees those."""
    scripts: dict[Path, str] = {}
    waiting = [program]
    while waiting:
        path = waiting.pop()
        if path in scripts or not os.access(path, os.R_OK) or not path.is_file():
            continue
        with path.open("rb") as file:
            text = os.fsdecode(file.read(_SCRIPT_BYTES))
        if text.startswith("#!"):
            scripts[path] = text
            waiting += map(Path, _PATH_IN_SCRIPT.findall(text))
    return scripts

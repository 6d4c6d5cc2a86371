"""What decides a compile besides its case: programs, libraries, variables and the machine."""

import os
import platform
import re
import resource
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.toolchain import Toolchain
from triage.system.process import run_process
from triage.system.scratch import scratch_dir

# What IREE, LLVM and the loader read. Of PATH, only the programs that it leads to count.
_VARIABLES = re.compile(r"(IREE|LLVM|MLIR|LD|DYLD|ROCM|HIP|CUDA|[A-Z]+SAN)_\w+|ANDROID_NDK|SDKROOT")
# What IREE starts or reads, from beside itself or from PATH.
_HELPERS = ("iree-lld", "lld", "ld.lld", "ld", "wasm-ld", "ptxas", "xcrun", "iree_platform_libs")
_LIMITS = ("RLIMIT_AS", "RLIMIT_DATA", "RLIMIT_STACK", "RLIMIT_FSIZE", "RLIMIT_CPU")
# The loaders of Linux and macOS name every program and library, those behind a wrapper too.
_TRACE_LOADING = {"LD_DEBUG": "libs", "DYLD_PRINT_LIBRARIES": "1"}
_LOADED = re.compile(r"(?:calling init:|initialize program:|dyld\[\d+\]: <[\w-]+>) (.+)")
_SCRIPT_BYTES = 1 << 16


@dataclass(frozen=True)
class Surroundings:
    """`files` count by their content, and `settings` as they are."""

    files: tuple[Path, ...]
    settings: tuple[object, ...]


def surroundings_of(toolchain: Toolchain, env: Mapping[str, str]) -> Surroundings:
    """`env` holds the variables that the user's command sets."""
    variables = {**os.environ, **env}
    own = [toolchain.compile, *filter(None, [toolchain.opt, toolchain.library])]
    scripts = _scripts_behind(toolchain.compile)
    programs = [path.resolve() for path in (*own, *scripts, *_loaded(toolchain, env))]
    folders = [*dict.fromkeys(str(path.parent) for path in programs)]
    helpers = [Path(folder, name) for folder in folders for name in _HELPERS]
    helpers += map(Path, filter(None, (shutil.which(name) for name in _HELPERS)))

    in_scripts = re.findall(r"\w+", " ".join(scripts.values()))
    names = {*filter(_VARIABLES.fullmatch, variables), *variables.keys() & set(in_scripts)}
    named = [Path(variables[name]) for name in sorted(names) if os.access(variables[name], os.X_OK)]
    settings = (
        toolchain.version_text,
        platform.machine(),
        {name: variables[name] for name in sorted(names)},
        [resource.getrlimit(getattr(resource, name))[0] for name in _LIMITS],
    )
    files = [*programs, *filter(Path.is_file, named), *helpers]
    return Surroundings(tuple(filter(os.path.exists, dict.fromkeys(files))), settings)


def host_processor() -> list[str]:
    """What a target of `host` stands for here."""
    with suppress(OSError):
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
        return re.findall(r"(?im)^(?:model|flags|features|cpu (?:family|part)|isa)\b.*", first)
    return [platform.node()]


def _loaded(toolchain: Toolchain, env: Mapping[str, str]) -> list[Path]:
    with scratch_dir() as folder:
        argv = [str(toolchain.compile), "--version"]
        trace = run_process(argv, folder, toolchain.limits, {**env, **_TRACE_LOADING}).output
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
            waiting += map(Path, re.findall(r"/[^\s'\";|&()<>\0]+", text))
    return scripts

"""Finds the `iree-compile` to run, and the `iree-opt` of the same build."""

import functools
import hashlib
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.compiler.launch.trusted import run_trusted
from triage.compiler.wheel_launchers import binaries_beside, is_launcher, start_of
from triage.errors import TriageError
from triage.system.process import Limits, is_program
from triage.system.scratch import scratch_dir

_IN_WHEEL = "iree/compiler/_mlir_libs/iree-compile"
# Where a build tree, an install tree, a virtual environment or a wheel keeps the compiler. After
# `pip install --target`, the launcher in `bin` starts the Python's own release, so it comes last.
_IN_FOLDER = (_IN_WHEEL, "iree-compile", "tools/iree-compile", "bin/iree-compile")
# Marks pip's launcher, and the shims of pyenv and asdf that lead to it.
_LAUNCHER = re.compile(rb"iree\.compiler\.tools|PYENV_ROOT|asdf exec")
# A shorter limit is meant for the compile, and could cut off a sound start from a cold disk.
_MIN_HELPER_SECONDS = 3.0
_QUERY_SECONDS = 60.0
_QUERY_OUTPUT_BYTES = 8 << 20
# A build is told by 4 MiB of samples, since its library is too large to hash on every run.
_FINGERPRINT_SAMPLES, _SAMPLE_BYTES = 256, 1 << 14


@dataclass(frozen=True)
class Toolchain:
    """One build of the compiler. `opt` is `None` where the build has no `iree-opt`.

    `limits` hold for the runs that only serve a compile: verifying, printing, asking for help.
    """

    compile: Path
    opt: Path | None
    limits: Limits = field(default_factory=Limits, compare=False)

    @property
    def version_text(self) -> str:
        return query(self.compile, "--version", self.limits).strip()

    @property
    def version(self) -> str:
        """For example `3.14.0rc20261115 @ 5332c682…`, or `unknown` for most local builds."""
        found = re.search(r"IREE compiler version (.+)", self.version_text)
        return found[1].strip().strip("()") if found else "unknown"

    @property
    def library(self) -> Path | None:
        """The shared library that holds nearly all of the compiler's code."""
        real = self.compile.resolve().parent  # the loader looks from here, not from a link
        folders = (real, real.parent / "lib", real.parent / "lib64")
        found = (path for folder in folders for path in sorted(folder.glob("libIREECompiler.*")))
        return next(found, None)

    @property
    def build_id(self) -> str:
        """An id that changes when the compiler is rebuilt, and is the same for copies of it."""
        files = [self.compile, *filter(None, [self.library])]
        return _fingerprint(tuple((path, path.stat().st_mtime_ns) for path in files))

    def tool(self, name: str) -> Path | None:
        """Another program of this build, such as `iree-run-module`, if it has that."""
        folder = self.compile.resolve().parent
        in_runtime_wheel = folder.parent.parent / "_runtime_libs" / name
        places = (in_runtime_wheel, folder / name, self.compile.with_name(name))
        return next((path.absolute() for path in places if is_program(path)), None)

    def help_text(self) -> str:
        """All of `iree-compile --help-hidden`."""
        return query(self.compile, "--help-hidden", self.limits)

    def opt_flag_names(self) -> set[str]:
        """The names of the flags that `iree-opt` takes."""
        listed = query(self.opt, "--help-list-hidden", self.limits) if self.opt else ""
        return set(re.findall(r"^  --([\w-]+)", listed, re.MULTILINE))

    def pass_names(self) -> list[str]:
        """The command-line names of the passes that `iree-opt` knows."""
        listed = query(self.opt, "--help", self.limits) if self.opt else ""
        # The longest name touches the dash that starts its description.
        return re.findall(r"^ {6}--([\w-]*\w)-? ", listed, re.MULTILINE)


def find_toolchain(
    given: str | Path | None = None,
    limits: Limits | None = None,
    env: Mapping[str, str] | None = None,
) -> Toolchain:
    """The build at `given` (a program or a folder), else on `PATH`, else the installed wheel.

    `env` holds the variables that the user's command sets.
    """
    limits, env = limits or Limits(), env or {}
    limits = replace(limits, seconds=max(limits.seconds, _MIN_HELPER_SECONDS))
    # No shell expands the tilde in `--compiler=~/build`.
    named = given and Path(os.path.expanduser(given))  # noqa: PTH111 - never raises
    program = _named_program(named) if named else _default_program(env)
    native = (_native_compiler(program.resolve(), limits, env) or program).absolute()
    beside = (path.with_name("iree-opt") for path in (native, native.resolve()))
    return Toolchain(native, next((path for path in beside if is_program(path)), None), limits)


def _named_program(given: Path) -> Path:
    if given.is_dir():
        options = [given / inside for inside in _IN_FOLDER]
    else:
        options = [given, Path(shutil.which(given) or given)]
    for option in options:
        if is_program(option):
            return option
    raise TriageError(
        f"no iree-compile that can be run at {given}",
        "give the path of an iree-compile, or of the folder of an IREE build",
    )


def _default_program(env: Mapping[str, str]) -> Path:
    if found := _in_variable("PATH", env) or _in_variable("IREE_TOOL_PATH", env) or _installed():
        return found
    raise TriageError(
        "no iree-compile on PATH or in this Python environment",
        "run `pip install iree-base-compiler`, or pass --compiler PATH",
    )


def _in_variable(name: str, env: Mapping[str, str]) -> Path | None:
    """Find `iree-compile` in the search path that this variable holds."""
    found = shutil.which("iree-compile", path=env.get(name, os.environ.get(name, "")))
    return Path(found) if found else None


def _installed() -> Path | None:
    """The binary in the wheel that this Python imports."""
    package = importlib.util.find_spec("iree")
    for folder in (package and package.submodule_search_locations) or []:
        if is_program(installed := Path(folder).parent / _IN_WHEEL):
            return installed
    return None


def _native_compiler(program: Path, limits: Limits, env: Mapping[str, str]) -> Path | None:
    """Find the binary that pip's launcher starts, or `None` if `program` is no launcher.

    Any other script is the user's own wrapper, and is run as it is. The cheap ways to tell come
    first, and starting the launcher comes last.
    """
    if not is_launcher(program, _LAUNCHER):
        return None
    if chosen := _in_variable("IREE_TOOL_PATH", env):
        return chosen
    python = Path(os.fsdecode(start_of(program)[2:].partition(b"\n")[0]))
    ours = Path(sys.executable)
    runs_our_python = python.parent == ours.parent and python.resolve() == ours.resolve()
    if runs_our_python and "PYTHONPATH" not in env and (installed := _installed()):
        return installed
    wheels = binaries_beside(program, _IN_WHEEL)
    if len(wheels) == 1 and "PYTHONPATH" not in {**os.environ, **env}:
        return wheels[0]
    # The binary names itself when it rejects a flag.
    # A version manager's shim picks its Python by the working directory.
    with scratch_dir() as folder:
        argv = [str(program), "--where-is-the-binary"]
        rejection = run_trusted(argv, Path.cwd(), limits, {**env, "TMPDIR": str(folder)})
    named = re.search(r"Try: '(.+) --help'", rejection.output)
    return Path(named[1]).resolve() if named and is_program(Path(named[1])) else None


@functools.cache
def query(program: Path, flag: str, limits: Limits) -> str:
    """What a program prints for a flag such as `--version`, with no input."""
    limits = Limits(min(limits.seconds, _QUERY_SECONDS), output=_QUERY_OUTPUT_BYTES)
    with scratch_dir() as folder:
        outcome = run_trusted([str(program), flag], folder, limits)
    return "" if outcome.exceeded else outcome.output


@functools.cache
def _fingerprint(files: tuple[tuple[Path, int], ...]) -> str:
    """Hash each file's size and evenly spaced samples. The first holds the linker's build id."""
    digest = hashlib.sha256()
    for path, _modified in files:
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as file:
            for offset in range(0, size, max(size // _FINGERPRINT_SAMPLES, _SAMPLE_BYTES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]

"""Works out what a program may read while it works on a stranger's bundle or RUN line."""

import functools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from triage.compiler.launch.installation import installation_of
from triage.compiler.launch.needs import Needs
from triage.errors import TriageError
from triage.system.confinement import SWITCH, Confinement, why_unconfined
from triage.system.events import note
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir
from triage.system.spawning import run_process

# What lies side by side in a build tree, a prefix or a virtual environment.
_INSTALLATION_PARTS = ("bin", "tools", "lib", "lib64", "libexec", "llvm-project/bin", "pyvenv.cfg")
_SDK_VARIABLES = ("ANDROID_NDK", "SDKROOT", "ROCM_PATH", "HIP_PATH", "CUDA_PATH", "CUDA_HOME")
_QUERY_LIMITS = Limits(seconds=10)


def confinement_for(needs: Needs) -> Confinement | None:
    """Build the confinement that gives a process its needs and no more.

    Returns `None`, and warns once, if the process cannot be confined here.
    """
    if reason := why_unconfined():
        _warn(reason)
        return None
    paths = [path for named in needs.reads for path in _readable_part_of(named)]
    for program in needs.programs:
        installed = _installation_paths(program)
        if installed is None:
            _warn(f"the wrapper {program} does not work in confinement")
            return None
        paths += installed
    return Confinement(tuple(dict.fromkeys(paths)), needs.gpu)


def refuse_if_denied(outcome: Outcome, name: str) -> None:
    """Raise if the confinement caused the failure, so that it is not taken for a bug."""
    if outcome.succeeded:
        return
    for line in outcome.output.splitlines():
        if "Permission denied" in line:
            raise TriageError(
                f"{name} is confined to its own files, and tried to use something else: "
                f"{line.strip()}",
                f"if you trust it, set {SWITCH}=1",
            )


@functools.cache
def _warn(reason: str) -> None:
    note(f"this input runs unconfined, with your own rights: {reason}", "warning")


@functools.cache
def _installation_paths(program: Path) -> tuple[Path, ...] | None:
    """The paths that a program needs to start.

    Returns `None` for a wrapper that does not work with only those, as one that starts a container
    does not.
    """
    installation = installation_of([program], _QUERY_LIMITS, {})
    paths = [
        *installation.files,
        *(Path(os.environ[sdk]) for sdk in _SDK_VARIABLES if os.environ.get(sdk)),
    ]
    for folder in dict.fromkeys(file.parent for file in installation.files):
        paths += _installed_in(folder)
    installed = tuple(dict.fromkeys(filter(os.path.exists, paths)))
    if not installation.scripts:
        return installed
    with scratch_dir() as folder:
        argv = [str(program), "--version"]
        free = run_process(argv, folder, _QUERY_LIMITS)
        confined = run_process(argv, folder, _QUERY_LIMITS, confinement=Confinement(installed))
    is_denied = "Permission denied" in confined.output
    return None if is_denied or confined.status != free.status else installed


def _installed_in(folder: Path) -> Iterator[Path]:
    """The paths that come with a program in this folder.

    A program that lies among the user's own files brings only the other programs there.
    """
    if folder.name in _INSTALLATION_PARTS:
        yield from (folder.parent / part for part in _INSTALLATION_PARTS)
    elif _is_shared(folder) or Path.cwd().is_relative_to(folder.resolve()):
        yield from (file for file in _files_in(folder) if os.access(file, os.X_OK))
    else:
        yield folder


def _readable_part_of(path: Path) -> list[Path]:
    """The path, or only the files directly in it if it holds the home or temporary folder."""
    return _files_in(path) if _is_shared(path) else [path]


def _is_shared(folder: Path) -> bool:
    """Whether the folder is, or holds, the user's home or the temporary folder."""
    shared = (os.path.expanduser("~"), tempfile.gettempdir())  # noqa: PTH111 - never raises
    return any(Path(path).resolve().is_relative_to(folder.resolve()) for path in shared)


def _files_in(folder: Path) -> list[Path]:
    return [file for file in folder.glob("[!.]*") if os.path.isfile(file)]  # noqa: PTH113

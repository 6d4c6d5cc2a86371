"""Lists and installs releases through pip or uv, so that the user's index settings apply."""

import importlib.metadata
import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platformdirs.unix import Unix

from triage.compiler.launch.trusted import run_trusted
from triage.compiler.releases.uv_settings import index_settings
from triage.compiler.releases.versions import Version
from triage.errors import TriageError
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_LIST_LIMITS = Limits(seconds=300)
_INSTALL_LIMITS = Limits(seconds=3600)
_INDEX_SETTINGS = (
    "INDEX",
    "INDEX_URL",
    "DEFAULT_INDEX",
    "EXTRA_INDEX_URL",
    "FIND_LINKS",
    "NO_INDEX",
)
_ONLY_THE_WHEEL = ("--no-deps", "--only-binary", ":all:")
# Only the user's index settings apply. Those for their own dependencies could bring another
# release, or write to their files. pip's variables outrank its files.
_PIP_OVERRIDES = {
    **{"PIP_CONSTRAINT": os.devnull, "PIP_REQUIREMENT": os.devnull, "PIP_REPORT": os.devnull},
    **{"PIP_DRY_RUN": "0", "PIP_REQUIRE_HASHES": "0", "PIP_REQUIRE_VIRTUALENV": "0"},
    **{"PIP_ROOT": "/", "PIP_QUIET": "0", "PIP_NO_INPUT": "1"},
}
_UV_LEFT_OUT = (
    *("UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE", "UV_REQUIRE_HASHES", "UV_LINK_MODE"),
    *("UV_PROJECT", "UV_WORKING_DIR", "UV_WORKING_DIRECTORY"),
)
_UNPIN_HINT = "remove that override from uv's own uv.toml, or set TRIAGE_INSTALLER=pip"


class InstallError(TriageError):
    """The index did not answer, or has no such wheel."""


@dataclass(frozen=True)
class Pip:
    command: tuple[str, ...]

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        options = ["--pre"] if nightlies else []
        outcome = _run([*self.command, "index", "versions", package, *options])
        listed = re.search(r"^Available versions: (.*)", outcome.output, re.MULTILINE)
        if not listed:
            raise _error(f"pip cannot list the releases of {package}", outcome)
        return [v for text in listed[1].split(",") if (v := Version.parse(text.strip()))]

    def install(self, package: str, version: Version, folder: Path) -> None:
        _install([*self.command, "install", "--no-user", "--no-compile"], package, version, folder)


@dataclass(frozen=True)
class Uv:
    program: str

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        """uv has no listing, so it is asked again and again for a release that it has not named."""
        found: list[Version] = []
        command = ["compile", "-", "--no-header"]
        command += [*_ONLY_THE_WHEEL, "--prerelease", "allow" if nightlies else "disallow"]
        while True:
            excluded = ",".join(f"!={version}" for version in found)
            with self._pip(*command) as argv, scratch_dir() as folder:
                outcome = _run([*argv, "-o", str(folder / "pins.txt")], stdin=package + excluded)
            pinned = re.search(rf"^{package}==(\S+)", outcome.output, re.MULTILINE)
            version = Version.parse(pinned[1]) if pinned and outcome.succeeded else None
            if version and version not in found:
                found.append(version)
            elif pinned and outcome.succeeded and version:
                raise InstallError(f"uv's settings hold {package} at {version}", _UNPIN_HINT)
            elif found and (pinned or "No solution found" in outcome.output):
                return found
            else:
                raise _error(f"uv cannot list the releases of {package}", outcome)

    def install(self, package: str, version: Version, folder: Path) -> None:
        with self._pip("install") as argv:
            _install(argv, package, version, folder)

    @contextmanager
    def _pip(self, *words: str) -> Iterator[list[str]]:
        """A `uv pip` command, for a project that has the index of the user's and nothing else."""
        with scratch_dir() as project:
            (project / "uv.toml").write_text(index_settings(Path.cwd()), "utf-8")
            yield [self.program, "--project", str(project), "pip", *words, "-p", sys.executable]


def find_installer() -> Pip | Uv:
    """Choose pip or uv: the one whose index the user has set, or else pip.

    Neither reads the other's settings.
    """
    uv_program, pip_program = shutil.which("uv"), shutil.which("pip3") or shutil.which("pip")
    uv = Uv(uv_program) if uv_program else None
    pip = Pip((pip_program,)) if pip_program else None
    if importlib.util.find_spec("pip"):
        pip = Pip((sys.executable, "-m", "pip"))
    chosen = os.environ.get("TRIAGE_INSTALLER")
    if chosen:
        installer = {"pip": pip, "uv": uv}.get(chosen)
    else:
        prefers_uv = _has_settings("UV") or (_has_uv_file() and not _has_settings("PIP"))
        installer = (uv or pip) if prefers_uv else (pip or uv)
    if installer is None:
        raise InstallError(
            f"releases are installed with pip or uv, and there is no {chosen or 'pip or uv'} here",
            "install one, and set TRIAGE_INSTALLER to pip, uv or nothing",
        )
    return installer


def _has_settings(tool: str) -> bool:
    return any(os.environ.get(f"{tool}_{name}") for name in (*_INDEX_SETTINGS, "CONFIG_FILE"))


def _has_uv_file() -> bool:
    folders = (Path.cwd(), *Path.cwd().parents, Unix("uv").user_config_path, Path("/etc/uv"))
    return any((folder / "uv.toml").is_file() for folder in folders)


def holds_other_release(folder: Path, package: str, version: Version) -> bool:
    """Whether what was installed there says that it is not `version`."""
    installed = importlib.metadata.distributions(name=package, path=[str(folder)])
    return any(Version.parse(each.version) != version for each in installed)


def _install(command: list[str], package: str, version: Version, folder: Path) -> None:
    requirement = f"{package}=={version}"
    # Only the native programs are run, which need none of the package's dependencies.
    outcome = _run(
        [*command, *_ONLY_THE_WHEEL, "--target", str(folder), requirement], _INSTALL_LIMITS
    )
    if not outcome.succeeded:
        raise _error(f"cannot install {requirement}", outcome)
    if holds_other_release(folder, package, version):
        raise InstallError(f"another release was installed in place of {requirement}", _UNPIN_HINT)


def _run(argv: list[str], limits: Limits = _LIST_LIMITS, stdin: str = "") -> Outcome:
    """Run the installer in the user's folder, from which the paths in their variables start."""
    with scratch_dir() as folder:
        (folder / "stdin").write_text(stdin)
        env = {"TMPDIR": str(folder), "NO_COLOR": "1", "PYTHONSAFEPATH": "1", **_PIP_OVERRIDES}
        unset = dict.fromkeys(_UV_LEFT_OUT)
        return run_trusted(argv, Path.cwd(), limits, env | unset, folder / "stdin")


def _error(what: str, outcome: Outcome) -> InstallError:
    lines = outcome.output.splitlines()
    errors = [line for line in lines if line.startswith("ERROR")] or lines[-4:]
    cause = "it timed out" if outcome.exceeded else " ".join(errors)
    return InstallError(
        f"{what}: {cause.strip()}", "check the version, the network and pip's or uv's index"
    )

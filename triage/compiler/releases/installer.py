"""Lists and installs releases through pip or uv, so that the user's index settings apply."""

import importlib.util
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs.unix import Unix

from triage.compiler.launch.trusted import run_trusted
from triage.compiler.releases.versions import Version
from triage.errors import TriageError
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir

_LIST_LIMITS = Limits(seconds=300)
_INSTALL_LIMITS = Limits(seconds=3600)
_SETTINGS = ("INDEX", "INDEX_URL", "DEFAULT_INDEX", "EXTRA_INDEX_URL", "FIND_LINKS", "NO_INDEX")
_ONLY_THE_WHEEL = ("--no-deps", "--only-binary", ":all:")


class InstallError(TriageError):
    """The index did not answer, or has no such wheel."""


@dataclass(frozen=True)
class Pip:
    command: tuple[str, ...]

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        outcome = _run([*self.command, "index", "versions", package, *["--pre"] * nightlies])
        listed = re.search(r"^Available versions: (.*)", outcome.output, re.MULTILINE)
        if not listed:
            raise _error(f"pip cannot list the releases of {package}", outcome)
        return [v for text in listed[1].split(",") if (v := Version.parse(text.strip()))]

    def install(self, wanted: str, folder: Path) -> None:
        _install([*self.command, "install", "--no-user", "--no-compile"], wanted, folder)


@dataclass(frozen=True)
class Uv:
    program: str

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        """uv has no listing, so it is asked again and again for a release that it has not named."""
        found: list[Version] = []
        command = [self.program, "pip", "compile", "-", "--python", sys.executable]
        command += [*_ONLY_THE_WHEEL, "--prerelease", "allow" if nightlies else "disallow"]
        while True:
            excluded = ",".join(f"!={version}" for version in found)
            outcome = _run([*command, "--no-header"], stdin=package + excluded)
            pinned = re.search(rf"^{package}==(\S+)", outcome.output, re.MULTILINE)
            version = Version.parse(pinned[1]) if pinned and outcome.succeeded else None
            if version and version not in found:
                found.append(version)
            elif found and (pinned or "No solution found" in outcome.output):
                return found
            else:
                raise _error(f"uv cannot list the releases of {package}", outcome)

    def install(self, wanted: str, folder: Path) -> None:
        _install([self.program, "pip", "install", "--python", sys.executable], wanted, folder)


def find_installer() -> Pip | Uv:
    """The one whose index the user has set, else pip. Neither reads the other's settings."""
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
    return any(os.environ.get(f"{tool}_{name}") for name in (*_SETTINGS, "CONFIG_FILE"))


def _has_uv_file() -> bool:
    folders = (Path.cwd(), *Path.cwd().parents, Unix("uv").user_config_path, Path("/etc/uv"))
    return any((folder / "uv.toml").is_file() for folder in folders)


def _install(command: list[str], wanted: str, folder: Path) -> None:
    # Only the native programs are run, which need none of the package's dependencies.
    outcome = _run([*command, *_ONLY_THE_WHEEL, "--target", str(folder), wanted], _INSTALL_LIMITS)
    if not outcome.succeeded:
        raise _error(f"cannot install {wanted}", outcome)


def _run(argv: list[str], limits: Limits = _LIST_LIMITS, stdin: str = "") -> Outcome:
    """Runs in the user's folder, where a project's settings and relative paths apply."""
    with scratch_dir() as folder:
        (folder / "stdin").write_text(stdin)
        env = {"TMPDIR": str(folder), "NO_COLOR": "1", "PYTHONSAFEPATH": "1", "PIP_NO_INPUT": "1"}
        env |= {"PIP_QUIET": "0", "PIP_REQUIRE_VIRTUALENV": "0"}
        return run_trusted(argv, Path.cwd(), limits, env, folder / "stdin")


def _error(what: str, outcome: Outcome) -> InstallError:
    lines = outcome.output.splitlines()
    errors = [line for line in lines if line.startswith("ERROR")] or lines[-4:]
    cause = "it timed out" if outcome.exceeded else " ".join(errors)
    return InstallError(
        f"{what}: {cause.strip()}", "check the version, the network and pip's or uv's index"
    )

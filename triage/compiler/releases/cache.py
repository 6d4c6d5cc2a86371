"""Installed releases, one folder each, shared safely between runs."""

import importlib.metadata
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from triage.compiler.releases.installer import InstallError, find_installer, holds_other_release
from triage.compiler.releases.versions import Build, LocalBuild, Version
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.system.events import note
from triage.system.storage import cache_dir

# The layout's version is in the name, so that two versions of triage can share a cache folder.
_FOLDER = "releases-v1"
_COMPILER, _RUNTIME = "iree/compiler/_mlir_libs", "iree/_runtime_libs"


class WheelCache:
    """Lets any release be run beside the user's own. Each folder is laid out as pip would.

    A compiler or a runtime appears by one rename, so one that exists is whole.
    """

    def __init__(self) -> None:
        self.folder = cache_dir().absolute() / _FOLDER

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        """List the releases on the index and in the cache, or offline those in the cache."""
        names = (Version.parse(path.name) for path in self.folder.glob("*"))
        here = {v for v in names if v and v.package == package and (nightlies or v.final)}
        try:
            return sorted(here.union(find_installer().versions(package, nightlies)))
        except InstallError as error:
            if not here:
                raise
            note(f"{error}; only releases that are installed will be tried", "warning")
            return sorted(here.union(filter(None, [_installed_version(package)])))

    def toolchain(self, build: Build, *, with_runtime: bool = False) -> Toolchain:
        """The build's compiler. A release is installed first if need be."""
        if isinstance(build, LocalBuild):
            return build.toolchain
        folder = self.folder / str(build)
        if found := self.at_hand(build, with_runtime=with_runtime):
            return found
        with self._locked(build):
            if not _toolchain_in(folder, build):
                with self._unpacked(build.package, build, _COMPILER) as wheel:
                    shutil.rmtree(folder, ignore_errors=True)  # a half-done clean-up
                    wheel.rename(folder)
            if with_runtime and not (folder / _RUNTIME).is_dir():
                with self._unpacked(build.runtime_package, build, _RUNTIME) as wheel:
                    for libraries in wheel.glob("*.libs"):
                        shutil.copytree(libraries, folder / libraries.name, dirs_exist_ok=True)
                    (wheel / _RUNTIME).rename(folder / _RUNTIME)
        if found := _toolchain_in(folder, build):
            return found
        raise InstallError(f"the wheel of {build} holds no iree-compile", "leave that release out")

    def at_hand(self, version: Version, *, with_runtime: bool = False) -> Toolchain | None:
        """The release's compiler, if it needs no installing."""
        for site in filter(None, [self.folder / str(version), _site_of(version)]):
            if (found := _toolchain_in(site, version)) and (
                not with_runtime or (site / _RUNTIME).is_dir()
            ):
                return found
        return None

    def _locked(self, version: Version) -> AbstractContextManager[object]:
        lock = FileLock(self.folder / f".{version}.lock")
        try:
            return lock.acquire(blocking=False)
        except Timeout:
            note(f"another run is installing {version}", "waiting")
            return lock.acquire()

    @contextmanager
    def _unpacked(self, package: str, version: Version, needed: str) -> Iterator[Path]:
        """Install a wheel into a temporary folder, which must then hold the path `needed`."""
        note(f"{package} {version} into {self.folder}", "installing")
        partial = self.folder / f".{version}.partial"
        shutil.rmtree(partial, ignore_errors=True)  # of a run that was killed
        try:
            find_installer().install(package, version, partial)
            if not (partial / needed).is_dir():
                raise InstallError(f"{package} {version} has no {needed}", "leave that release out")
            yield partial
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _toolchain_in(folder: Path, version: Version) -> Toolchain | None:
    if holds_other_release(folder, version.package, version):
        return None
    # Not the folder itself: its `bin/iree-compile` launches whichever release Python imports.
    try:
        return find_toolchain(folder / _COMPILER)
    except TriageError:
        return None


def _installed_version(package: str) -> Version | None:
    try:
        return Version.parse(importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return None


def _site_of(version: Version) -> Path | None:
    """Where this Python has that very release, if it does."""
    if _installed_version(version.package) != version:
        return None
    return Path(str(importlib.metadata.distribution(version.package).locate_file("")))

"""Installed releases, one folder each, shared safely between runs."""

import fcntl
import importlib.metadata
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from triage.compiler.releases.installer import InstallError, find_installer
from triage.compiler.releases.versions import Version
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.system.storage import cache_dir

# The layout's version is in the name, so that two versions of triage can share a cache folder.
_FOLDER = "releases-v1"


class WheelCache:
    """A release's folder appears by one rename, so one that exists is whole."""

    def __init__(self, say: Callable[[str, str], None] = lambda label, text: None) -> None:
        self.folder = cache_dir().absolute() / _FOLDER
        self._say = say

    def versions(self, package: str, nightlies: bool) -> list[Version]:
        """What the index has and what is cached. The cache alone, if the index is out of reach."""
        names = (Version.parse(path.name) for path in self.folder.glob("*"))
        here = {v for v in names if v and v.package == package and (nightlies or v.final)}
        try:
            return sorted(here.union(find_installer().versions(package, nightlies)))
        except InstallError as error:
            if not here:
                raise
            self._say("warning", f"{error}; only releases that are installed will be tried")
            return sorted(here.union(filter(None, [_installed_version(package)])))

    def toolchain(self, version: Version) -> Toolchain:
        """The release's compiler, which is installed first if need be."""
        if found := self._cached(version) or _in_this_environment(version):
            return found
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._locked(version):
            return self._cached(version) or self._install(version)

    def _cached(self, version: Version) -> Toolchain | None:
        return _toolchain_in(self.folder / str(version))

    def _install(self, version: Version) -> Toolchain:
        self._say("installing", f"{version.package} {version} into {self.folder}")
        final, partial = self.folder / str(version), self.folder / f".{version}.partial"
        for leftover in (partial, final):  # of a run that was killed, or of a half-done clean-up
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            find_installer().install(version, partial)
            if _toolchain_in(partial):
                partial.rename(final)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        if installed := self._cached(version):
            return installed
        raise InstallError(
            f"the wheel of {version} holds no iree-compile", "leave that release out"
        )

    @contextmanager
    def _locked(self, version: Version) -> Iterator[None]:
        """The system drops the lock when its holder dies, so none is ever stale."""
        with (self.folder / f".{version}.lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self._say("waiting", f"another run is installing {version}")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield


def _toolchain_in(folder: Path) -> Toolchain | None:
    # Not the folder itself: its `bin/iree-compile` launches whichever release Python imports.
    try:
        return find_toolchain(folder / "iree/compiler/_mlir_libs")
    except TriageError:
        return None


def _installed_version(package: str) -> Version | None:
    try:
        return Version.parse(importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return None


def _in_this_environment(version: Version) -> Toolchain | None:
    if _installed_version(version.package) != version:
        return None
    site = importlib.metadata.distribution(version.package).locate_file("")
    return _toolchain_in(Path(str(site)))

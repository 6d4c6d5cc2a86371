"""Reads `--versions`: releases, ranges of them and local builds, oldest first."""

import importlib.metadata
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError

PACKAGE = "iree-base-compiler"
# Before 2.9.0 the package had this name, and its versions were dates.
OLD_PACKAGE = "iree-compiler"

_VERSION = re.compile(r"v?(\d+)\.(\d+)(?:\.(\d+))?(?:rc(\d+))?")
_FIRST_DATED_VERSION = 20000000
_EXAMPLE = "give a range such as 3.1.0..3.14.0, or a list such as 3.10.0,3.12.0,path/to/build"


@dataclass(frozen=True, order=True)
class Version:
    """A release of IREE, ordered by age. A nightly, `3.12.0rc20260601`, precedes its release.

    A version is `numbered` unless it is one of the old ones that were dates.
    """

    numbered: bool
    numbers: tuple[int, int, int]
    final: bool
    nightly: int

    @classmethod
    def parse(cls, text: str) -> "Version | None":
        if not (found := _VERSION.fullmatch(text)):
            return None
        major, minor, patch, nightly = (int(part or 0) for part in found.groups())
        return cls(major < _FIRST_DATED_VERSION, (major, minor, patch), found[4] is None, nightly)

    @property
    def package(self) -> str:
        return PACKAGE if self.numbered else OLD_PACKAGE

    @property
    def runtime_package(self) -> str:
        return self.package.replace("compiler", "runtime")

    def __str__(self) -> str:
        numbers = ".".join(map(str, self.numbers if self.numbered else self.numbers[:2]))
        return numbers if self.final else f"{numbers}rc{self.nightly}"


@dataclass(frozen=True)
class LocalBuild:
    given: str
    toolchain: Toolchain

    def __str__(self) -> str:
        return self.given


Build = Version | LocalBuild
# Given a package and whether nightlies count, the versions that can be installed.
ListVersions = Callable[[str, bool], Sequence[Version]]


def parse_builds(text: str, list_versions: ListVersions, at_least: int = 2) -> list[Build]:
    """Read the value of `--versions`.

    Releases alone are sorted. With a local build among them, the given order stands.
    """
    builds: list[Build] = []
    for item in filter(None, map(str.strip, text.split(","))):
        single = _build(item)
        builds += [single] if single else _between(*_range_ends(item), list_versions)
    builds = list(dict.fromkeys(builds))
    if len(builds) < at_least:
        lack = "fewer than two builds" if at_least > 1 else "no build"
        raise TriageError(f"--versions {text} names {lack}", _EXAMPLE)
    versions = [build for build in builds if isinstance(build, Version)]
    return [*sorted(versions)] if len(versions) == len(builds) else builds


def _build(text: str) -> Build | None:
    if version := Version.parse(text):
        return version
    try:
        return LocalBuild(text, find_toolchain(Path(text).expanduser())) if text else None
    except (TriageError, OSError, RuntimeError):
        return None


def _range_ends(item: str) -> tuple[Build | None, Build | None]:
    """Split `low..high`. A path can hold `..` too, so each place where it could part is tried."""
    for dots in re.finditer(r"(?=\.\.)", item):
        sides = item[: dots.start()], item[dots.start() + 2 :]
        low, high = map(_build, sides)
        if (low or not sides[0]) and (high or not sides[1]):
            return low, high
    raise TriageError(
        f"{item} is not a release, a build with an iree-compile, or a range of those", _EXAMPLE
    )


def _between(low: Build | None, high: Build | None, list_versions: ListVersions) -> list[Build]:
    """List the builds of a range, with both ends. A missing end leaves that side open."""
    if isinstance(low, LocalBuild) and isinstance(high, LocalBuild):
        return [low, high]
    oldest, newest = _version_of(low), _version_of(high)
    if isinstance(low, Version) and isinstance(high, Version):
        oldest, newest = sorted([low, high])
    if isinstance(low, LocalBuild) and oldest is None:
        oldest = newest  # nothing says which older releases came after it
    nightlies = any(isinstance(end, Version) and not end.final for end in (low, high))
    packages = dict.fromkeys(end.package if end else PACKAGE for end in (oldest, newest))
    listed = sorted(v for package in packages for v in list_versions(package, nightlies))
    inside = [v for v in listed if (not oldest or oldest <= v) and (not newest or v <= newest)]
    if not inside:
        raise TriageError(
            f"the package index has no release from {low or 'the first'} to {high or 'the last'}",
            f"it has {', '.join(map(str, listed[-30:])) or 'none for this Python and platform'}",
        )
    return [
        *([low] if isinstance(low, LocalBuild) else []),
        *inside,
        *([high] if isinstance(high, LocalBuild) else []),
    ]


def release_of(toolchain: Toolchain) -> Version | None:
    """The release that a build belongs to, if any.

    The wheel is asked first, because a release's compiler names the nightly that it was made from.
    """
    sites = [str(site) for site in toolchain.compile.resolve().parents[3:4]]
    wheels = importlib.metadata.distributions(name=PACKAGE, path=sites)
    return Version.parse(next((w.version for w in wheels), toolchain.version.partition(" ")[0]))


def _version_of(build: Build | None) -> Version | None:
    if isinstance(build, LocalBuild):
        return Version.parse(build.toolchain.version.partition(" ")[0])
    return build

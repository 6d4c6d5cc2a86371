"""Earlier bundles, to recognise a failure that has been reduced before."""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triage.classifiers import Failure
from triage.errors import TriageError
from triage.system.size_limits import SMALL_FILE_BYTES

_REPORT = "report.json"
_FORMAT = 1
_DAMAGE = (OSError, ValueError, KeyError, TypeError, AttributeError, RuntimeError, EOFError)


@dataclass(frozen=True)
class KnownBug:
    bundle: Path
    failure: Failure

    def matches(self, failure: Failure) -> bool:
        return self.failure.bug.matches(failure.bug)


def load_known(path: Path, warn: Callable[[str], None]) -> list[KnownBug]:
    """The bundles, as folders or zips, at or below `path`. A damaged one is only a warning."""
    if not path.exists():
        raise TriageError(f"no such folder: {path}", "give --known a folder of bundles")
    folders = [report.parent for report in path.rglob(_REPORT)]
    zips = [path] if path.is_file() else path.rglob("*.zip")
    known = []
    for bundle in sorted([*folders, *(z for z in zips if z.with_suffix("") not in folders)]):
        try:
            if failure := _failure_in(bundle):
                known.append(KnownBug(bundle, failure))
        except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
            warn(f"{bundle} is skipped: {error}")
    if not known:
        warn(f"{path} holds no bundle with a failure")
    return known


def _failure_in(bundle: Path) -> Failure | None:
    report = json.loads(_report_of(bundle))
    if report.get("format", 1) > _FORMAT:
        raise ValueError("a newer triage wrote it")
    return Failure.from_json(report["failure"]) if report.get("failure") else None


def _report_of(bundle: Path) -> bytes:
    """Only the report is read, so nothing of a stranger's zip is unpacked."""
    if bundle.is_dir():
        with (bundle / _REPORT).open("rb") as file:
            return file.read(SMALL_FILE_BYTES)
    with zipfile.ZipFile(bundle) as archive:
        name = next((n for n in archive.namelist() if n.rpartition("/")[2] == _REPORT), None)
        if name is None:
            return b"{}"
        with archive.open(name) as member:
            return member.read(SMALL_FILE_BYTES)

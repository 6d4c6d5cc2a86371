"""Earlier bundles, to recognise a failure that has been reduced before."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triage.classifiers import Failure
from triage.errors import TriageError
from triage.formats.bundle.files import REPORT
from triage.formats.bundle.reading import read_report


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
    folders = [report.parent for report in path.rglob(REPORT)]
    zips = [path] if path.is_file() else path.rglob("*.zip")
    known = []
    for bundle in sorted([*folders, *(z for z in zips if z.with_suffix("") not in folders)]):
        try:
            report = read_report(bundle)
        except (TriageError, OSError) as error:
            warn(f"{bundle} is skipped: {error}")
            continue
        if report and report.failure:
            known.append(KnownBug(bundle, report.failure.to_failure()))
    if not known:
        warn(f"{path} holds no bundle with a failure")
    return known

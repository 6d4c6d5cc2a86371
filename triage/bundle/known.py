"""Finds the bundles that already hold a bug, for `--known`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from triage.bundle.files import REPORT
from triage.bundle.reading import read_report
from triage.classifiers import Failure, Kind
from triage.classifiers.failure import RUN_KINDS, BugId, BugIndex
from triage.errors import TriageError
from triage.system.folders import files_below

_WITHOUT_MESSAGE = r"runtime-error: (?:SIG[A-Z]+|hang|exit status -?\d+)"


@dataclass(frozen=True)
class KnownBug:
    bundle: Path
    failure: Failure


class KnownBugs:
    """The failures of existing bundles, indexed so that a new failure can be looked up."""

    def __init__(self, known: Iterable[KnownBug]) -> None:
        self._bundles: dict[BugId, list[Path]] = {}
        bugs = []
        for each in known:
            bugs.append(each.failure.bug)
            self._bundles.setdefault(each.failure.bug, []).append(each.bundle)
        self._index = BugIndex(bugs)

    def bundles_of(self, failure: Failure) -> list[Path]:
        if _is_unspecific(failure):
            return []
        bugs = set(self._index.matching(failure.bug))
        return sorted({bundle for bug in bugs for bundle in self._bundles[bug]})


def _is_unspecific(failure: Failure) -> bool:
    """Whether the signature says only how a run ended, which unrelated bugs have in common."""
    if failure.kind is Kind.RUNTIME_ERROR:
        return re.fullmatch(_WITHOUT_MESSAGE, failure.signature) is not None
    return failure.kind in RUN_KINDS


def load_known(path: Path, warn: Callable[[str], None]) -> list[KnownBug]:
    """Read the bundles, folders or zips, at or below `path`. A damaged one gives only a warning."""
    if not path.exists():
        raise TriageError(f"no such folder: {path}", "give --known a folder of bundles")
    files = files_below(path, "give --known a folder of bundles alone") if path.is_dir() else []
    folders = {file.parent for file in files if file.name == REPORT}
    zips = [path] if path.is_file() else [file for file in files if file.suffix == ".zip"]
    zips = [file for file in zips if file.with_suffix("") not in folders]  # not the same one twice
    known = []
    for bundle in sorted([*folders, *zips]):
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

"""What to do next about a failure in a log, which an earlier bundle may have reduced already."""

import itertools
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.compiler.flags import flag_name, is_bare
from triage.errors import TriageError
from triage.formats.bundle.files import REPORT
from triage.formats.bundle.reading import read_report

_STEPS = {
    Kind.USAGE: "triage check",  # which knows the new names of renamed flags
    Kind.INVALID_INPUT: "triage check --compiler BUILD_THAT_WROTE_IT",
    Kind.UNKNOWN: "triage check",
    Kind.HANG: "triage reduce --timeout 60",
    Kind.OUT_OF_MEMORY: "triage reduce --memory-limit 4G",
    Kind.RESOURCE_LIMIT: "triage reduce --workarounds",
}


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


def next_command(kind: Kind, command: Sequence[str] | None, known: Sequence[Path] = ()) -> str:
    """Capitals stand for what the log does not say."""
    if known:
        return f"triage replay {shlex.quote(str(known[0]))}"
    step = _STEPS.get(kind, "triage reduce")
    if not command:
        return f"{step} INPUT -- FLAGS"
    if not _names_input(command):  # it read standard input, as when Python runs it
        pairs = itertools.pairwise(command)
        flags = [word for before, word in pairs if word != "-" or before == "-o"]
        return f"{step} INPUT -- {shlex.join(flags)}"
    line = shlex.join(command)
    return f"{step} -- {line}" if "'" in line else f"{step} --command '{line}'"


def _names_input(command: Sequence[str]) -> bool:
    for before, word in itertools.pairwise(command):
        is_value = is_bare(before) and (flag_name(before) == "o" or not {*word} & {*"./"})
        if not word.startswith("-") and not is_value:
            return True
    return False

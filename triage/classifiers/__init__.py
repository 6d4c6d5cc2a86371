"""Pure functions from a compiler's output and exit status to a `Failure`."""

from triage.classifiers.failure import BugId, Failure, Kind, Location, group_by_bug
from triage.classifiers.kinds import meaning
from triage.classifiers.lines import windows
from triage.classifiers.ownership import component
from triage.classifiers.scanner import Scanner

__all__ = [
    "BugId",
    "Failure",
    "Kind",
    "Location",
    "classify",
    "component",
    "group_by_bug",
    "meaning",
]


def classify(output: str, status: int | None = None, exceeded: str | None = None) -> Failure | None:
    """The first root cause in `output`, or None if there is no failure.

    `status` is the exit status where it is known. `exceeded` is the limit of ours that ended the
    run, if any: "time" or "memory".
    """
    if status == 0 and not exceeded:
        return None
    scanner = Scanner()
    for window in windows([output]):
        scanner.feed(window)
    if exceeded:
        kind = Kind.HANG if exceeded == "time" else Kind.OUT_OF_MEMORY
        return scanner.evidence.stopped(kind, f"the {exceeded} limit was exceeded")
    return scanner.evidence.failure(status)

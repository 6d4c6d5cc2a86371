"""Pure functions from a compiler's output and exit status to a `Failure`."""

from triage.classifiers.failure import BugId, Failure, Kind, Location, group_by_bug
from triage.classifiers.kinds import meaning
from triage.classifiers.lines import windows
from triage.classifiers.ownership import TRACKERS, component
from triage.classifiers.runs import Run, failed_runs, split_runs

__all__ = [
    "TRACKERS",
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
    is_one_run = status is not None or exceeded is not None
    runs = failed_runs(split_runs(windows([output]), alone=is_one_run))
    evidence = next(runs, Run()).causes[0]
    if exceeded:
        kind = Kind.HANG if exceeded == "time" else Kind.OUT_OF_MEMORY
        return evidence.stopped(kind, f"the {exceeded} limit was exceeded")
    return evidence.failure(status)

"""Names the failure in a tool's output. Everything here is a pure function of text.

The work has four steps. `lines.py` finds the few lines that may matter. `scanner.py` turns each
into a clue, such as an error, a stack frame or the name of a failed pass. `splitting.py` sorts the
clues into runs, and `evidence.py` gathers those of one root cause. The rules in `kinds/` then give
that cause its kind and its signature, which make a `Failure`.
"""

import re

from triage.classifiers.cause import Cause, Form
from triage.classifiers.failure import BugId, Failure, Kind, Location, group_by_bug
from triage.classifiers.kinds import meaning
from triage.classifiers.kinds.runtime_error import run_failure
from triage.classifiers.lines import windows
from triage.classifiers.ownership import Owner, component, owner_of
from triage.classifiers.run import Run, failed_runs
from triage.classifiers.run_endings import ending_failure
from triage.classifiers.splitting import split_runs

__all__ = [
    "BugId",
    "Failure",
    "Kind",
    "Location",
    "Owner",
    "classify",
    "component",
    "group_by_bug",
    "meaning",
    "owner_of",
]


def classify(output: str, status: int | None = None, exceeded: str | None = None) -> Failure | None:
    """The first root cause in `output`, or None if there is no failure.

    With a `status` or `exceeded`, the output is that of one compile or one run. Without them it is
    a log that may hold many. `status` is the exit status. `exceeded` names the limit of triage's
    own that ended the process, if one did: "time" or "memory".
    """
    if status == 0 and not exceeded:
        return None
    is_one_run = status is not None or exceeded is not None
    if is_one_run and re.search(r"^EXEC @", output, re.MULTILINE):  # the runtime's first words
        if exceeded:
            return run_failure(output, 0, exceeded)
        ending = Cause(Form.EXIT, f"the run ended with status {status}", "", status=status)
        return classify(output) or ending_failure(ending, [])
    runs = failed_runs(split_runs(windows([output]), alone=is_one_run))
    evidence = next(runs, Run()).causes[0]
    if exceeded:
        kind = Kind.HANG if exceeded == "time" else Kind.OUT_OF_MEMORY
        return evidence.stopped(kind, f"the {exceeded} limit was exceeded")
    return evidence.failure(status)

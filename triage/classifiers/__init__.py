"""Pure functions from a compiler's output and exit status to a `Failure`."""

import re

from triage.classifiers.failure import Failure, Kind, Location

__all__ = ["Failure", "Kind", "Location", "classify"]


def classify(output: str, status: int | None = None, exceeded: str | None = None) -> Failure | None:
    """The first root cause in `output`. `exceeded` is the limit that ended the run, if any."""
    if exceeded:
        kind = Kind.HANG if exceeded == "time" else Kind.OUT_OF_MEMORY
        return Failure(kind, kind.value, f"the {exceeded} limit was exceeded")
    if status == 0:
        return None
    named = re.search(r"Failed: ([\w-]+)", output)
    line = re.search(r"^(?:(.*?):(\d+):(\d+): )?.*?(?:error|ERROR|Unknown command).*", output, re.M)
    frames = re.findall(r"^ *#\d+ \S+ ([^(\n]+)", output, re.M)[3:6]
    message = line[0] if line else " ".join(frames)
    kind = Kind.USAGE if "Unknown command" in message else Kind.UNKNOWN
    signature = re.sub(r"0x\w+|\d+|<.*>", "", message.split("error:")[-1])
    where = Location(line[1], int(line[2]), int(line[3])) if line and line[1] else None
    return Failure(kind, signature, message, named[1] if named else None, where)

"""Digs out of a failure's output the facts that a maintainer would look for first.

Only op names, types, symbols and locations are taken, never a value or a line of the user's file.
"""

from triage.classifiers.details import distribution, dominance, llvm_backend
from triage.classifiers.details.detail import Detail
from triage.classifiers.failure import Failure, Kind

# Each reads the output from the failure's message on, and is also given all of it.
READERS = {
    Kind.DISTRIBUTION: distribution.read,
    Kind.DOMINANCE: dominance.read,
    Kind.LLVM_BACKEND: llvm_backend.read,
}


def details_of(failure: Failure | None, output: str) -> list[Detail]:
    """The details of the failure that `output` shows. There are none if it does not give them."""
    if failure is None or failure.kind not in READERS:
        return []
    start = max(output.find(failure.message), 0)
    return READERS[failure.kind](output[start:], output)

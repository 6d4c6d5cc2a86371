"""What runs on a Dask worker."""

from collections import defaultdict
from dataclasses import dataclass

from distributed import get_worker

from triage import __version__
from triage.commands.matrix.measure import Measurement
from triage.commands.matrix.parcel import Parcel, measure_parcel
from triage.compiler.toolchain import find_toolchain
from triage.errors import TriageError
from triage.system.process import Cancellation, Limits

# Dask cannot stop a task that has started, so the compilers of a sweep are ended directly.
_sweeps: defaultdict[str, Cancellation] = defaultdict(Cancellation)


@dataclass(frozen=True)
class Wanted:
    """What a worker must have for its answers to be the client's."""

    build_id: str
    compiler_version: str
    triage_version: str


class Refused(Exception):
    """A worker is unfit for this sweep. The arguments are its name and the reason."""


def objection(wanted: Wanted) -> str | None:
    """Why this worker must not compile, if there is a reason."""
    if __version__ != wanted.triage_version:
        return f"it has triage {__version__}, not {wanted.triage_version}"
    try:
        toolchain = find_toolchain()
    except TriageError:
        return "it has no iree-compile"
    if (toolchain.build_id, toolchain.version) == (wanted.build_id, wanted.compiler_version):
        return None
    return (
        f"it has another compiler build, {toolchain.build_id} ({toolchain.version}) at "
        f"{toolchain.compile}, not {wanted.build_id} ({wanted.compiler_version})"
    )


def compile_cell(
    sweep: str, wanted: Wanted, parcel: Parcel, files: dict[str, bytes], limits: Limits
) -> Measurement:
    # Checked for each cell: a worker may join, or its compiler be rebuilt, during a sweep.
    if reason := objection(wanted):
        raise Refused(get_worker().name, reason)
    _sweeps[sweep].bind()
    try:
        return measure_parcel(parcel, files, find_toolchain(), limits)
    finally:
        Cancellation().bind()  # the thread goes on to other tasks


def hold(content: bytes) -> bytes:
    """Makes a file the result of a task, which Dask can restore when a worker dies."""
    return content


def cancel(sweep: str) -> None:
    _sweeps[sweep].cancel()

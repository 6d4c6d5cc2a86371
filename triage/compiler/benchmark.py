"""Times calls of a compiled function with `iree-benchmark-module`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.classifiers.kinds.runtime_error import run_failure
from triage.compiler.runtime import UNTHREADED, Executable
from triage.errors import Inconclusive, TriageError
from triage.system.process import is_program

BENCHMARK = "iree-benchmark-module"
PROCESSOR_CLOCK, WALL_CLOCK = "cpu_time", "real_time"
_RESULT_FILE = "times.json"
_SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
# A clock can report zero, by which nothing can be divided.
_RESOLUTION_SECONDS = 1e-7
# A process makes calls for about this long. The first call is often several times slower than the
# rest, so there are at least two, unless one takes so long that this cannot matter.
_SECONDS_PER_PROCESS = 0.03
_FEWEST_CALLS, _MOST_CALLS = 2, 20
_LONG_CALL_SECONDS = 1.0


class CannotTime(Inconclusive):
    """The benchmark tool failed on a module."""


def benchmark_tool(runtime: Path) -> Path:
    """Find the tool that belongs to the same build as this `iree-run-module`."""
    for folder in (runtime.parent, runtime.resolve().parent):
        if is_program(folder / BENCHMARK):
            return folder / BENCHMARK
    raise TriageError(
        f"there is no {BENCHMARK} beside {runtime}",
        f"build the {BENCHMARK} target, or install iree-base-runtime of the same release",
    )


def clock_for(device: str) -> str:
    """The field of the tool's output by which a device is timed.

    Where the calling thread does all the work, its processor time is the call's time, and other
    processes hardly add to it. Elsewhere only the wall clock shows what was gained or lost by
    running in parallel, or on a GPU.
    """
    return PROCESSOR_CLOCK if device.partition(":")[0] == UNTHREADED else WALL_CLOCK


def calls_for(seconds: float) -> int:
    """How many calls one process should make, if each takes about this long."""
    if seconds > _LONG_CALL_SECONDS:
        return 1
    return max(_FEWEST_CALLS, min(int(_SECONDS_PER_PROCESS / seconds), _MOST_CALLS))


def single_call_flags(calls: int) -> list[str]:
    """The flags under which the tool reports each call by itself, and not only their mean."""
    return ["--benchmark_min_time=1x", f"--benchmark_repetitions={calls}"]


@dataclass(frozen=True)
class Timer:
    """Times one call again and again. `input_flags` name files that are already in `folder`."""

    executable: Executable
    tool: Path
    clock: str
    folder: Path
    input_flags: Sequence[str]

    def least_seconds(self, calls: int, flags: Sequence[str] = ()) -> float:
        """Make that many calls in a new process, and return the time of the quickest."""
        # A file, since a driver's warnings would be mixed into the standard output.
        output = [f"--benchmark_out={_RESULT_FILE}", "--benchmark_out_format=json"]
        results = self.folder / _RESULT_FILE
        results.unlink(missing_ok=True)
        flags = [*flags, *single_call_flags(calls), *output, *self.input_flags]
        outcome = self.executable.run_tool(self.tool, flags, self.folder)
        if outcome.succeeded and (times := _times_in(results, self.clock)):
            return max(min(times), _RESOLUTION_SECONDS)
        cause = "it reports no time"
        if not outcome.succeeded:
            cause = run_failure(outcome.output, outcome.status, outcome.exceeded).message
        raise CannotTime(
            f"{self.tool} cannot time the program: {cause}", "see `triage check --run`"
        )


def _times_in(file: Path, clock: str) -> list[float]:
    try:
        rows = json.loads(file.read_text("utf-8", errors="replace"))["benchmarks"]
        calls = [r for r in rows if r["run_type"] == "iteration" and not r.get("error_occurred")]
        return [row[clock] * _SECONDS_PER_UNIT[row["time_unit"]] for row in calls]
    except (OSError, ValueError, KeyError):
        return []

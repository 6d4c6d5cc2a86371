"""Counts compiles and time, for the live display, `--stats` and `--time-limit`."""

import os
import threading
import time
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import dataclass

from triage.system.cancellation import Cancellation, OutOfTime
from triage.system.events import Status, emit, note
from triage.system.plurals import counted


@dataclass
class ReducerStats:
    """One reducer's row in `--stats`."""

    trials: int = 0
    accepted: int = 0
    errors: int = 0
    trial_seconds: float = 0.0
    editing_seconds: float = 0.0


class Progress:
    """The clock and the counters of one reduction, shared by all its steps.

    `stages` has the seconds that each stage took. `unlimited` is the cancellation scope for work
    that must be done even after the time limit.
    """

    def __init__(self, time_limit: float | None = None) -> None:
        self.started = time.monotonic()
        self.time_limit = time_limit
        self.stage = ""
        self.reducer = ""
        self.ops: int | None = None
        self.compiles = 0
        self.reducers: dict[str, ReducerStats] = defaultdict(ReducerStats)
        self.stages: dict[str, float] = defaultdict(float)
        self._stage_began = self.started
        self._is_announced = True
        self._lock = threading.Lock()
        self.unlimited = Cancellation.current()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def begin(self, stage: str, *, quietly: bool = False) -> None:
        """Start a stage, and announce it.

        A stage that may have nothing to do begins `quietly`: only its first compile announces it.
        """
        now = time.monotonic()
        if self.stage:
            self.stages[self.stage] += now - self._stage_began
        self.stage, self.reducer, self._stage_began = stage, "", now
        self._is_announced = not quietly
        if stage and not quietly:
            self._emit_status()

    def _emit_status(self) -> None:
        details = (
            self.reducer,
            counted(self.ops, "op") if self.ops else "",
            counted(self.compiles, "compile"),
        )
        emit(Status(self.stage, details))

    def scope_with_deadline(self) -> Cancellation:
        """A scope that knows the time limit. Only its `until_the_deadline` blocks end there."""
        scope = self.unlimited.child()
        scope.deadline = None if self.time_limit is None else self.started + self.time_limit
        return scope

    def until_the_limit(self) -> AbstractContextManager[None]:
        """A block that is ended at the time limit, with its processes, by `OutOfTime`."""
        return self.scope_with_deadline().until_the_deadline()

    def check_time(self) -> None:
        """Update the display, and raise `OutOfTime` if the time limit has passed."""
        self._emit_status()
        if self.is_late():
            raise OutOfTime

    def is_late(self) -> bool:
        return self.time_limit is not None and self.seconds > self.time_limit

    def count_compiles(self, count: int = 1) -> None:
        with self._lock:
            self.compiles += count
            if not self._is_announced:
                self._is_announced = True
                self._emit_status()

    def count_editing(self, reducer: str, seconds: float) -> None:
        self.reducer = reducer
        self.reducers[reducer].editing_seconds += seconds

    def count_trial(self, reducer: str, seconds: float) -> None:
        self.reducers[reducer].trials += 1
        self.reducers[reducer].trial_seconds += seconds

    def count_accepted(self, reducer: str) -> None:
        self.reducers[reducer].accepted += 1

    def count_error(self, reducer: str, error: Exception) -> None:
        """Count a bug in one of our reducers, and warn of it once. `TRIAGE_DEBUG` raises it."""
        if os.environ.get("TRIAGE_DEBUG"):
            raise error
        self.reducers[reducer].errors += 1
        if self.reducers[reducer].errors == 1:
            said = f"the reducer {reducer} failed with {error!r}, so the result may be larger"
            note(f"{said}; set TRIAGE_DEBUG=1 and report it to triage", "warning")

    @property
    def errors(self) -> dict[str, int]:
        return {name: stats.errors for name, stats in self.reducers.items() if stats.errors}

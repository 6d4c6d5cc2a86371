"""Fills in a plan: from the cache where it can, else by compiling."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from queue import Empty, SimpleQueue

from triage.classifiers import Failure, Kind
from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.fingerprints import Fingerprints
from triage.commands.matrix.measure import ANY_INPUT, Measurement
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.rejection import check_flags, reject_usage
from triage.commands.matrix.results import CellResult, Matrix
from triage.commands.matrix.runner import Runner
from triage.errors import TriageError
from triage.system.process import Limits

_QUIET_SECONDS = 2.0
_NOT_LOADED = f"{Kind.INVALID_INPUT.value}: the file cannot be loaded"


class Sweep:
    """Each cell is stored as it ends, so that resuming is nothing more than running again."""

    def __init__(self, plan: Plan, limits: Limits, on_result: Callable[[CellResult], None]) -> None:
        self.cache = CellCache(limits)
        self._plan, self._limits, self._on_result = plan, limits, on_result
        self._fingerprints = Fingerprints()
        self._results: dict[tuple[str, str], CellResult] = {}
        self._cells: dict[str, list[Cell]] = defaultdict(list)  # equal cells share one compile
        self._running: dict[Future[Measurement], str] = {}

    def run(self, runner: AbstractContextManager[Runner], *, use_cache: bool = True) -> Matrix:
        """An interrupt ends the sweep with the cells that it has."""
        started = time.monotonic()
        with suppress(KeyboardInterrupt):
            for cell in self._plan.cells:
                if cell.refusal:
                    failure = Failure(Kind.INVALID_INPUT, _NOT_LOADED, cell.refusal)
                    self._record([cell], Measurement(failure), cached=False)
                else:
                    self._cells[self._fingerprints.key(cell.case)].append(cell)
            waiting: deque[str] = deque()
            for key in self._cells:
                if use_cache and (known := self.cache.get(key)):
                    self._record(self._cells[key], known, cached=True)
                else:
                    waiting.append(key)
            with runner as opened:
                try:
                    self._compile(waiting, opened)
                except KeyboardInterrupt:
                    self._keep_finished()
        found = (self._results.get((cell.input, cell.flag_set)) for cell in self._plan.cells)
        results = tuple(filter(None, found))
        unfinished = len(results) < len(self._plan.cells)
        return Matrix(self._plan, results, time.monotonic() - started, unfinished)

    def _compile(self, waiting: deque[str], runner: Runner) -> None:
        self._check_later_flags([self._cells[key][0] for key in waiting], runner.slots)
        ended: SimpleQueue[Future[Measurement]] = SimpleQueue()
        while waiting or self._running:
            while waiting and len(self._running) < runner.slots + runner.backlog:
                key = waiting.popleft()
                future = runner.submit(self._cells[key][0].case, self._limits)
                self._running[future] = key
                future.add_done_callback(ended.put)
            try:
                self._finish(ended.get(timeout=_QUIET_SECONDS))
            except Empty:
                runner.check()

    def _check_later_flags(self, cells: list[Cell], slots: int) -> None:
        """A mistake in the last set should not wait until the first ones have compiled."""
        first = {cell.flag_set for cell in cells[:slots]}
        check_flags((cell for cell in cells if cell.flag_set not in first), self._plan.flag_sets)

    def _finish(self, future: "Future[Measurement]") -> None:
        key, measurement = self._running[future], future.result()
        cell = self._cells[key][0]
        reject_usage(cell, measurement.failure, self._plan.flag_sets)
        if self._fingerprints.still_hold(cell.case):
            self.cache.put(key, measurement)
        self._record(self._cells[key], measurement, cached=False)
        del self._running[future]

    def _keep_finished(self) -> None:
        for future in list(self._running):
            if future.done() and not future.cancelled() and not future.exception():
                with suppress(TriageError):
                    self._finish(future)

    def _record(self, cells: list[Cell], measurement: Measurement, *, cached: bool) -> None:
        for cell in cells:
            expectations = self._plan.flag_sets.expectations
            result = CellResult(
                cell,
                measurement.respelled(ANY_INPUT, cell.input),
                cached,
                tuple(
                    wanted for wanted in expectations if wanted.covers(cell.input, cell.flag_set)
                ),
            )
            self._results[result.place] = result
            self._on_result(result)

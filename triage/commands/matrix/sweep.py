"""Runs a sweep: takes each cell of a plan from the cache, or else has it compiled."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from queue import Empty, SimpleQueue

from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.dispatch_queue import DispatchJob, DispatchQueue
from triage.commands.matrix.fingerprints import Fingerprints
from triage.commands.matrix.measure import (
    ANY_INPUT,
    Measurement,
    measure,
    measure_dispatch,
    not_loaded,
)
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.rejected_flags import FlagCheck
from triage.commands.matrix.results import CellResult, Matrix, group_results
from triage.errors import TriageError
from triage.system.events import Status, emit
from triage.system.pool import local_pool
from triage.system.process import Limits

# After this long without a finished cell, the runner is asked whether it can still work.
_CHECK_RUNNER_SECONDS = 2.0
_MAX_LIVE_GROUPS = 8
# The failures on screen are regrouped only when their number has grown by this factor. That keeps
# the total cost of grouping linear.
_REGROUP_FACTOR = 1.1


@dataclass(frozen=True)
class Runner:
    """Hides where cells are compiled: a sweep sees only futures, from here or from a cluster.

    `slots` compiles run at once, and `backlog` more may wait for a slot. `check` is called now and
    then, and raises if the runner can no longer finish its work.
    """

    submit: Callable[[Cell, Limits], "Future[Measurement]"]
    slots: int
    backlog: int
    check: Callable[[], None] = lambda: None


@contextmanager
def local_runner(jobs: int) -> Iterator[Runner]:
    with local_pool(jobs) as pool:

        def submit(cell: Cell, limits: Limits) -> "Future[Measurement]":
            if cell.is_dispatch:
                return pool.submit(measure_dispatch, cell.case, limits, cell.may_hang)
            return pool.submit(measure, cell.case, cell.symptom, limits, cell.opset)

        yield Runner(submit, jobs, backlog=jobs)


@dataclass
class _Submitted:
    """A compile that the runner has: of the cells with the key `job`, or of some dispatches."""

    job: str | DispatchJob
    label: str
    began: float | None = None


class Sweep:
    """One run of a plan. Each compile is cached as it ends, so running again resumes the sweep."""

    def __init__(self, plan: Plan, limits: Limits) -> None:
        self._plan, self._limits = plan, limits
        self._cache, self._fingerprints = CellCache(limits), Fingerprints()
        self._dispatches = DispatchQueue(limits, self._cache, self._fingerprints)
        self._flag_check = FlagCheck(plan)
        self._use_cache = True
        self._results: dict[tuple[str, str], CellResult] = {}
        self._failing: list[CellResult] = []
        self._grouped = 0  # how many of those the live `_rows` stand for
        self._rows: list[str] = []
        self._cells: dict[str, list[Cell]] = defaultdict(list)  # equal cells share one compile
        self._running: dict[Future[Measurement], _Submitted] = {}

    def run(self, runner: AbstractContextManager[Runner], *, use_cache: bool = True) -> Matrix:
        """Fill in the cells. After Ctrl-C, the matrix holds those that had finished."""
        started, self._use_cache = time.monotonic(), use_cache
        with suppress(KeyboardInterrupt):
            waiting = self._record_known_cells()
            with runner as opened:
                try:
                    self._compile(waiting, opened)
                except KeyboardInterrupt:
                    self._keep_finished()
        found = (self._results.get(cell.place) for cell in self._plan.cells)
        results = tuple(filter(None, found))
        unfinished = len(results) < len(self._plan.cells)
        return Matrix(self._plan, results, time.monotonic() - started, unfinished)

    def _record_known_cells(self) -> deque[str]:
        """Record the cells that need no compile, and return the keys of the others."""
        for cell in self._plan.cells:
            if cell.refusal:
                self._record([cell], not_loaded(cell.refusal), cached=False)
            elif cell.symptom.traits.cacheable:
                self._cells[self._fingerprints.key(cell)].append(cell)
            else:  # a run depends on more than any key holds, such as a device
                self._cells[repr(cell.place)].append(cell)
        waiting: deque[str] = deque()
        for key, cells in self._cells.items():
            may_reuse = self._use_cache and cells[0].symptom.traits.cacheable
            if may_reuse and (known := self._cache.get(key)):
                self._take_in(key, known, cached=True)
            else:
                waiting.append(key)
        return waiting

    def _compile(self, waiting: deque[str], runner: Runner) -> None:
        """Keep the runner's slots and backlog full until every cell has a result."""
        self._flag_check.check_early([self._cells[key][0] for key in waiting], runner.slots)
        ended: SimpleQueue[Future[Measurement]] = SimpleQueue()
        known = len(self._results)
        while True:
            while len(self._running) < runner.slots + runner.backlog:
                if (future := self._submit_next(waiting, runner)) is None:
                    break
                future.add_done_callback(ended.put)
            if not self._running:
                return
            if ended.empty():  # drawing must not hold up a cluster's many answers
                emit(self._status(known, runner.slots))
            try:
                self._finish(ended.get(timeout=_CHECK_RUNNER_SECONDS))
            except Empty:
                runner.check()

    def _submit_next(self, waiting: deque[str], runner: Runner) -> "Future[Measurement] | None":
        """Dispatches go first, so that cells finish in order and few are held in memory."""
        if job := self._dispatches.next_job():
            future = runner.submit(job.cell, job.limits)
            self._running[future] = _Submitted(job, job.label)
            return future
        if not waiting:
            return None
        key = waiting.popleft()
        future = runner.submit(self._cells[key][0], self._limits)
        self._running[future] = _Submitted(key, self._cells[key][0].label)
        return future

    def _status(self, known: int, slots: int) -> Status:
        """Describe the progress, leaving out the cells that were `known` before any compile."""
        failed = len(self._failing)
        if failed > self._grouped * _REGROUP_FACTOR:
            groups, self._grouped = group_results(self._failing), failed
            self._rows = [f"{len(g.results):>4}  {g.title}" for g in groups[:_MAX_LIVE_GROUPS]]
            if len(groups) > _MAX_LIVE_GROUPS:
                self._rows.append(f"      and {len(groups) - _MAX_LIVE_GROUPS} more")
        # A runner starts compiles in order, so the oldest are those that hold its slots.
        running = []
        for submitted in islice(self._running.values(), slots):
            submitted.began = submitted.began or time.monotonic()
            running.append((submitted.label, submitted.began))
        done, total = len(self._results) - known, len(self._plan.cells) - known
        return Status("sweep", (f"{failed} failed",), done, total, (*self._rows,), (*running,))

    def _finish(self, future: "Future[Measurement]") -> None:
        job, measurement = self._running[future].job, future.result()
        if isinstance(job, DispatchJob):
            self._dispatches.finish(job, measurement)
            self._record_judged()
        else:
            cell = self._cells[job][0]
            if doubt := self._flag_check.doubt_about(cell, measurement.failure):
                measurement = Measurement(None, doubt=doubt, complete=False)
            elif cell.symptom.traits.cacheable and self._fingerprints.is_current(job):
                self._cache.put(job, measurement)
            self._take_in(job, measurement, cached=False)
        del self._running[future]

    def _take_in(self, key: str, whole: Measurement, *, cached: bool) -> None:
        """Record the cells of a whole compile, or queue its dispatches if they must be judged."""
        if not whole.executables:
            self._record(self._cells[key], whole, cached=cached)
            return
        cell = self._cells[key][0]
        self._dispatches.add(key, cell, whole, is_cached=cached, use_cache=self._use_cache)
        self._record_judged()

    def _record_judged(self) -> None:
        for judged in self._dispatches.take_judged():
            self._record(self._cells[judged.key], judged.measurement, cached=judged.is_cached)

    def _keep_finished(self) -> None:
        """Record the compiles that had finished, but had not been collected, at an interrupt."""
        for future in list(self._running):
            if future.done() and not future.cancelled() and not future.exception():
                with suppress(TriageError):
                    self._finish(future)

    def _record(self, cells: list[Cell], measurement: Measurement, *, cached: bool) -> None:
        for cell in cells:
            expected = self._plan.flag_sets.expectations_for(*cell.place)
            renamed, path = measurement.with_file_renamed(ANY_INPUT, cell.input), cell.case.ir.path
            is_listed = measurement.dispatch_list is not None
            digest = self._fingerprints.digest(path) if path and is_listed else None
            result = CellResult(cell, renamed, cached, expected, digest)
            self._results[cell.place] = result
            if result.failure:
                self._failing.append(result)

"""Runs a sweep: takes each cell of a plan from the cache, or else has it compiled."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from triage.classifiers import Failure, Kind
from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.fingerprints import Fingerprints
from triage.commands.matrix.flag_sets import FlagSets
from triage.commands.matrix.measure import ANY_INPUT, Measurement, measure, not_loaded
from triage.commands.matrix.plan import Cell, Plan
from triage.commands.matrix.results import CellResult, Matrix, group_results
from triage.compiler.flag_names import explain_rejected_flag
from triage.compiler.trial import run_trial
from triage.errors import TriageError
from triage.frontends.rejection import RejectedInput
from triage.system.events import Status, emit
from triage.system.pool import local_pool
from triage.system.process import Limits

# After this long without a finished cell, the runner is asked whether it can still work.
_CHECK_RUNNER_SECONDS = 2.0
_UNPARSABLE_IR = "?\n"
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
            return pool.submit(measure, cell.case, cell.symptom, limits, cell.opset)

        yield Runner(submit, jobs, backlog=jobs)


class Sweep:
    """One run of a plan. Each cell is cached as it ends, so running again resumes the sweep."""

    def __init__(self, plan: Plan, limits: Limits) -> None:
        self._plan, self._limits = plan, limits
        self._cache, self._fingerprints = CellCache(limits), Fingerprints()
        self._results: dict[tuple[str, str], CellResult] = {}
        self._failing: list[CellResult] = []
        self._grouped = 0  # how many of those the live `_rows` stand for
        self._rows: list[str] = []
        self._cells: dict[str, list[Cell]] = defaultdict(list)  # equal cells share one compile
        self._running: dict[Future[Measurement], str] = {}

    def run(self, runner: AbstractContextManager[Runner], *, use_cache: bool = True) -> Matrix:
        """Fill in the cells. After Ctrl-C, the matrix holds those that had finished."""
        started = time.monotonic()
        with suppress(KeyboardInterrupt):
            waiting = self._record_known_cells(use_cache)
            with runner as opened:
                try:
                    self._compile(waiting, opened)
                except KeyboardInterrupt:
                    self._keep_finished()
        found = (self._results.get(cell.place) for cell in self._plan.cells)
        results = tuple(filter(None, found))
        unfinished = len(results) < len(self._plan.cells)
        return Matrix(self._plan, results, time.monotonic() - started, unfinished)

    def _record_known_cells(self, use_cache: bool) -> deque[str]:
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
            if use_cache and cells[0].symptom.traits.cacheable and (known := self._cache.get(key)):
                self._record(cells, known, cached=True)
            else:
                waiting.append(key)
        return waiting

    def _compile(self, waiting: deque[str], runner: Runner) -> None:
        """Keep the runner's slots and backlog full until every waiting key has a result."""
        self._check_later_flags([self._cells[key][0] for key in waiting], runner.slots)
        ended: SimpleQueue[Future[Measurement]] = SimpleQueue()
        total = len(waiting)
        while waiting or self._running:
            while waiting and len(self._running) < runner.slots + runner.backlog:
                key = waiting.popleft()
                future = runner.submit(self._cells[key][0], self._limits)
                self._running[future] = key
                future.add_done_callback(ended.put)
            if ended.empty():  # drawing must not hold up a cluster's many answers
                emit(self._status(total - len(waiting) - len(self._running), total))
            try:
                self._finish(ended.get(timeout=_CHECK_RUNNER_SECONDS))
            except Empty:
                runner.check()

    def _status(self, done: int, total: int) -> Status:
        failed = len(self._failing)
        if failed > self._grouped * _REGROUP_FACTOR:
            groups, self._grouped = group_results(self._failing), failed
            self._rows = [f"{len(g.results):>4}  {g.title}" for g in groups[:_MAX_LIVE_GROUPS]]
            if len(groups) > _MAX_LIVE_GROUPS:
                self._rows.append(f"      and {len(groups) - _MAX_LIVE_GROUPS} more")
        return Status("sweep", (f"{failed} failed",), done, total, tuple(self._rows))

    def _check_later_flags(self, cells: list[Cell], slots: int) -> None:
        """Report a mistaken flag now, even if its set would only be compiled much later.

        Each such set is tried on input that cannot be parsed, so the compiler only reads its flags.
        """
        first = {cell.flag_set for cell in cells[:slots]}
        one_of_each = {cell.flag_set: cell for cell in cells if cell.flag_set not in first}
        for cell in one_of_each.values():
            failure = run_trial(cell.case.with_ir(_UNPARSABLE_IR), Limits(seconds=60)).failure
            _reject_usage(cell, failure, self._plan.flag_sets)

    def _finish(self, future: "Future[Measurement]") -> None:
        key, measurement = self._running[future], future.result()
        cell = self._cells[key][0]
        _reject_usage(cell, measurement.failure, self._plan.flag_sets)
        if cell.symptom.traits.cacheable and self._fingerprints.is_current(key):
            self._cache.put(key, measurement)
        self._record(self._cells[key], measurement, cached=False)
        del self._running[future]

    def _keep_finished(self) -> None:
        """Record the cells that had finished, but had not been collected, at an interrupt."""
        for future in list(self._running):
            if future.done() and not future.cancelled() and not future.exception():
                with suppress(TriageError):
                    self._finish(future)

    def _record(self, cells: list[Cell], measurement: Measurement, *, cached: bool) -> None:
        for cell in cells:
            expected = self._plan.flag_sets.expectations_for(*cell.place)
            result = CellResult(
                cell, measurement.with_file_renamed(ANY_INPUT, cell.input), cached, expected
            )
            self._results[cell.place] = result
            if result.failure:
                self._failing.append(result)


def _reject_usage(cell: Cell, failure: Failure | None, flag_sets: FlagSets) -> None:
    """Raise if the compiler rejected a flag. That is the user's mistake, and never a finding."""
    if failure is None or failure.kind is not Kind.USAGE:
        return
    problem = f"usage: {failure.message}"
    hint = explain_rejected_flag(failure.message, cell.case.toolchain)
    for flags in (flag_sets.sets[cell.flag_set], flag_sets.base):
        if entry := flags.entry_named_in(failure.message):
            raise RejectedInput(str(entry.error(problem)), hint or "correct that flag", failure)
    raise RejectedInput(
        f"{cell.input} [{cell.flag_set}]: {problem}",
        hint or f"correct the flags of: {cell.command}",
        failure,
    )

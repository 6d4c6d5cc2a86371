"""How a reduction's speed grows with cores that this machine does not have."""

import contextlib
import gc
import resource
import statistics
import tempfile
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from unittest.mock import patch

import click
from judge import BenchmarkCase, read_cases

from triage.commands.reduce import Settings, reduce_case
from triage.commands.reduce.search import driver
from triage.frontends import load_case
from triage.system import spawning
from triage.system.cancellation import Cancellation

_CORES = (1, 2, 8, 16)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Clock:
    """Stands in for the driver's pool. Work is done at once, and ends at a simulated time.

    Its Python takes turns with all other Python, as under the interpreter's lock. Its processes
    each have a core.
    """

    slowdown: float
    now: float = 0.0
    python_free_at: float = 0.0
    ends: dict[Future, tuple[float, object]] = field(default_factory=dict)
    recalled_cost: tuple[float, float] = (0.0, 0.0)

    def submit(self, work) -> Future:
        self.recalled_cost = 0.0, 0.0
        with Cancellation.current().bound():
            (result, _), python, processes = _measured(work)
        python += self.recalled_cost[0]
        processes = self.slowdown * (processes + self.recalled_cost[1])
        self.python_free_at = max(self.python_free_at, self.now) + python
        future = Future()
        self.ends[future] = self.python_free_at + processes, (result, python + processes)
        return future

    def wait(self, futures, **_) -> None:
        self.now = max(self.now, min(self.ends[future][0] for future in futures))
        for future in futures:
            if self.ends[future][0] <= self.now and not future.done():
                future.set_result(self.ends[future][1])


def _measured(work) -> tuple[object, float, float]:
    """The result, and the processor time that it took in Python and in other processes."""
    python, processes = time.thread_time(), _children_seconds()
    result = work()
    return result, time.thread_time() - python, _children_seconds() - processes


def search_seconds(case: BenchmarkCase, slowdown: float) -> dict[tuple[float, int], float]:
    """By slowdown and number of cores, the simulated time of all the searches of one reduction.

    Every candidate is really compiled once, also those on a path that was guessed wrongly.
    """
    run, searches = driver.Search.run, []

    def recording(search, start, on_answer):
        searches.append((search, start))
        return run(search, start, on_answer)

    seconds = dict.fromkeys(product((1, slowdown), _CORES), 0.0)
    with tempfile.TemporaryDirectory() as folder:
        with patch.object(driver.Search, "run", recording):
            reduce_case(load_case(case.input, case.flags), Settings(Path(folder, "bundle"), jobs=1))
        for search, start in searches:
            known = {}
            for factor, cores in seconds:
                clock = Clock(factor)
                _replay(search, start, cores, clock, known)
                seconds[factor, cores] += clock.now
    return seconds


def _replay(search: driver.Search, start, cores: int, clock: Clock, known: dict) -> None:
    def judge(candidate) -> bool:
        if candidate.digest in known:
            clock.recalled_cost = known[candidate.digest][1:]
        else:
            known[candidate.digest] = _measured(lambda: search._judge(candidate))
        return known[candidate.digest][0]

    search._policy.run_pass.cache_clear()
    pool = contextlib.nullcontext(clock)
    with patch.multiple(driver, local_pool=lambda _: pool, wait=clock.wait):
        driver.Search(search._policy, judge, cores, search._progress).run(start, lambda *_: None)


def whole_reduce_seconds(case: BenchmarkCase, cores: int, slowdown: float) -> float:
    """Time a real reduction whose processes each take `slowdown` times their processor time.

    They sleep for the rest of it, so two real cores can stand in for many.
    """
    run_once = spawning._run_once

    def slowly(start, output, limits, cancellation):
        started = time.perf_counter()
        outcome = run_once(start, output, limits, cancellation)
        _sleep_until(started + slowdown * outcome.processor_seconds, cancellation)
        cancellation.check()
        return outcome

    loaded = load_case(case.input, case.flags)
    with tempfile.TemporaryDirectory() as folder, patch.object(spawning, "_run_once", slowly):
        return reduce_case(loaded, Settings(Path(folder, "bundle"), jobs=cores))[0].result.seconds


def _sleep_until(end: float, scope: Cancellation) -> None:
    while time.perf_counter() < end and not scope.requested:
        time.sleep(0.002)


@click.command(context_settings={"show_default": True})
@click.option("--slowdown", default=10.0, help="How much slower the simulated debug build is.")
@click.option("--whole/--no-whole", default=True, help="Time whole reductions too.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path, slowdown: float, whole: bool) -> None:
    """Simulate more cores for the dispatches among FOLDER's cases, which are as for compare.py.

    The searches alone are replayed on a simulated clock, with real times. A whole reduction is
    timed as with a slow debug build. In both, edits are made for real, so their cost counts.
    """
    cases = [case for case in read_cases(folder) if case.is_dispatch and not case.is_hang]
    gc.set_threshold(50_000)  # as the command does
    runs = [search_seconds(case, slowdown) for case in cases]
    for factor, cores in runs[0]:
        speed = statistics.geometric_mean(run[factor, 1] / run[factor, cores] for run in runs)
        click.echo(
            f"slowdown {factor:g}, {cores} cores: the searches are {speed:.2f} times as fast"
        )
    if whole:
        speeds = []
        for case in cases:
            one, most = (whole_reduce_seconds(case, at, slowdown) for at in (1, _CORES[-1]))
            click.echo(f"{case.name}: {one:.1f} s, and {most:.1f} s", err=True)
            speeds.append(one / most)
        speed = statistics.geometric_mean(speeds)
        click.echo(f"{_CORES[-1]} cores: a whole reduction is {speed:.2f} times as fast")


if __name__ == "__main__":
    main()

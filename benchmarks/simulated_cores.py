"""How a reduction's speed grows with cores, with recorded trials in place of compiles."""

import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import click
from judge import BenchmarkCase, read_cases

from triage.commands.reduce import Settings, reduce_case
from triage.commands.reduce.search.driver import Search
from triage.frontends import load_case
from triage.system import spawning
from triage.system.cancellation import Cancellation

_CORES = (1, 2, 4, 8, 16)


class Simulation:
    """Runs each search of a real reduction again, where a trial sleeps as long as it took.

    A trial on a wrongly guessed path, which the real run never made, takes the median time.
    """

    def __init__(self) -> None:
        self.searches = dict.fromkeys(_CORES, 0.0)
        self.accepted = self.trials = 0
        self.real_seconds = 0.0
        self._recorded: list[tuple[Search, object, dict]] = []

    def record(self, case: BenchmarkCase) -> None:
        run = Search.run

        def recording(search: Search, start, on_answer):
            judge, answers = search._judge, {}

            def timed(candidate) -> bool:
                started = time.perf_counter()
                accepted = judge(candidate)
                answers[candidate.digest] = accepted, time.perf_counter() - started
                return accepted

            search._judge = timed
            self._recorded.append((search, start, answers))
            return run(search, start, on_answer)

        with tempfile.TemporaryDirectory() as folder, patch.object(Search, "run", recording):
            settings = Settings(Path(folder, "bundle"), jobs=1)
            self.real_seconds = reduce_case(load_case(case.input, case.flags), settings)[
                0
            ].result.seconds

    def replay(self) -> None:
        for search, start, answers in (each for each in self._recorded if each[2]):
            usual = False, statistics.median(seconds for _, seconds in answers.values())
            self.trials += len(answers)
            self.accepted += sum(accepted for accepted, _ in answers.values())

            def judge(candidate, answers=answers, usual=usual) -> bool:
                accepted, seconds = answers.get(candidate.digest, usual)
                _sleep_until(time.perf_counter() + seconds, Cancellation.current())
                return accepted

            for cores in _CORES:
                started = time.perf_counter()
                Search(search._policy, judge, cores, search._progress).run(start, lambda *_: None)
                self.searches[cores] += time.perf_counter() - started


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
@click.option("--slowdown", default=10.0, help="How slow the simulated build is. 0 skips that.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path, slowdown: float) -> None:
    """Simulate more cores for the dispatches among FOLDER's cases, which are as for compare.py.

    The searches alone are replayed with the real times of their trials. A whole reduction is timed
    as with a slow debug build. In both, edits are made for real, so their cost counts.
    """
    cases = [case for case in read_cases(folder) if case.is_dispatch and not case.is_hang]
    runs = []
    for case in cases:
        runs.append(Simulation())
        runs[-1].record(case)
        runs[-1].replay()
        click.echo(f"{case.name}: {runs[-1].searches}", err=True)
    for cores in _CORES:
        speed = statistics.geometric_mean(run.searches[1] / run.searches[cores] for run in runs)
        click.echo(f"{cores:>2} cores: the searches are {speed:.2f} times as fast")
    trials, accepted = sum(run.trials for run in runs), sum(run.accepted for run in runs)
    share = sum(run.searches[1] for run in runs) / sum(run.real_seconds for run in runs)
    click.echo(
        f"{accepted} of {trials} trials succeed; on one core, searches are {share:.0%} of all"
    )
    if slowdown:
        speeds = []
        for case in cases:
            one, most = (whole_reduce_seconds(case, at, slowdown) for at in (1, _CORES[-1]))
            click.echo(f"{case.name}: {one:.1f} s, and {most:.1f} s", err=True)
            speeds.append(one / most)
        speed = statistics.geometric_mean(speeds)
        click.echo(f"{_CORES[-1]} cores: a whole reduction is {speed:.2f} times as fast")


if __name__ == "__main__":
    main()

"""How a reduction's speed grows with cores, with recorded trials in place of compiles."""

import statistics
import tempfile
import threading
import time
from pathlib import Path
from unittest.mock import patch

import click
from judge import BenchmarkCase, read_cases

from triage.commands.reduce import Settings, reduce_case
from triage.commands.reduce.search.driver import Search
from triage.frontends import load_case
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
                end, scope = time.perf_counter() + seconds, Cancellation.current()
                while time.perf_counter() < end and not scope.requested:
                    threading.Event().wait(0.002)
                return accepted

            for cores in _CORES:
                started = time.perf_counter()
                Search(search._policy, judge, cores, search._progress).run(start, lambda *_: None)
                self.searches[cores] += time.perf_counter() - started


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Simulate the searches for the dispatches among FOLDER's cases, which are as for compare.py.

    Edits are made for real, so their cost counts. The steps outside the searches are not simulated.
    """
    runs = []
    for case in read_cases(folder):
        if case.is_dispatch and not case.is_hang:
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


if __name__ == "__main__":
    main()

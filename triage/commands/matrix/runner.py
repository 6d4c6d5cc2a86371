"""Where cells are compiled. A sweep sees only futures, from this machine or from a cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from triage.commands.matrix.measure import Measurement, measure
from triage.compiler.case import Case
from triage.system.pool import local_pool
from triage.system.process import Limits


@dataclass(frozen=True)
class Runner:
    """`slots` compiles run at once, and `backlog` more may wait for a slot.

    `check` is called now and then, and raises if the runner can no longer finish its work.
    """

    submit: Callable[[Case, Limits], "Future[Measurement]"]
    slots: int
    backlog: int
    check: Callable[[], None] = lambda: None


@contextmanager
def local_runner(jobs: int) -> Iterator[Runner]:
    with local_pool(jobs) as pool:
        yield Runner(lambda case, limits: pool.submit(measure, case, limits), jobs, backlog=jobs)

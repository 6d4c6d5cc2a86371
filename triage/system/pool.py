"""Runs compiles in parallel on this machine, and decides how many to run at once."""

import math
import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from triage.system.cancellation import Cancellation
from triage.system.scratch import SCOPE

# A rough allowance, so that a machine with many cores and little memory does not swap.
_BYTES_PER_COMPILE = 1 << 30


def default_jobs() -> int:
    """Count the compiles that this process's cores and the free memory allow at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    bounds = [cores or 1, psutil.virtual_memory().available // _BYTES_PER_COMPILE]
    # A container's limits. The files are absent outside one, and say "max" for no limit.
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        bounds.append(math.ceil(int(quota) / int(period)))
    with suppress(OSError, ValueError):
        bounds.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) // _BYTES_PER_COMPILE)
    return max(min(bounds), 1)


@contextmanager
def local_pool(jobs: int) -> Iterator[Executor]:
    """Open a pool of `jobs` threads, each of which waits on one child process.

    The threads share the caller's cancellation and scratch scope. Leaving the block kills every
    process that they still run.
    """
    cancellation = Cancellation.current().child()
    scope = SCOPE.get()

    def inherit_scopes() -> None:
        cancellation.bind()
        SCOPE.set(scope)

    pool = ThreadPoolExecutor(jobs, initializer=inherit_scopes)
    try:
        yield pool
    finally:
        cancellation.cancel()
        pool.shutdown(cancel_futures=True)

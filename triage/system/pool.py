"""Trials in parallel on this machine."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from triage.system.cancellation import Cancellation
from triage.system.scratch import SCOPE

_MEMORY_PER_COMPILE = 1 << 30


def default_jobs() -> int:
    """The cores that this process may use, within a container's quota and the free memory."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    bounds = [cores or 1, psutil.virtual_memory().available // _MEMORY_PER_COMPILE]
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        bounds.append(-(-int(quota) // int(period)))
    with suppress(OSError, ValueError):
        bounds.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) // _MEMORY_PER_COMPILE)
    return max(min(bounds), 1)


@contextmanager
def local_pool(jobs: int) -> Iterator[Executor]:
    """Threads that each wait on one compiler. Leaving the block ends whatever still runs."""
    cancellation = Cancellation.current().child()
    scope = SCOPE.get()

    def join() -> None:
        cancellation.bind()
        SCOPE.set(scope)

    pool = ThreadPoolExecutor(jobs, initializer=join)
    try:
        yield pool
    finally:
        cancellation.cancel()
        pool.shutdown(cancel_futures=True)

"""The time and memory that a process tree has used, and where in it they are going."""

import contextlib
import sys
import time
from typing import Literal

import psutil

TICK = 0.1
# A longer gap between samples means that triage itself was held up, as by Ctrl-Z. The compiler may
# have spent it waiting for its output to be read.
_LONGEST_SLEEP = 5 * TICK
# The pause between listings of the children, each of which reads every process on the machine.
_LISTING = 4 * TICK
# macOS calls every live process running. One that waits for a core does get some within this.
_LONGEST_WAIT = 4.0
_IDLE = (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)

Limit = Literal["time", "memory"]


class Meter:
    """Samples a process tree. No `memory` means most of what the machine has free."""

    def __init__(
        self, pid: int, seconds: float, memory: int | None, idle: float | None = None
    ) -> None:
        self.peak_memory = 0
        self._pid, self._seconds, self._memory_limit = pid, seconds, memory
        self._idle_limit, self._idle = idle, 0.0
        self._sampled_at = time.monotonic()
        self.processor_seconds = self._charged = self._stalled = 0.0
        self._tree: list[psutil.Process] = []
        self._list_children_at = self._sampled_at + (_LISTING if seconds > 1 else 0.0)

    def check(self) -> Limit | None:
        now = time.monotonic()
        elapsed = now - self._sampled_at
        if elapsed < TICK:
            return None
        self._sampled_at = now
        memory, cpu = self._sample()
        progress = max(cpu - self.processor_seconds, 0.0)
        self.processor_seconds = cpu
        # Waiting for a core on a busy machine is no hang, but sleeping in a deadlock is.
        self._stalled = 0.0 if progress else self._stalled + min(elapsed, _LONGEST_SLEEP)
        may_wait = self._stalled < _LONGEST_WAIT
        if progress > TICK / 10 or (may_wait and any(map(_wants_to_run, self._tree))):
            self._charged += min(elapsed, progress)
        else:
            self._charged += min(elapsed, _LONGEST_SLEEP)
        if self._idle_limit:
            is_awake = progress or any(map(_wants_to_run, self._tree))
            self._idle = 0.0 if is_awake else self._idle + TICK
            if self._idle > self._idle_limit:
                return "time"
        self.peak_memory = max(self.peak_memory, memory)
        if self._memory_limit is None:
            self._memory_limit = memory + int(psutil.virtual_memory().available * 0.8)
        if memory > self._memory_limit:
            return "memory"
        return "time" if self._charged > self._seconds else None

    def culprit(self, limit: Limit) -> int:
        """The id to signal for a stack that shows where the time or memory went.

        That is seldom the root's main thread, which waits for its workers or its children.
        """
        ranked = [((False, 0.0), self._pid)]
        for process in self._tree:
            with contextlib.suppress(psutil.Error):
                if limit == "memory":
                    weight = (True, float(process.memory_info().rss))
                else:
                    weight = (_wants_to_run(process), sum(process.cpu_times()[:2]))
                ranked.append((weight, _busiest_thread(process)))
        return max(ranked)[1]

    def kill_strays(self) -> None:
        """End children that left the process group."""
        for child in self._tree[1:]:
            with contextlib.suppress(psutil.Error):
                child.kill()

    def _sample(self) -> tuple[int, float]:
        with contextlib.suppress(psutil.Error):
            self._tree = self._tree or [psutil.Process(self._pid)]
            if self._sampled_at > self._list_children_at:
                self._list_children_at = self._sampled_at + _LISTING
                # Known processes stay: one whose parent has ended is nobody's child.
                alive = [child for child in self._tree[1:] if child.is_running()]
                children = self._tree[0].children(recursive=True)
                self._tree[1:] = dict.fromkeys([*alive, *children])
        memory, cpu = 0, 0.0
        for process in self._tree:
            with contextlib.suppress(psutil.Error), process.oneshot():
                memory += process.memory_info().rss
                cpu += sum(process.cpu_times()[:4])
        return memory, cpu


def _threads(process: psutil.Process) -> list[tuple[bool, float, int]]:
    """For each thread: whether it would run if it were let, its CPU time, and its id."""
    if sys.platform != "linux":  # elsewhere a thread's id is no process id
        return [(process.status() not in _IDLE, 0.0, process.pid)]
    found = []
    for thread in process.threads():
        with contextlib.suppress(psutil.Error):
            awake = psutil.Process(thread.id).status() not in _IDLE
            found.append((awake, thread.user_time + thread.system_time, thread.id))
    return found


def _wants_to_run(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.status() not in _IDLE or any(awake for awake, _, _ in _threads(process))
    return False


def _busiest_thread(process: psutil.Process) -> int:
    """Linux hands a signal that is sent to a thread's id to that very thread."""
    return max(_threads(process), default=(False, 0.0, process.pid))[2]

"""Measures the time and memory that a process tree uses."""

import contextlib
import sys
import time

import psutil

from triage.system.process import Limit, Limits

# Often enough to catch a memory blow-up early, and seldom enough to cost little.
SAMPLE_SECONDS = 0.1
# A longer gap between samples means that triage itself was held up, as by Ctrl-Z. The compiler may
# have spent it waiting for its output to be read.
_MAX_GAP_SECONDS = 5 * SAMPLE_SECONDS
# The pause between listings of the children, each of which reads every process on the machine.
_LISTING_SECONDS = 4 * SAMPLE_SECONDS
# macOS reports every live process as running. One that really waits for a core gets it within this.
_MAX_CORE_WAIT_SECONDS = 4.0
# The default memory limit leaves the rest of the free memory to other programs.
_FREE_MEMORY_SHARE = 0.8
_IDLE_STATUSES = (psutil.STATUS_SLEEPING, psutil.STATUS_ZOMBIE)


class Meter:
    """Samples a process and its children, and tells when they exceed their limits.

    Wall-clock time would make a busy machine look like a hang, and processor time would never catch
    a deadlock. So each interval between samples is charged in one of two ways. If the processes ran
    or waited for a core, they are charged the processor time that they got, up to the length of the
    interval. If they slept, they are charged the whole interval.
    """

    def __init__(self, pid: int, limits: Limits) -> None:
        self.peak_memory = 0
        self.processor_seconds = 0.0
        self._pid = pid
        self._limits = limits
        self._memory_limit = limits.memory
        self._charged_seconds = 0.0  # what counts against the time limit
        self._stalled_seconds = 0.0  # since the processor time last grew
        self._idle_seconds = 0.0  # since a thread was last awake
        self._tree: list[psutil.Process] = []
        self._sampled_at = time.monotonic()
        # Most compiles end before the first listing. A very short limit cannot wait for it.
        self._list_children_at = self._sampled_at + (_LISTING_SECONDS if limits.seconds > 1 else 0)

    def check(self) -> Limit | None:
        """Take a sample if one is due, and return the limit that is exceeded, if any."""
        now = time.monotonic()
        elapsed = now - self._sampled_at
        if elapsed < SAMPLE_SECONDS:
            return None
        self._sampled_at = now
        memory, cpu = self._sample()
        progress = max(cpu - self.processor_seconds, 0.0)
        self.processor_seconds = cpu
        self._charge(elapsed, progress)
        if self._limits.idle:
            is_awake = progress or any(map(_wants_to_run, self._tree))
            self._idle_seconds = 0.0 if is_awake else self._idle_seconds + SAMPLE_SECONDS
            if self._idle_seconds > self._limits.idle:
                return "time"
        self.peak_memory = max(self.peak_memory, memory)
        if self._memory_limit is None:
            free = psutil.virtual_memory().available
            self._memory_limit = memory + int(free * _FREE_MEMORY_SHARE)
        if memory > self._memory_limit:
            return "memory"
        return "time" if self._charged_seconds > self._limits.seconds else None

    def _charge(self, elapsed: float, progress: float) -> None:
        """Charge an interval of `elapsed` seconds that had `progress` seconds of processor time."""
        slept = min(elapsed, _MAX_GAP_SECONDS)
        self._stalled_seconds = 0.0 if progress else self._stalled_seconds + slept
        has_run = progress > SAMPLE_SECONDS / 10
        may_be_waiting = self._stalled_seconds < _MAX_CORE_WAIT_SECONDS
        if has_run or (may_be_waiting and any(map(_wants_to_run, self._tree))):
            self._charged_seconds += min(elapsed, progress)
        else:
            self._charged_seconds += slept

    def thread_to_blame(self, limit: Limit) -> int:
        """Return the id of the thread whose stack shows where the time or memory went.

        That is seldom the main thread of the first process, which waits for its workers or
        children.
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

    def kill_children(self) -> None:
        """Kill every child that was seen, including those that left the process group."""
        for child in self._tree[1:]:
            with contextlib.suppress(psutil.Error):
                child.kill()

    def _sample(self) -> tuple[int, float]:
        """Return the bytes of memory and the seconds of processor time of the whole tree."""
        with contextlib.suppress(psutil.Error):
            self._tree = self._tree or [psutil.Process(self._pid)]
            if self._sampled_at > self._list_children_at:
                self._list_children_at = self._sampled_at + _LISTING_SECONDS
                # Known processes stay: one whose parent has ended is nobody's child.
                alive = [child for child in self._tree[1:] if child.is_running()]
                children = self._tree[0].children(recursive=True)
                self._tree[1:] = dict.fromkeys([*alive, *children])
        memory, cpu = 0, 0.0
        for process in self._tree:
            with contextlib.suppress(psutil.Error), process.oneshot():
                memory += process.memory_info().rss
                cpu += sum(process.cpu_times()[:4])  # user and system, with reaped children
        return memory, cpu


def _threads(process: psutil.Process) -> list[tuple[bool, float, int]]:
    """List for each thread whether it is runnable, its processor time, and its id."""
    if sys.platform != "linux":  # elsewhere a thread's id is no process id
        return [(process.status() not in _IDLE_STATUSES, 0.0, process.pid)]
    found = []
    for thread in process.threads():
        with contextlib.suppress(psutil.Error):
            awake = psutil.Process(thread.id).status() not in _IDLE_STATUSES
            found.append((awake, thread.user_time + thread.system_time, thread.id))
    return found


def _wants_to_run(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.status() not in _IDLE_STATUSES or any(
            awake for awake, _, _ in _threads(process)
        )
    return False


def _busiest_thread(process: psutil.Process) -> int:
    """Return the busiest thread's id. Linux delivers a signal for that id to that thread."""
    return max(_threads(process), default=(False, 0.0, process.pid))[2]

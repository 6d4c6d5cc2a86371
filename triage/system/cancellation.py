"""Nested scopes of work. Cancelling a scope kills every process that was started in it."""

import contextlib
import os
import signal
import threading
import time
import weakref
from collections.abc import Iterator

# How soon a thread that waits for a job slot notices that it was cancelled.
_POLL_SECONDS = 0.02


class Cancelled(Exception):
    """The caller no longer wanted the result."""


class OutOfTime(Exception):
    """The scope's deadline has passed."""


class Cancellation:
    """A scope of work that can be cancelled, together with its child scopes.

    A thread binds itself to a scope, and the processes that it then starts belong to that scope.
    With `jobs`, the scope and its children run at most that many processes at once. `deadline` is a
    time on the monotonic clock. It stops only the work inside `until_the_deadline`.
    """

    _current = threading.local()
    _tree_lock = threading.Lock()

    def __init__(self, jobs: int | None = None) -> None:
        self._reason: type[Exception] | None = None
        self.jobs = jobs or 1
        self._slots = threading.Semaphore(jobs) if jobs else None
        self._children: weakref.WeakSet[Cancellation] = weakref.WeakSet()
        # Keeps the parent alive, so that a cancel from further up still reaches this scope.
        self._parent: Cancellation | None = None
        self.groups: set[int] = set()  # the process groups that are running
        self.deadline: float | None = None

    @classmethod
    def current(cls) -> "Cancellation":
        """Return the calling thread's scope, or a new one if the thread is bound to none."""
        return getattr(cls._current, "value", None) or cls()

    def child(self, jobs: int | None = None) -> "Cancellation":
        """Make a scope that is cancelled when this one is, and that can be cancelled alone."""
        child = Cancellation(jobs)
        with self._tree_lock:
            child._parent = self
            child._reason = self._reason
            child._slots, child.jobs = child._slots or self._slots, jobs or self.jobs
            child.deadline = self.deadline
            self._children.add(child)
        return child

    def bind(self) -> None:
        """Make this the scope of the calling thread from now on."""
        self._current.value = self

    @contextlib.contextmanager
    def bound(self) -> Iterator["Cancellation"]:
        """Make this the scope of the calling thread for the `with` block."""
        outer = self.current()
        self.bind()
        try:
            yield self
        finally:
            outer.bind()

    @contextlib.contextmanager
    def until_the_deadline(self) -> Iterator[None]:
        """Run a block whose processes are killed at the deadline, which raises `OutOfTime`."""
        with self.child().bound() as scope:
            left = min((self.deadline or 0) - time.monotonic(), threading.TIMEOUT_MAX)
            alarm = threading.Timer(left, scope.cancel, [OutOfTime])
            alarm.daemon = True
            if self.deadline is not None and left < 0:
                scope.cancel(OutOfTime)
            elif self.deadline is not None:
                alarm.start()
            try:
                yield
            finally:
                alarm.cancel()

    @property
    def requested(self) -> bool:
        return self._reason is not None

    def cancel(self, reason: type[Exception] = Cancelled) -> None:
        """Kill the scope's processes. Whoever waits for one, or starts one later, gets `reason`."""
        with self._tree_lock:
            self._reason = self._reason or reason
            children = list(self._children)
        for group in list(self.groups):
            kill_group(group)
        for child in children:
            child.cancel(reason)

    def check(self) -> None:
        """Raise if the scope has been cancelled."""
        if self._reason:
            raise self._reason

    @contextlib.contextmanager
    def job_slot(self) -> Iterator[None]:
        """Wait until one more process may run, and hold its slot for the `with` block."""
        while self._slots and not self._slots.acquire(timeout=_POLL_SECONDS):
            self.check()
        try:
            self.check()
            yield
        finally:
            if self._slots:
                self._slots.release()


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)

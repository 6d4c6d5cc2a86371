"""Nested scopes of work, each of which can be ended with every process that it started."""

import contextlib
import os
import signal
import threading
import time
import weakref
from collections.abc import Iterator

_PATIENCE = 0.02


class Cancelled(Exception):
    """The caller no longer wanted the result."""


class OutOfTime(Exception):
    """The scope's deadline has passed."""


class Cancellation:
    """Ends the processes of the threads that are bound to it, and those of its children.

    With `jobs`, it and its children together run no more than so many processes at once. Its
    `deadline`, on the monotonic clock, ends only the work that is done `until_the_deadline`.
    """

    _current = threading.local()
    _family = threading.Lock()

    def __init__(self, jobs: int | None = None) -> None:
        self._reason: type[Exception] | None = None
        self._slots = threading.Semaphore(jobs) if jobs else None
        self._children: weakref.WeakSet[Cancellation] = weakref.WeakSet()
        self._parent: Cancellation | None = None  # which must live as long, to pass a cancel on
        self.groups: set[int] = set()
        self.deadline: float | None = None

    @classmethod
    def current(cls) -> "Cancellation":
        return getattr(cls._current, "value", None) or cls()

    def child(self, jobs: int | None = None) -> "Cancellation":
        child = Cancellation(jobs)
        with self._family:
            child._parent, child._reason = self, self._reason
            child._slots, child.deadline = child._slots or self._slots, self.deadline
            self._children.add(child)
        return child

    def bind(self) -> None:
        """Cover what the calling thread runs from here on."""
        self._current.value = self

    @contextlib.contextmanager
    def bound(self) -> Iterator["Cancellation"]:
        outer = self.current()
        self.bind()
        try:
            yield self
        finally:
            outer.bind()

    @contextlib.contextmanager
    def until_the_deadline(self) -> Iterator[None]:
        """At the deadline the block's processes are ended, and it gets `OutOfTime`."""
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
        """Whoever runs a process in this scope, now or later, gets `reason` raised."""
        with self._family:
            self._reason = self._reason or reason
            children = list(self._children)
        for group in list(self.groups):
            kill_group(group)
        for child in children:
            child.cancel(reason)

    def check(self) -> None:
        if self._reason:
            raise self._reason

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until one more process may run."""
        while self._slots and not self._slots.acquire(timeout=_PATIENCE):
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

"""Keeps two timings from running at once, in any thread of any `triage` process of this user."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from triage.system.cancellation import Cancellation
from triage.system.events import note
from triage.system.scratch import scratch_root
from triage.system.storage import cache_dir

_NAME = "timing.lock"
_POLL_SECONDS = 0.02
# Longer than one comparison takes, so that an ordinary wait goes unmentioned.
_SILENT_SECONDS = 60.0


@contextmanager
def timing_lock(*, is_shared: bool = False) -> Iterator[None]:
    """Hold the lock for the `with` block.

    Work that would disturb a timing, but is not timed itself, takes the lock as `is_shared`.
    """
    mode = fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX
    speak_at = time.monotonic() + _SILENT_SECONDS
    with _open() as file:
        while True:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                Cancellation.current().check()
                time.sleep(_POLL_SECONDS)
            if time.monotonic() > speak_at:
                note(f"for other timings, which hold {file.name}", "waiting")
                speak_at = float("inf")
        yield


def _open() -> IO[bytes]:
    """Open the lock's file. Without a cache folder, it serves this process alone."""
    try:
        cache_dir().mkdir(parents=True, exist_ok=True)
        return (cache_dir() / _NAME).open("a+b")
    except OSError:
        return (scratch_root() / _NAME).open("a+b")

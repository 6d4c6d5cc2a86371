"""Cleans up after a run that could not: `python watchdog.py SCRATCH`.

It waits for standard input to close, which happens even when its parent gets `kill -9`.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

MARKER = "TRIAGE_SCRATCH"
_PATIENCE = 2.0


def kill_marked(scratch: str) -> None:
    """End every process that the run started. Each carries the scratch path in `MARKER`."""
    give_up = time.monotonic() + _PATIENCE
    # Until none is left: one may start another, or write a file, while it is being ended.
    while (groups := _marked_groups(scratch)) and time.monotonic() < give_up:
        for group in groups:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        time.sleep(0.005)


def _marked_groups(scratch: str) -> set[int]:
    """Whole groups, since a wrapper script may clear its child's environment."""
    import psutil

    groups = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # A triage that a --test script runs has its scratch folder inside ours.
            if f"{process.environ().get(MARKER)}/".startswith(f"{scratch}/"):
                groups.add(os.getpgid(process.pid))
    return groups - {os.getpgrp()}


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules must not shadow the standard library's
    sys.stdin.read()
    kill_marked(sys.argv[1])
    shutil.rmtree(sys.argv[1], ignore_errors=True)

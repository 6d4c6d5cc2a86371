"""Kills a run's child processes and removes its scratch folder, even after `kill -9`.

triage starts `python watchdog.py SCRATCH` with a pipe as its standard input. The pipe closes
however triage ends, and the watchdog then cleans up.
"""

import contextlib
import os
import shutil
import signal
import sys
import time

# The environment variable in which every child process carries the run's scratch folder.
MARKER = "TRIAGE_SCRATCH"
# A process that is stuck in the kernel cannot be killed, and must not hold up the exit.
_KILL_TIMEOUT_SECONDS = 2.0


def kill_marked(scratch: str) -> None:
    """Kill every process that was started by the run with this scratch folder."""
    deadline = time.monotonic() + _KILL_TIMEOUT_SECONDS
    # Repeat until none is left, since a process may start another while it is being killed.
    while (groups := _marked_groups(scratch)) and time.monotonic() < deadline:
        for group in groups:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        time.sleep(0.005)


def _marked_groups(scratch: str) -> set[int]:
    """Find the process groups in which some process carries the marker.

    Whole groups are killed, because a wrapper script may clear its child's environment.
    """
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

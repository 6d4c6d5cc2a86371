"""Cleans up after a run that could not: `python watchdog.py SCRATCH`.

It waits for standard input to close, which happens even when its parent gets `kill -9`.
"""

import contextlib
import shutil
import sys

MARKER = "TRIAGE_SCRATCH"


def kill_marked(scratch: str) -> None:
    """End every process that the run started. Each carries the scratch path in `MARKER`."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == scratch:
                process.kill()


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules must not shadow the standard library's
    sys.stdin.read()
    kill_marked(sys.argv[1])
    shutil.rmtree(sys.argv[1], ignore_errors=True)

"""A process that answers one request after another. Only `compiler.launch` may start one."""

import contextlib
import os
import select
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence

from triage.system.cancellation import Cancellation, kill_group
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_root
from triage.system.watchdog import MARKER

_POLL_SECONDS = 0.1
# A search cancels trials all the time, and to start again takes seconds. So a request that is no
# longer wanted gets this long to finish.
_GRACE_SECONDS = 3.0
# A framework's import from a cold network disk can take a minute.
_START_SECONDS = 300.0


class Worker:
    """A program that is slow to start, and so is kept. It starts when needed, and after a crash.

    It reads a request as one line, and answers with one line: a status, a space and a message. It
    first sends such an answer unasked, to say whether it has started. It must exit when its input
    closes.
    """

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._argv, self._env = argv, env
        self._process: subprocess.Popen[bytes] | None = None
        self._failed_start: Outcome | None = None
        self._lock = threading.Lock()

    def ask(self, request: str, limits: Limits) -> Outcome:
        """Return the answer's status and message, or how the process ended without an answer."""
        with self._lock:
            Cancellation.current().check()
            if self._process is None and self._failed_start is None:
                started = self._start()
                self._failed_start = None if started.succeeded else started
            if self._failed_start:
                return self._failed_start
            assert self._process and self._process.stdin
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.write(os.fsencode(request) + b"\n")
            return self._answer(limits.seconds)

    def _start(self) -> Outcome:
        try:
            self._process = subprocess.Popen(
                self._argv,
                bufsize=0,
                cwd=scratch_root(),
                env={**os.environ, **self._env, MARKER: str(scratch_root())},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(1, f"it cannot be started with {self._argv[0]}: {error.strerror}", 0.0)
        return self._answer(_START_SECONDS)

    def _answer(self, seconds: float) -> Outcome:
        assert self._process and self._process.stdout
        pipe, started = self._process.stdout, time.monotonic()
        poller = select.poll()
        poller.register(pipe, select.POLLIN)
        try:
            while not poller.poll(_POLL_SECONDS * 1000):
                spent = time.monotonic() - started
                if spent > _GRACE_SECONDS:
                    Cancellation.current().check()
                if spent > seconds:
                    return Outcome(self._stop(), "", spent, "time")
            line = pipe.readline().decode(errors="replace")
        except BaseException:  # its late answer would be taken for that of the next request
            self._stop()
            raise
        if not line:
            return Outcome(self._stop() or 1, "", time.monotonic() - started)
        status, _, message = line.rstrip("\n").partition(" ")
        return Outcome(int(status), message, time.monotonic() - started)

    def _stop(self) -> int:
        process, self._process = self._process, None
        assert process
        kill_group(process.pid)
        process.communicate()
        return process.returncode

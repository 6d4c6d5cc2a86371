"""Starts a process and holds its tree to limits. Only `compiler.launch` may call this."""

import contextlib
import errno
import functools
import os
import select
import signal
import subprocess
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from triage.errors import TriageError
from triage.system.cancellation import Cancellation, kill_group
from triage.system.confinement import Confinement
from triage.system.meter import SAMPLE_SECONDS, Meter
from triage.system.output_buffer import OutputBuffer, Watch
from triage.system.process import Limit, Limits, Outcome
from triage.system.scratch import scratch_root
from triage.system.watchdog import MARKER

# How long a process that exceeded a limit may take to print its stack before it is killed.
_STACK_DUMP_SECONDS = 1.0
_READ_BYTES = 1 << 16
# Enough to empty a pipe of 1 MiB, the most that Linux allows by default.
_MAX_READS_AFTER_EXIT = 20
# LLVM writes IR a word at a time, and waking for each word slows down both it and us. So after a
# small read, output is left to gather in the pipe for a moment.
_SMALL_READ_BYTES = 1 << 14
_GATHER_MILLISECONDS = 3
_OUTSIDE_SIGNALS = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT}
# How a shell, and pip's launcher, report that one of those signals ended the program they ran.
_RELAYED_STATUSES = {
    status for number in _OUTSIDE_SIGNALS for status in (128 + number, 256 - number)
}
# One kill from outside may be an accident. Three in a row are not.
_MAX_ATTEMPTS = 3


class _Child(subprocess.Popen[bytes]):
    """A process that is reaped with `wait4`, which tells the processor time that it used."""

    processor_seconds = 0.0

    @property
    def pipe(self) -> IO[bytes]:
        """The one pipe from which its output is read."""
        pipe = self.stdout or self.stderr
        assert pipe is not None
        return pipe

    def has_ended(self, *, wait: bool = False) -> bool:
        if self.returncode is None:
            pid, status, usage = os.wait4(self.pid, 0 if wait else os.WNOHANG)
            if pid:
                self.returncode = os.waitstatus_to_exitcode(status)
                self.processor_seconds = usage.ru_utime + usage.ru_stime
        return self.returncode is not None


def run_process(
    argv: Sequence[str],
    cwd: Path,
    limits: Limits,
    env: Mapping[str, str | None] | None = None,
    stdin: Path | None = None,
    confinement: Confinement | None = None,
    watch: Watch | None = None,
    stdout: Path | None = None,
) -> Outcome:
    """Run `argv` to its end or to a limit. A run that someone else kills is repeated.

    `env` adds variables, and removes those that it sets to `None`. `watch` is given all of the
    output, piece by piece as it comes. With `stdout`, the standard output is appended to that file,
    and only the standard error counts as output.
    """
    variables = {**os.environ, "TMPDIR": str(cwd), **(env or {}), MARKER: str(scratch_root())}
    environment = {name: value for name, value in variables.items() if value is not None}
    start = functools.partial(_start, argv, cwd, environment, stdin, stdout, confinement)
    if limits.unbuffered:
        start = functools.partial(_start_on_terminal, start)
    cancellation = Cancellation.current()
    for _ in range(_MAX_ATTEMPTS):
        with cancellation.job_slot():
            outcome = _run_once(start, OutputBuffer(limits.output, watch), limits, cancellation)
        killed = -outcome.status in _OUTSIDE_SIGNALS or outcome.status in _RELAYED_STATUSES
        if outcome.exceeded or not killed:
            return outcome
    if outcome.status > 0:  # a script may exit with such a status on purpose
        return outcome
    if outcome.status == -signal.SIGKILL:  # killed every time: the kernel's out-of-memory killer
        return replace(outcome, exceeded="memory")
    raise TriageError(
        f"{Path(argv[0]).name} was ended from outside by {signal.Signals(-outcome.status).name}, "
        f"{_MAX_ATTEMPTS} times in a row",
        "stop whatever sends that signal, and run the command again",
    )


def _run_once(
    start: Callable[[], _Child], output: OutputBuffer, limits: Limits, cancellation: Cancellation
) -> Outcome:
    started = time.monotonic()
    process = start()
    meter = Meter(process.pid, limits)
    cancellation.groups.add(process.pid)
    try:
        exceeded = _read_until_exit(process, output, meter, cancellation)
    finally:
        cancellation.groups.discard(process.pid)
        kill_group(process.pid)
        meter.kill_children()
        process.pipe.close()
        process.has_ended(wait=True)
    cancellation.check()
    seconds = time.monotonic() - started
    # `wait4` misses the children of a process that was killed before it could reap them.
    used = max(process.processor_seconds, meter.processor_seconds)
    return Outcome(process.returncode, output.text(), seconds, exceeded, meter.peak_memory, used)


def _start(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: Path | None,
    stdout: Path | None,
    confinement: Confinement | None,
    output: int = subprocess.PIPE,
) -> _Child:
    with (
        (stdin or Path(os.devnull)).open("rb") as source,
        stdout.open("ab") if stdout else contextlib.nullcontext() as target,
    ):
        launch = functools.partial(
            _Child,
            argv,
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=target or output,
            stderr=output if target else subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            return confinement.start(cwd, launch) if confinement else launch()
        except (OSError, ValueError) as error:
            raise TriageError(
                f"cannot run {argv[0]}: {getattr(error, 'strerror', None) or error}",
                "check that it is an executable program for this machine",
            ) from error


def _start_on_terminal(start: Callable[[int], _Child]) -> _Child:
    """Start the process with a pseudo-terminal for its output, which LLVM does not buffer."""
    ours, theirs = os.openpty()
    try:
        tty.setraw(theirs)  # or each newline would gain a carriage return
        process = start(theirs)
    except BaseException:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    process.stdout = os.fdopen(ours, "rb")
    return process


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _READ_BYTES)
    except OSError as error:
        if error.errno != errno.EIO:  # how a pseudo-terminal says that its other end is closed
            raise
        return b""


def _read_until_exit(
    process: _Child, output: OutputBuffer, meter: Meter, stop: Cancellation
) -> Limit | None:
    """Read the output until the process ends, and return the limit that it exceeded, if any.

    The end of the output and the end of the process can come in either order: a process may close
    its output and go on, or exit and leave a child that holds the pipe open. A process that exceeds
    a limit gets SIGABRT and a moment to print its stack. The caller kills whatever is left.
    """
    pipe = process.pipe.fileno()
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    closing = select.poll()
    closing.register(pipe, select.POLLHUP)
    exceeded: Limit | None = None
    deadline = float("inf")
    closed = False
    pause = 0.0001
    reads_left = _MAX_READS_AFTER_EXIT
    while not stop.requested and time.monotonic() < deadline:
        if closed:  # the exit usually follows at once, so start with a short pause
            if process.has_ended():
                break
            pause = min(2 * pause, SAMPLE_SECONDS)
            time.sleep(pause)
        elif poller.poll(SAMPLE_SECONDS * 1000):
            chunk = _read(pipe)
            output.add(chunk)
            closed = not chunk
            if len(chunk) < _SMALL_READ_BYTES and not output.is_watched:
                closing.poll(_GATHER_MILLISECONDS)
        elif process.has_ended() and not poller.poll(0):
            break  # a child that it left behind holds the pipe open
        if process.has_ended():
            # Read what is left in the pipe, but not for ever: a child may still be writing to it.
            reads_left -= 1
            if reads_left < 0:
                break
        elif not exceeded and (exceeded := meter.check()):
            # LLVM answers SIGABRT with a stack, which says where the time or memory went.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(meter.thread_to_blame(exceeded), signal.SIGABRT)
            deadline = time.monotonic() + _STACK_DUMP_SECONDS
    return exceeded

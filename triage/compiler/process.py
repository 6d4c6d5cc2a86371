"""The one place that starts processes, and the limits that hold for each whole process tree."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from triage.compiler.capture import Capture
from triage.compiler.scratch import scratch_root
from triage.compiler.watchdog import MARKER
from triage.errors import TriageError

_TICK = 0.1
_STACK_DUMP_GRACE = 1.0
_OUTSIDE_SIGNALS = {signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}
_ATTEMPTS = 3

Limit = Literal["time", "memory"]


@dataclass(frozen=True)
class Limits:
    """What one process tree may use. No `memory` means most of what the machine has free."""

    seconds: float = 600.0
    memory: int | None = None
    output: int = 1 << 20


@dataclass(frozen=True)
class Outcome:
    """How a process ended. `status` is negative for a signal; `output` is stdout and stderr."""

    status: int
    output: str
    seconds: float
    exceeded: Limit | None = None
    peak_memory: int = 0

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and self.exceeded is None


class Cancelled(Exception):
    """The caller no longer wanted the result."""


class Cancellation:
    """Ends the processes of the threads that are bound to it, now and from now on."""

    _current = threading.local()

    def __init__(self) -> None:
        self.requested = False
        self._groups: set[int] = set()

    def bind(self) -> None:
        """Cover what the calling thread runs from here on."""
        self._current.value = self

    @classmethod
    def current(cls) -> "Cancellation":
        return getattr(cls._current, "value", None) or cls()

    def cancel(self) -> None:
        self.requested = True
        for group in list(self._groups):
            _kill_group(group)


def run_process(
    argv: Sequence[str],
    cwd: Path,
    limits: Limits,
    env: Mapping[str, str] | None = None,
    stdin: Path | None = None,
) -> Outcome:
    """Run `argv` to its end or to a limit. A run that someone else kills is repeated."""
    environment = {**os.environ, "TMPDIR": str(cwd), **(env or {}), MARKER: str(scratch_root())}
    for _ in range(_ATTEMPTS):
        outcome = _run_once(argv, cwd, limits, environment, stdin)
        if outcome.exceeded or -outcome.status not in _OUTSIDE_SIGNALS:
            return outcome
    if outcome.status == -signal.SIGKILL:  # every time: that is the kernel's out-of-memory killer
        return Outcome(outcome.status, outcome.output, outcome.seconds, "memory")
    raise TriageError(
        f"{Path(argv[0]).name} was ended from outside by {signal.Signals(-outcome.status).name}, "
        f"{_ATTEMPTS} times in a row",
        "stop whatever sends that signal, and run the command again",
    )


def _run_once(
    argv: Sequence[str], cwd: Path, limits: Limits, env: Mapping[str, str], stdin: Path | None
) -> Outcome:
    cancellation = Cancellation.current()
    if cancellation.requested:
        raise Cancelled
    started = time.monotonic()
    process = _start(argv, cwd, env, stdin)
    assert process.stdout is not None
    capture, meter = Capture(limits.output), _Meter(process.pid, limits)
    cancellation._groups.add(process.pid)
    try:
        exceeded = _follow(process, capture, meter, cancellation)
    finally:
        cancellation._groups.discard(process.pid)
        _kill_group(process.pid)
        meter.kill_strays()
        process.stdout.close()
        process.wait()
    if cancellation.requested:
        raise Cancelled
    seconds = time.monotonic() - started
    return Outcome(process.returncode, capture.text(), seconds, exceeded, meter.peak_memory)


def _start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], stdin: Path | None
) -> "subprocess.Popen[bytes]":
    with (stdin or Path(os.devnull)).open("rb") as source:
        try:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise TriageError(
                f"cannot run {argv[0]}: {getattr(error, 'strerror', None) or error}",
                "check that it is an executable program for this machine",
            ) from error


def _follow(
    process: "subprocess.Popen[bytes]", capture: Capture, meter: "_Meter", stop: Cancellation
) -> Limit | None:
    """Read the output until the process ends, and say which limit ended it."""
    assert process.stdout is not None
    pipe = process.stdout.fileno()
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    exceeded: Limit | None = None
    give_up = float("inf")
    closed = False
    while not stop.requested and time.monotonic() < give_up:
        if closed:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_TICK)
                break
        elif poller.poll(_TICK * 1000):
            chunk = os.read(pipe, 1 << 16)
            capture.add(chunk)
            closed = not chunk
        elif process.poll() is not None and not poller.poll(0):
            break  # a child that it left behind holds the pipe open
        if not exceeded and (exceeded := meter.check()):
            # LLVM answers SIGABRT with a stack, which says where the time or memory went.
            process.send_signal(signal.SIGABRT)
            give_up = time.monotonic() + _STACK_DUMP_GRACE
    return exceeded


class _Meter:
    """Samples the time and memory of a process tree."""

    def __init__(self, pid: int, limits: Limits) -> None:
        self.peak_memory = 0
        self._pid, self._limits = pid, limits
        self._sampled_at = time.monotonic()
        self._cpu = self._charged = 0.0
        self._children: list[psutil.Process] = []
        self._memory_limit = limits.memory

    def check(self) -> Limit | None:
        now = time.monotonic()
        elapsed = now - self._sampled_at
        if elapsed < _TICK:
            return None
        self._sampled_at = now
        memory, cpu, held_up = self._sample()
        # Waiting for a core on a busy machine is no hang, but sleeping in a deadlock is.
        progress, self._cpu = max(cpu - self._cpu, 0.0), cpu
        self._charged += min(elapsed, progress) if held_up else elapsed
        self.peak_memory = max(self.peak_memory, memory)
        if self._memory_limit is None:
            self._memory_limit = memory + int(psutil.virtual_memory().available * 0.8)
        if memory > self._memory_limit:
            return "memory"
        return "time" if self._charged > self._limits.seconds else None

    def kill_strays(self) -> None:
        """End children that left the process group."""
        for child in self._children:
            with contextlib.suppress(psutil.Error):
                child.kill()

    def _sample(self) -> tuple[int, float, bool]:
        memory, cpu, held_up = 0, 0.0, False
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self._pid)
            # Listing children reads every process on the machine; most compiles end sooner.
            if self._charged > 3 * _TICK or self._limits.memory is not None:
                self._children = root.children(recursive=True)
            for process in [root, *self._children]:
                with contextlib.suppress(psutil.Error), process.oneshot():
                    memory += process.memory_info().rss
                    cpu += sum(process.cpu_times()[:4])
                    held_up |= process.status() not in (
                        psutil.STATUS_SLEEPING,
                        psutil.STATUS_ZOMBIE,
                    )
        # The main thread sleeps while its workers compute, so progress counts as running too.
        return memory, cpu, held_up or cpu - self._cpu > _TICK / 10


def _kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)

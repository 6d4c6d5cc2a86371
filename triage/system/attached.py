"""Runs the user's own command as a shell would. Only `compiler.launch` may call this.

The command shares our terminal and our process group, so a signal to the group, such as Ctrl-C,
reaches it by itself. A signal to triage alone has to be passed on, but one that the command already
has must not come twice. A handler cannot tell the two apart. So an idle process, the witness, waits
in the same group: if a signal has killed it, the signal went to the whole group.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from triage.errors import TriageError
from triage.system.scratch import with_original_core_limit

_PASSED_ON = (
    *(signal.SIGINT, signal.SIGTERM, signal.SIGHUP),
    *(signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2),
)
# How long the witness gets to die, which allows for a busy machine.
_WITNESS_SECONDS = 0.25
_POLL_SECONDS = 0.02
_WITNESS = "import os, signal; signal.signal(signal.SIGINT, signal.SIG_DFL); os.read(0, 1)"


@dataclass(frozen=True)
class Ending:
    """How the command ended. `status` is negative for a signal. `signals` came to triage."""

    status: int
    signals: frozenset[int] = frozenset()


def run_attached(argv: Sequence[str], env: Mapping[str, str], *, to_stderr: bool) -> Ending:
    """Run `argv` with more variables, to its end. `to_stderr` redirects its standard output."""
    with _collecting_signals() as pending:
        witness = _start_witness()
        try:
            command, seen = _start(argv, env, to_stderr), set()
            while not _ends_within(command, _POLL_SECONDS):
                if not pending:
                    continue
                has_reached_group = _ends_within(witness, _WITNESS_SECONDS)
                while pending:
                    seen.add(number := pending.pop())
                    if not has_reached_group:
                        command.send_signal(number)
                if has_reached_group:
                    witness.communicate()
                    witness = _start_witness()
        finally:
            witness.communicate()
    return Ending(command.returncode, frozenset(seen | pending))


@contextlib.contextmanager
def _collecting_signals() -> Iterator[set[int]]:
    pending: set[int] = set()
    # One that is ignored, as under nohup, must be ignored by the command too.
    handlers = {
        number: signal.signal(number, lambda number, frame: pending.add(number))
        for number in _PASSED_ON
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield pending
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _start(argv: Sequence[str], env: Mapping[str, str], to_stderr: bool) -> subprocess.Popen[bytes]:
    try:
        with with_original_core_limit():
            # Open files stay open for it, such as the pipe behind a shell's `<(…)`.
            return subprocess.Popen(
                argv, env={**os.environ, **env}, stdout=2 if to_stderr else None, close_fds=False
            )
    except (OSError, ValueError) as error:
        raise TriageError(
            f"cannot run {argv[0]}: {getattr(error, 'strerror', None) or error}",
            "after `--`, give the command as you type it in a shell, such as `python train.py`",
        ) from error


def _start_witness() -> subprocess.Popen[bytes]:
    argv = [sys.executable, "-I", "-S", "-c", _WITNESS]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/")


def _ends_within(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None

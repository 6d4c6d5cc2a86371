"""Makes Ctrl-C, SIGTERM and a closed terminal one prompt `KeyboardInterrupt`."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NUDGE_SECONDS = 0.1


class _Signalled(KeyboardInterrupt):
    """Once a plain one has left an `exec`, as in a dataclass's import, Python exits by SIGINT."""


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """After the block only the clean-up is left, and that runs to its end."""
    put_off: list[int] = []

    def on_signal(number: int, frame: FrameType | None) -> None:
        # An exception can break a lock that is changing hands. By the next nudge it is at rest.
        if frame and frame.f_code.co_filename == threading.__file__:
            put_off.append(number)
        else:
            raise _Signalled

    def on_nudge(number: int, frame: FrameType | None) -> None:
        if put_off:
            put_off.clear()
            raise _Signalled

    for number in _STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, on_signal)
    signal.signal(signal.SIGURG, on_nudge)
    threading.Thread(target=_nudge, args=(threading.get_ident(),), daemon=True).start()
    try:
        yield
    finally:
        for number in (*_STOPPING, signal.SIGURG):
            signal.signal(number, signal.SIG_IGN)


def _nudge(main_thread: int) -> None:
    """Python sleeps through a signal that comes just before a wait, or to another thread.

    The wait may be for a compile that hangs, so a harmless signal keeps breaking into it.
    """
    while True:
        time.sleep(_NUDGE_SECONDS)
        signal.pthread_kill(main_thread, signal.SIGURG)

"""Makes Ctrl-C, SIGTERM and a closed terminal one prompt `KeyboardInterrupt`."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The longest delay between Ctrl-C and its effect, chosen to be too short to notice.
_NUDGE_SECONDS = 0.1


class _Signalled(KeyboardInterrupt):
    """Our own interrupt.

    When a plain `KeyboardInterrupt` passes through an `exec`, as it can while a dataclass is being
    defined, Python ends by SIGINT even though the exception was handled. A subclass avoids that.
    """


@contextmanager
def interrupt_on_signals() -> Iterator[None]:
    """Raise `KeyboardInterrupt` in the block. Afterwards ignore signals, so clean-up finishes."""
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
    """Keep waking the main thread with a harmless signal, so that it runs pending handlers.

    Python sleeps through a signal that comes just before a wait, or that goes to another thread,
    and the wait may be for a compile that hangs.
    """
    while True:
        time.sleep(_NUDGE_SECONDS)
        signal.pthread_kill(main_thread, signal.SIGURG)

"""Makes Ctrl-C, SIGTERM and a closed terminal one prompt `KeyboardInterrupt`."""

import signal
import threading
import time
from types import FrameType

_NUDGE_SECONDS = 0.1


def interrupt_on_signals() -> None:
    put_off: list[int] = []

    def on_signal(number: int, frame: FrameType | None) -> None:
        # An exception can break a lock that is changing hands. By the next nudge it is at rest.
        if frame and frame.f_code.co_filename == threading.__file__:
            put_off.append(number)
        else:
            raise KeyboardInterrupt

    def on_nudge(number: int, frame: FrameType | None) -> None:
        if put_off:
            put_off.clear()
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, on_signal)
    signal.signal(signal.SIGURG, on_nudge)
    threading.Thread(target=_nudge, args=(threading.get_ident(),), daemon=True).start()


def _nudge(main_thread: int) -> None:
    """Python sleeps through a signal that comes just before a wait, or to another thread.

    The wait may be for a compile that hangs, so a harmless signal keeps breaking into it.
    """
    while True:
        time.sleep(_NUDGE_SECONDS)
        signal.pthread_kill(main_thread, signal.SIGURG)

"""Progress events. Commands emit them, and only the command line prints them."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from triage.system.escaping import one_line


@dataclass(frozen=True)
class Note:
    """A line that stays on the screen, such as a warning or the result of a step."""

    label: str
    text: str


@dataclass(frozen=True)
class Status:
    """What is going on now. It is shown until the next status replaces it.

    `details` go on the same line as the stage, and `rows` below it. `done` and `total` are used to
    estimate the time left. `running` names each task in progress, the oldest first, with the time
    on the monotonic clock at which it began.
    """

    stage: str
    details: tuple[str, ...] = ()
    done: int = 0
    total: int = 0
    rows: tuple[str, ...] = ()
    running: tuple[tuple[str, float], ...] = ()


Listener = Callable[[Note | Status], None]
_listeners: list[Listener] = []
_muted_threads: set[int] = set()


def emit(event: Note | Status) -> None:
    """Send an event to the listener. Without one, as in the Python API, notes are logged."""
    if threading.get_ident() in _muted_threads:
        return
    if _listeners:
        _listeners[-1](event)
    elif isinstance(event, Note):
        level = logging.WARNING if event.label in ("note", "warning") else logging.INFO
        logging.getLogger("triage").log(level, "%10s %s", event.label, one_line(event.text, 1000))


def note(text: str, label: str = "note") -> None:
    emit(Note(label, text))


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drop the calling thread's events, as for one of many tasks whose caller shows progress."""
    _muted_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _muted_threads.discard(threading.get_ident())


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send all events to `listener` for the `with` block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()

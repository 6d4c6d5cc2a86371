"""The one stream on which commands tell of their progress. Only the command line prints it."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from triage.system.inert import one_line


@dataclass(frozen=True)
class Note:
    """A line that stays: something that the user may want to know now."""

    label: str
    text: str


@dataclass(frozen=True)
class Status:
    """What is going on, until the next status replaces it.

    `details` go on the same line and `rows` below it. `done` of `total` gives the time left.
    """

    stage: str
    details: tuple[str, ...] = ()
    done: int = 0
    total: int = 0
    rows: tuple[str, ...] = ()


Listener = Callable[[Note | Status], None]
_listeners: list[Listener] = []
_muted_threads: set[int] = set()


def emit(event: Note | Status) -> None:
    """With no listener, as in a program that imports triage, notes go to its log."""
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
    """For a thread that does one of many tasks, whose progress someone else tells."""
    _muted_threads.add(threading.get_ident())
    try:
        yield
    finally:
        _muted_threads.discard(threading.get_ident())


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()

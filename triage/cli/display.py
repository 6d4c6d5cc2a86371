"""Shows the event stream on standard error: live on a terminal, plain lines elsewhere."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator

from rich.console import Group
from rich.live import Live
from rich.text import Text

from triage.cli import terminal
from triage.system.escaping import one_line
from triage.system.events import Note, Status, listening

# Off a terminal, as in a CI log, a line this often shows that the work is going on.
_SECONDS_BETWEEN_LINES = 5.0
# Sooner than this, the pace so far says little about the rest.
_SECONDS_TO_ESTIMATE = 3.0
# Few compiles take longer than this, and the default time limit is ten times as long.
_STALLED_SECONDS = 60.0
_MAX_RUNNING_LISTED = 6
_STALLED = "this step is slow or hangs; if it hangs, a lower --timeout gets the answer sooner"


class _Display:
    def __init__(self) -> None:
        self._status = Status("")
        self._started = self._stage_began = self._last_line = time.monotonic()
        self._last_event = self._started
        self._expected_end = 0.0

    def on_event(self, event: Note | Status) -> None:
        self._last_event = time.monotonic()
        if isinstance(event, Note):
            terminal.progress(event.label, one_line(event.text, 1000))
            return
        now, is_new_stage = time.monotonic(), event.stage != self._status.stage
        if is_new_stage:
            self._stage_began, self._expected_end = now, 0.0
        elif event.done and event.done != self._status.done:
            # Taken only as work ends. In between it counts down, and a hang cannot make it grow.
            self._expected_end = now + (now - self._stage_began) * (event.total / event.done - 1)
        self._status = event
        is_due = is_new_stage or now - self._last_line > _SECONDS_BETWEEN_LINES
        if is_due and not terminal.err.is_terminal:
            self._last_line = now
            terminal.progress(self._elapsed(), self._summary())
            for task in self._running(longer_than_seconds=_SECONDS_BETWEEN_LINES):
                terminal.progress("running", task)

    def warn_of_stalls(self, done: threading.Event) -> None:
        """Say once what to do if nothing moves, since a hang takes a whole time limit to show."""
        while not done.wait(1):
            if self._status.stage and time.monotonic() - self._last_event > _STALLED_SECONDS:
                terminal.progress("waiting", _STALLED)
                return

    def __rich__(self) -> Group:
        lines = [Text()]
        if self._status.stage:
            lines = [terminal.labelled(self._elapsed(), self._summary(), "bold cyan")]
            lines += [terminal.labelled("running", task, "dim") for task in self._running()]
            lines += [terminal.labelled("", one_line(row)) for row in self._status.rows]
        for line in lines:
            line.no_wrap, line.overflow = True, "ellipsis"
        return Group(*lines)

    def _elapsed(self) -> str:
        return f"{time.monotonic() - self._started:.1f} s"

    def _running(self, longer_than_seconds: float = 0.0) -> list[str]:
        """A line for each of the oldest tasks, with how long it has been running."""
        ages = [(name, time.monotonic() - began) for name, began in self._status.running]
        tasks = [
            f"{age:.0f} s, {one_line(name)}" for name, age in ages if age >= longer_than_seconds
        ]
        more = len(tasks) - _MAX_RUNNING_LISTED
        return [*tasks[:_MAX_RUNNING_LISTED], f"and {more} more"] if more > 0 else tasks

    def _summary(self) -> str:
        status, now = self._status, time.monotonic()
        parts = [status.stage, *status.details]
        if status.total:
            parts.insert(1, f"{status.done}/{status.total}")
        if now < self._expected_end and now - self._stage_began > _SECONDS_TO_ESTIMATE:
            parts.append(f"about {math.ceil(self._expected_end - now)} s left")
        return one_line(", ".join(filter(None, parts)))


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """Show progress during the block. Print the answer after it, when the live lines are gone."""
    display = _Display()
    live = Live(display, console=terminal.err, transient=True, redirect_stdout=False)
    done = threading.Event()
    threading.Thread(target=display.warn_of_stalls, args=(done,), daemon=True).start()
    with contextlib.ExitStack() as stack:
        stack.callback(done.set)
        stack.enter_context(listening(display.on_event))
        if terminal.err.is_terminal:
            stack.enter_context(live)
        yield

"""Shows a reduction's progress on standard error: live on a terminal, plain lines elsewhere."""

import contextlib
from collections.abc import Iterator

from rich.live import Live
from rich.text import Text

from triage.cli import terminal
from triage.commands.reduce.progress import Progress
from triage.system.inert import one_line

_SECONDS_BETWEEN_LINES = 5.0


class _Shown(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._last_line = 0.0

    def __rich__(self) -> Text:
        line = terminal.labelled("working", self._summary(), "bold cyan")
        line.no_wrap, line.overflow = True, "ellipsis"
        return line

    def note(self, label: str, text: str) -> None:
        terminal.progress(label, one_line(text))

    def begin(self, stage: str) -> None:
        super().begin(stage)
        self._print_line()

    def check_time(self) -> None:
        super().check_time()
        if self.seconds - self._last_line > _SECONDS_BETWEEN_LINES:
            self._print_line()

    def _print_line(self) -> None:
        self._last_line = self.seconds
        if not terminal.err.is_terminal:
            terminal.progress(f"{self.seconds:.1f} s", self._summary(with_time=False))

    def _summary(self, with_time: bool = True) -> str:
        parts = [
            f"{self.seconds:.1f} s" if with_time else "",
            f"{self.ops} ops" if self.ops else "",
            f"{self.compiles} compiles" if self.compiles else "",
            f"{self.stage}: {self.reducer}" if self.reducer else self.stage,
        ]
        return ", ".join(filter(None, parts))


@contextlib.contextmanager
def live_progress() -> Iterator[Progress]:
    progress = _Shown()
    if not terminal.err.is_terminal:
        yield progress
        return
    with Live(progress, console=terminal.err, transient=True, redirect_stdout=False):
        yield progress

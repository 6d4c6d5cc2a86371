"""Picks the command that failed out of a log that may hold thousands."""

import re

from triage.inputs.command import find_commands

_KEPT = 1 << 16
_MENTION = re.compile(r"iree-(?:compile|opt)(?:\.exe)?[\"']?(?:,? +\S|\\\n)")
_NEXT_RUN = re.compile(r"FAILED|Error invoking")


class CommandWatch:
    """Keeps the text of the last command before the root cause, and of the first after it."""

    def __init__(self) -> None:
        self._before = ""
        self._after = ""
        self._past_cause = False
        self._past_run = False

    def feed(self, text: str, cause: str | None) -> None:
        """`cause` is the line of the root cause, once it has been seen."""
        if not self._past_cause:
            at = len(text) if cause is None else max(text.find(cause[:200]), 0)
            self._note_earlier(text[:at])
            self._past_cause = cause is not None
            # The cause's own line may be the "Error invoking" that starts the run.
            text = text[at:].partition("\n")[2]
        if self._past_cause and not self._past_run:
            self._note_later(text)

    def command(self) -> tuple[str, ...] | None:
        """After the cause, only a command that is marked as failed is this run's."""
        later = [command for command in find_commands(self._after) if command.failed]
        chosen = later[:1] or find_commands(self._before)[-1:]
        return chosen[0].argv if chosen else None

    def _note_earlier(self, text: str) -> None:
        mentions = list(_MENTION.finditer(text))
        if mentions:
            self._before = text[_line_above(text, mentions[-1].start()) :][:_KEPT]
        elif self._before:
            self._before += text[: _KEPT - len(self._before)]

    def _note_later(self, text: str) -> None:
        if next_run := _NEXT_RUN.search(text):
            text, self._past_run = text[: next_run.start()], True
        if self._after:
            self._after += text[: _KEPT - len(self._after)]
        elif marked := re.search("Program arguments:|Invoked with:", text):
            self._after = text[_line_above(text, marked.start()) :][:_KEPT]


def _line_above(text: str, at: int) -> int:
    """Where the line above starts, since it may say that the command failed."""
    floor = max(at - 4000, 0)
    own = max(text.rfind("\n", floor, at), floor)
    return max(text.rfind("\n", floor, own) + 1, floor)

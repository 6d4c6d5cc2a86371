"""Picks the command that failed out of a log that may hold thousands."""

import re

from triage.formats.inputs.command import find_commands

_KEPT = 1 << 16
_MENTION = re.compile(r"iree-(?:compile|opt)(?:\.exe)?[\"']?(?:,? +\S|\\\n)")
_AFTERWARDS = re.compile(
    f"(Program arguments:|Invoked with:)|FAILED|Error invoking|{_MENTION.pattern}"
)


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
            text = text[at:].partition("\n")[2]
        if self._past_cause and not self._past_run:
            self._note_later(text)

    def command(self) -> tuple[str, ...] | None:
        reported = "\n".join(self._after.split("\n")[:2])
        chosen = find_commands(reported)[:1] or find_commands(self._before)[-1:]
        return chosen[0].argv if chosen else None

    def _note_earlier(self, text: str) -> None:
        mentions = list(_MENTION.finditer(text))
        if mentions:
            self._before = text[_line_above(text, mentions[-1].start()) :][:_KEPT]
        elif self._before:
            self._before += text[: _KEPT - len(self._before)]

    def _note_later(self, text: str) -> None:
        """A command that a crash or Python reports is this run's. Any other is the next's."""
        if self._after:
            self._after += text[: _KEPT - len(self._after)]
        elif found := _AFTERWARDS.search(text):
            self._past_run = found[1] is None
            self._after = text[found.start() :][:_KEPT] if found[1] else ""


def _line_above(text: str, at: int) -> int:
    """Where the line above starts, since it may say that the command failed."""
    floor = max(at - 4000, 0)
    own = max(text.rfind("\n", floor, at), floor)
    return max(text.rfind("\n", floor, own) + 1, floor)

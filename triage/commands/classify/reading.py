"""Reads one log as a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from triage.classifiers import Failure, meaning
from triage.classifiers.lines import windows
from triage.classifiers.scanner import Scanner
from triage.commands.classify.commands import CommandWatch
from triage.commands.classify.rules import RuleHit, UserRule, first_hit, without_ignored
from triage.errors import TriageError
from triage.system.text import STDIN, open_text

_CHUNK = 1 << 16
# How gzip, zip, xz, zstd and bzip2 files start, once decoded.
_COMPRESSED = ("\x1f\ufffd", "PK\x03\x04", "\ufffd7zXZ", "(\ufffd/\ufffd", "BZh91AY&SY")


@dataclass(frozen=True)
class Log:
    """`command` is the compile that failed, where the log holds it."""

    path: str
    failure: Failure | None = None
    meaning: str | None = None
    command: tuple[str, ...] | None = None


def read_log(path: str | Path, rules: Sequence[UserRule] = ()) -> Log:
    """The first root cause in a file, or in standard input for `-`."""
    scanner, commands, commands_of_hit = Scanner(), CommandWatch(), CommandWatch()
    hit: RuleHit | None = None
    with open_text(path) as file:
        for window in windows(_chunks(file, str(path))):
            # One more window is read after that, since the command may run on into it.
            answered = scanner.finished and (hit or not rules)
            window = without_ignored(window, rules)
            text = window.text[window.start : window.end]
            scanner.feed(window)
            commands.feed(text, scanner.evidence.first_line)
            if rules:
                hit = hit or first_hit(window, rules)
                commands_of_hit.feed(text, hit.line if hit else None)
            if answered and str(path) != STDIN:  # whatever writes to a pipe must be let finish
                break
    failure = scanner.evidence.failure()
    if hit:
        failure = hit.failure(failure)
        said = hit.rule.meaning or meaning(failure)
        return Log(str(path), failure, said, commands_of_hit.command())
    if failure:
        return Log(str(path), failure, meaning(failure), commands.command())
    return Log(str(path))


def group_by_bug(logs: Sequence[Log]) -> dict[str, list[Log]]:
    """The logs of each signature, in the order in which they were given."""
    groups: dict[str, list[Log]] = {}
    for log in logs:
        if log.failure:
            groups.setdefault(log.failure.signature, []).append(log)
    return groups


def _chunks(file: TextIO, name: str) -> Iterator[str]:
    chunk = file.read(_CHUNK)
    if chunk.startswith(_COMPRESSED):
        raise TriageError(f"{name} is compressed", "unpack it, or pipe it to `triage classify -`")
    while chunk:
        yield chunk
        chunk = file.read(_CHUNK)

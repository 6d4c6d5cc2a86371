"""`@file` words, which stand for the flags in that file."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from triage.errors import TriageError
from triage.formats.inputs.paths import locate
from triage.system.size_limits import FLAG_FILES
from triage.system.text import read_text

# The compiler allows neither comments nor continued lines, but people write them.
_IGNORED = re.compile(r"^[^\S\n]*#.*|(?<!\S)\\[^\S\n]*$", re.MULTILINE)


def expand_flag_files(words: Iterable[str], folder: Path) -> list[str]:
    """Write the files out, so that each flag can be checked, searched and put in a bundle."""
    expanded: list[str] = []
    pending = list(words)[::-1]
    files = 0
    while pending:
        word = pending.pop()
        if not word.startswith("@") or word == "@":
            expanded.append(word)
            continue
        files += 1
        if files > FLAG_FILES:
            raise TriageError(
                f"the flags name more than {FLAG_FILES} flag files",
                f"check that {word[1:]} does not name itself",
            )
        pending += _words_in(word[1:], folder)[::-1]
    return expanded


def _words_in(name: str, folder: Path) -> list[str]:
    path = locate(name, folder)
    if path is None:
        raise TriageError(f"no such flag file: {name}", f"put it in {folder}, or correct the path")
    try:
        return shlex.split(_IGNORED.sub("", read_text(path)))
    except ValueError as error:
        raise TriageError(
            f"cannot read the flags in {name}: {str(error).lower()}", "correct its quoting"
        ) from None

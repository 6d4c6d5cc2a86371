"""Makes the short diff of the IR across the guilty pass."""

import difflib
import re
from collections.abc import Iterator

from triage.commands.explain.ir_text import op_name, without_value_names

GAP = "..."
_CONTEXT_LINES = 1
# A longer line is cut down: one of context to its start, and a changed one to what changed in it.
_LINE_CHARACTERS = 120
_MAX_LINE_CHARACTERS = 500
# What stays at each end of a stretch that is the same on both sides.
_MARGIN_CHARACTERS = 25
_TOKEN = re.compile(r"%[\w.$#-]+|\w+|\s+|.")


def short_diff(before: str, after: str) -> list[str]:
    """The lines that changed, each after `-` or `+`, with a little context and `GAP` in between.

    One new value renumbers all that follow it, so lines that differ only in that count as equal.
    """
    old, new = before.partition("{-#")[0].splitlines(), after.partition("{-#")[0].splitlines()
    old_keys, new_keys = (list(map(without_value_names, lines)) for lines in (old, new))
    matcher = difflib.SequenceMatcher(None, old_keys, new_keys)
    shown: list[str] = []
    for hunk in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        lines = []
        for change, start, stop, new_start, new_stop in hunk:
            removed, added = old[start:stop], new[new_start:new_stop]
            if change == "equal":
                lines += [(" ", _cut(line, _LINE_CHARACTERS)) for line in added]
            else:
                lines += [("-", line) for line in _changed_parts(removed, added)]
                lines += [("+", line) for line in _changed_parts(added, removed)]
        indent = min(len(line) - len(line.lstrip()) for _, line in lines)
        shown += [GAP] if shown else []
        shown += [f"{sign} {line[indent:]}" for sign, line in lines]
    return shown


def _changed_parts(lines: list[str], others: list[str]) -> Iterator[str]:
    """Each line, less the long stretches that it shares with the same op on the other side."""
    for line in lines:
        line = line[: 10 * _MAX_LINE_CHARACTERS]  # it may hold weights
        twins = [other for other in others if op_name(other) == op_name(line)]
        if len(line) > _LINE_CHARACTERS and twins:
            line = _without_shared(line, twins[0][: 10 * _MAX_LINE_CHARACTERS])
        yield _cut(line, _MAX_LINE_CHARACTERS if twins else 2 * _LINE_CHARACTERS)


def _without_shared(line: str, other: str) -> str:
    ours, theirs = _TOKEN.findall(line), _TOKEN.findall(other)
    keys, other_keys = (list(map(without_value_names, tokens)) for tokens in (ours, theirs))
    pieces = []
    for change, start, stop, _, _ in difflib.SequenceMatcher(None, keys, other_keys).get_opcodes():
        text = "".join(ours[start:stop])
        # The start of a line has its indentation and the op's name.
        head = _MARGIN_CHARACTERS + (0 if start else len(line) - len(line.lstrip()))
        if change == "equal" and len(text) > head + 2 * _MARGIN_CHARACTERS:
            text = f"{text[:head]} … {text[-_MARGIN_CHARACTERS:]}"
        pieces.append(text)
    return "".join(pieces)


def _cut(line: str, characters: int) -> str:
    return line if len(line) <= characters else f"{line[:characters]} …"

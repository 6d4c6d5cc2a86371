"""Makes the short diff of the IR across the guilty pass."""

import difflib

from triage.commands.explain.ir_text import without_value_names

_CONTEXT_LINES = 1
_MAX_LINE_CHARACTERS = 400
GAP = "..."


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
            if change == "equal":
                lines += [(" ", line) for line in new[new_start:new_stop]]
            else:
                lines += [("-", line) for line in old[start:stop]]
                lines += [("+", line) for line in new[new_start:new_stop]]
        indent = min(len(line) - len(line.lstrip()) for _, line in lines)
        shown += [GAP] if shown else []
        shown += [f"{sign} {_shortened(line[indent:])}" for sign, line in lines]
    return shown


def _shortened(line: str) -> str:
    return line if len(line) <= _MAX_LINE_CHARACTERS else f"{line[:_MAX_LINE_CHARACTERS]} …"

"""The command to run next."""

import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path

from triage.classifiers import Kind
from triage.compiler.flags import flag_name, is_bare

_STEPS = {
    Kind.USAGE: "triage check",  # which knows the new names of renamed flags
    Kind.INVALID_INPUT: "triage check --compiler BUILD_THAT_WROTE_IT",
    Kind.UNKNOWN: "triage check",
    Kind.HANG: "triage reduce --timeout 60",
    Kind.OUT_OF_MEMORY: "triage reduce --memory-limit 4G",
    Kind.RESOURCE_LIMIT: "triage reduce --workarounds",
}


def next_command(kind: Kind, command: Sequence[str] | None, known: Sequence[Path] = ()) -> str:
    """Capitals stand for what the log does not say."""
    if known:
        return f"triage replay {shlex.quote(str(known[0]))}"
    step = _STEPS.get(kind, "triage reduce")
    if not command:
        return f"{step} INPUT -- FLAGS"
    if not _names_input(command):  # it read standard input, as when Python runs it
        pairs = itertools.pairwise(command)
        flags = [word for before, word in pairs if word != "-" or before == "-o"]
        return f"{step} INPUT -- {shlex.join(flags)}"
    line = shlex.join(command)
    return f"{step} -- {line}" if "'" in line else f"{step} --command '{line}'"


def _names_input(command: Sequence[str]) -> bool:
    for before, word in itertools.pairwise(command):
        is_value = is_bare(before) and (flag_name(before) == "o" or not {*word} & {*"./"})
        if not word.startswith("-") and not is_value:
            return True
    return False

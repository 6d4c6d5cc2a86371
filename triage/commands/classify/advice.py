"""The command to run next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from triage.classifiers import Kind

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
    if "-" in command[1:] and command[command.index("-") - 1] != "-o":  # as Python runs it
        return f"{step} INPUT -- {shlex.join(word for word in command[1:] if word != '-')}"
    line = shlex.join(command)
    return f"{step} -- {line}" if "'" in line else f"{step} --command '{line}'"

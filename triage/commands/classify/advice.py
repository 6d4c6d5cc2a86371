"""Suggests the next command for a failure in a log."""

import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import RUN_KINDS
from triage.classifiers.kinds.runtime_error import HANGS, misuse_hint
from triage.compiler.flags import flag_name, is_bare

# For any other kind, the next command is `triage reduce`.
_NEXT_COMMANDS = {
    Kind.USAGE: "triage check",  # which knows the new names of renamed flags
    Kind.INVALID_INPUT: "triage check --compiler BUILD_THAT_WROTE_IT",
    Kind.UNKNOWN: "triage check",
    Kind.HANG: "triage reduce --timeout 60",
    Kind.OUT_OF_MEMORY: "triage reduce --memory-limit 4G",
    Kind.RESOURCE_LIMIT: "triage reduce --workarounds",
}


def next_command(
    failure: Failure,
    command: Sequence[str] | None,
    run_command: Sequence[str] | None = None,
    known: Sequence[Path] = (),
) -> str:
    """Suggest the `triage` command to run next. Capitals stand for what the log does not say.

    `command` and `run_command` are the compile and the run that the log shows. `known` are the
    bundles that already hold this bug.
    """
    if known:
        return f"triage replay {shlex.quote(str(known[0]))}"
    step, run = _NEXT_COMMANDS.get(failure.kind, "triage reduce"), ""
    if failure.kind in RUN_KINDS:
        step = _command_for_run(failure)
        run = f" --run-command {shlex.quote(shlex.join(run_command))}" if run_command else " --run"
    if not command:
        return f"{step} INPUT{run} -- FLAGS"
    if not _has_input_file(command):  # it read standard input, as when Python runs it
        pairs = itertools.pairwise(command)
        flags = [word for before, word in pairs if word != "-" or before == "-o"]
        return f"{step} INPUT{run} -- {shlex.join(flags)}"
    line = shlex.join(command)
    return f"{step}{run} -- {line}" if "'" in line else f"{step} --command '{line}'{run}"


def _command_for_run(failure: Failure) -> str:
    """Choose the command for a failed run. Only `check` explains a misuse of the runtime."""
    if misuse_hint(failure.message):
        return "triage check"
    return _NEXT_COMMANDS[Kind.HANG] if failure.signature == HANGS else "triage reduce"


def _has_input_file(command: Sequence[str]) -> bool:
    for before, word in itertools.pairwise(command):
        looks_like_path = "." in word or "/" in word
        is_value = is_bare(before) and (flag_name(before) == "o" or not looks_like_path)
        if not word.startswith("-") and not is_value:
            return True
    return False

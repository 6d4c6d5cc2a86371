"""Suggests the next command for a failure in a log, and finds bundles that already hold it."""

import itertools
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from triage.bundle.files import REPORT
from triage.bundle.reading import read_report
from triage.classifiers import Failure, Kind
from triage.classifiers.failure import RUN_KINDS, BugId, BugIndex
from triage.classifiers.kinds.runtime_error import HANGS, misuse_hint
from triage.compiler.flags import flag_name, is_bare
from triage.errors import TriageError
from triage.system.folders import files_below

# For any other kind, the next command is `triage reduce`.
_NEXT_COMMANDS = {
    Kind.USAGE: "triage check",  # which knows the new names of renamed flags
    Kind.INVALID_INPUT: "triage check --compiler BUILD_THAT_WROTE_IT",
    Kind.UNKNOWN: "triage check",
    Kind.HANG: "triage reduce --timeout 60",
    Kind.OUT_OF_MEMORY: "triage reduce --memory-limit 4G",
    Kind.RESOURCE_LIMIT: "triage reduce --workarounds",
}
# These say only how a run ended. Unrelated bugs share them, so they match no known bundle.
_UNSPECIFIC_SIGNATURE = r"wrong-result: .*|runtime-error: (?:SIG[A-Z]+|hang|exit status -?\d+)"


@dataclass(frozen=True)
class KnownBug:
    bundle: Path
    failure: Failure


class KnownBugs:
    """The failures of existing bundles, indexed so that a new failure can be looked up."""

    def __init__(self, known: Iterable[KnownBug]) -> None:
        self._bundles: dict[BugId, list[Path]] = {}
        bugs = []
        for each in known:
            bugs.append(each.failure.bug)
            self._bundles.setdefault(each.failure.bug, []).append(each.bundle)
        self._index = BugIndex(bugs)

    def bundles_of(self, failure: Failure) -> list[Path]:
        if re.fullmatch(_UNSPECIFIC_SIGNATURE, failure.signature):
            return []
        bugs = set(self._index.matching(failure.bug))
        return sorted({bundle for bug in bugs for bundle in self._bundles[bug]})


def load_known(path: Path, warn: Callable[[str], None]) -> list[KnownBug]:
    """Read the bundles, folders or zips, at or below `path`. A damaged one gives only a warning."""
    if not path.exists():
        raise TriageError(f"no such folder: {path}", "give --known a folder of bundles")
    files = files_below(path, "give --known a folder of bundles alone") if path.is_dir() else []
    folders = {file.parent for file in files if file.name == REPORT}
    zips = [path] if path.is_file() else [file for file in files if file.suffix == ".zip"]
    zips = [file for file in zips if file.with_suffix("") not in folders]  # not the same one twice
    known = []
    for bundle in sorted([*folders, *zips]):
        try:
            report = read_report(bundle)
        except (TriageError, OSError) as error:
            warn(f"{bundle} is skipped: {error}")
            continue
        if report and report.failure:
            known.append(KnownBug(bundle, report.failure.to_failure()))
    if not known:
        warn(f"{path} holds no bundle with a failure")
    return known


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

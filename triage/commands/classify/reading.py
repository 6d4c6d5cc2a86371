"""Reads every failure out of one log, as a stream."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from triage.classifiers import Failure, Kind, meaning
from triage.classifiers.evidence import Evidence
from triage.classifiers.kinds.runtime_error import misuse_hint
from triage.classifiers.lines import windows
from triage.classifiers.run import Run, failed_runs
from triage.classifiers.splitting import split_runs
from triage.commands.classify.rules import UserRule, first_hit, without_ignored
from triage.errors import TriageError
from triage.frontends.command_parser import RUNTIME, find_commands
from triage.system.text import open_text

_CHUNK_CHARACTERS = 1 << 16
# How gzip, zip, xz, zstd and bzip2 files start, once decoded.
_COMPRESSED_STARTS = ("\x1f\ufffd", "PK\x03\x04", "\ufffd7zXZ", "(\ufffd/\ufffd", "BZh91AY&SY")


@dataclass(frozen=True)
class Finding:
    """One failure in the log at `path`, with a sentence that gives its `meaning`.

    `command` and `run_command` are the compile and the run that failed, where the log shows them.
    """

    path: str
    failure: Failure
    meaning: str
    command: tuple[str, ...] | None
    run_command: tuple[str, ...] | None = None


def read_log(
    path: str | Path, rules: Sequence[UserRule] = (), warn: Callable[[str], None] = lambda _: None
) -> list[Finding]:
    """Find every root cause in a file, or in standard input for `-`, in order."""
    findings: list[Finding] = []
    # Test runners print a failure again in their summary. Such repeats are merged into the first.
    positions: dict[str, int] = {}
    with open_text(path) as file:
        parts = (without_ignored(window, rules) for window in windows(_chunks(file, str(path))))
        for run in failed_runs(split_runs(parts, [rule.pattern for rule in rules if rule.kind])):
            for finding in _findings_in(run, str(path), rules, warn):
                key = f"{finding.failure.signature}\n{finding.failure.message}"
                at = positions.get(key)
                has_own_command = run.typed or run.executed
                if at is not None and not has_own_command and _is_repeat(finding, findings[at]):
                    first = findings[at]
                    findings[at] = replace(first, command=first.command or finding.command)
                else:
                    positions[key] = len(findings)
                    findings.append(finding)
    return findings


def _is_repeat(later: Finding, first: Finding) -> bool:
    """Tell whether a finding is an earlier failure printed again, and not a second failure."""
    commands = {later.command, first.command} - {None}
    has_one_command = len(commands) == 1 or first.run_command is not None
    return has_one_command and later.failure.bug.matches(first.failure.bug)


def _findings_in(
    run: Run, path: str, rules: Sequence[UserRule], warn: Callable[[str], None]
) -> list[Finding]:
    """List a run's failures. A bug in several dispatches of one compile is one finding."""
    command = run_command = None
    try:
        commands = find_commands(run.reported) or find_commands(run.typed)[-1:]
        command = commands[0].argv if commands else None
        run_command = next((each.argv for each in find_commands(run.executed, RUNTIME)), None)
    except TriageError as error:
        warn(f"{path}: {error}, so it is not shown")
    found: dict[str, Finding] = {}
    for evidence in run.causes:
        for failure, explanation in _failures_in(evidence, rules):
            found.setdefault(
                failure.signature, Finding(path, failure, explanation, command, run_command)
            )
    return list(found.values())


def _failures_in(evidence: Evidence, rules: Sequence[UserRule]) -> Iterator[tuple[Failure, str]]:
    """Yield each failure with its meaning. A user's rule takes the place of ours."""
    built_in = evidence.failure()
    hits = [hit for line in evidence.watched if (hit := first_hit(line, rules))]
    for hit in hits:
        failure = hit.failure(built_in)
        yield failure, hit.rule.meaning or meaning(failure)
    if built_in and not hits:
        yield built_in, _explain_misuse(built_in) or meaning(built_in)


def _explain_misuse(failure: Failure) -> str | None:
    hint = misuse_hint(failure.message) if failure.kind is Kind.RUNTIME_ERROR else None
    return hint and f"The runtime refused how it was called, which is seldom a bug: {hint}."


def _chunks(file: TextIO, name: str) -> Iterator[str]:
    chunk = file.read(_CHUNK_CHARACTERS)
    if chunk.startswith(_COMPRESSED_STARTS):
        raise TriageError(f"{name} is compressed", "unpack it, or pipe it to `triage classify -`")
    while chunk:
        yield chunk
        chunk = file.read(_CHUNK_CHARACTERS)

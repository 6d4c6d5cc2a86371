"""`triage classify`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options
from triage.system.plurals import counted

if TYPE_CHECKING:
    from triage.bundle.known import KnownBugs
    from triage.commands.classify.reading import Finding

_PATH = click.Path(path_type=Path, readable=False)


@click.command("classify")
@click.argument("paths", metavar="LOG...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--rules",
    "rule_files",
    metavar="FILE.yaml",
    multiple=True,
    type=_PATH,
    help="A file of your own rules for naming failures.",
)
@click.option(
    "--known",
    "known_folders",
    metavar="DIR",
    multiple=True,
    type=_PATH,
    help="Say when a failure matches a bundle in this folder.",
)
@options.as_json
def command(
    paths: tuple[str, ...],
    rule_files: tuple[Path, ...],
    known_folders: tuple[Path, ...],
    as_json: bool,
) -> None:
    """Name every failure in each LOG, and group them by bug. `-` is standard input.

    \b
    Examples:
      triage classify ci-logs/*.txt --known bundles/
      ninja 2>&1 | triage classify -
    """
    from triage.bundle.known import KnownBugs, load_known
    from triage.cli import terminal
    from triage.commands.classify.reading import read_log
    from triage.commands.classify.rules import load_rules

    def warn(text: str) -> None:
        terminal.progress("warning", text)

    rules = [rule for file in rule_files for rule in load_rules(file)]
    known = KnownBugs(bug for folder in known_folders for bug in load_known(folder, warn))
    logs = {path: read_log(path, rules, warn) for path in dict.fromkeys(paths)}
    findings = [finding for log in logs.values() for finding in log]
    if as_json:
        entries = [_log_json(path, logs[path], known) for path in paths]
        terminal.show_json({"logs": entries, "groups": _groups_json(findings)})
    else:
        _show(logs, known)
    raise SystemExit(0 if findings else 1)


def _log_json(path: str, log: list["Finding"], known: "KnownBugs") -> dict[str, Any]:
    failures = [finding.failure.to_json() | _facts(finding, known) for finding in log]
    if not log:
        nothing = dict.fromkeys(("failure", "meaning", "command", "run_command", "next"))
        return {"path": path, **nothing, "known": [], "failures": []}
    return {"path": path, "failure": failures[0], **_facts(log[0], known), "failures": failures}


def _facts(finding: "Finding", known: "KnownBugs") -> dict[str, Any]:
    from triage.commands.classify.advice import next_command

    bundles = known.bundles_of(finding.failure)
    return {
        "meaning": finding.meaning,
        "command": finding.command,
        "run_command": finding.run_command,
        "known": [str(bundle) for bundle in bundles],
        "next": next_command(finding.failure, finding.command, finding.run_command, bundles),
    }


def _groups_json(findings: Sequence["Finding"]) -> list[dict[str, Any]]:
    by_signature: dict[str, list[Finding]] = {}
    for finding in findings:
        by_signature.setdefault(finding.failure.signature, []).append(finding)
    return [
        {
            "signature": signature,
            "paths": _paths(group),
            "passes": sorted({name for each in group if (name := each.failure.pass_name)}),
        }
        for signature, group in by_signature.items()
    ]


def _paths(group: Sequence["Finding"]) -> list[str]:
    return list(dict.fromkeys(finding.path for finding in group))


def _show(logs: dict[str, list["Finding"]], known: "KnownBugs") -> None:
    """Print each bug once, the most frequent first, using a finding that has a command.

    A bug that is never the first in its log may only be a consequence, so it is shown briefly.
    """
    from triage.classifiers import group_by_bug
    from triage.cli import terminal
    from triage.system.escaping import one_line

    findings = [finding for log in logs.values() for finding in log]
    groups = group_by_bug(findings, lambda finding: finding.failure.bug)
    several = len(logs) > 1 or len(findings) > 1
    for group in sorted(groups, key=len, reverse=True):
        shown = max(group, key=lambda finding: (bool(finding.run_command), bool(finding.command)))
        facts = _facts(shown, known)
        is_first = any(finding is logs[finding.path][0] for finding in group)
        terminal.show_failure(shown.failure, briefly=not is_first)
        rows = [("meaning", facts["meaning"])] if is_first else []
        rows += [("known", path) for path in facts["known"]]
        for path, times in Counter(finding.path for finding in group if several).items():
            rows.append(("log", f"{path} ({times} times)" if times > 1 else path))
        for label, text in rows:
            terminal.line(label, one_line(text, 1000))
        terminal.show_next(facts["next"], "next" if is_first else "then")
        if several:
            terminal.out.print()
    for path in (path for path, log in logs.items() if not log):
        terminal.out.print(f"no failure found in {one_line(path, 1000)}")
    if several and groups:
        terminal.out.print(
            f"{counted(len(groups), 'bug')} in {counted(len(_paths(findings)), 'log')}"
        )

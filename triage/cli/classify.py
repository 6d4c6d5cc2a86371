"""`triage classify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from triage.cli import options

if TYPE_CHECKING:
    from triage.commands.classify.known import KnownBug
    from triage.commands.classify.reading import Log

_PATH = click.Path(path_type=Path, readable=False)


@click.command("classify")
@click.argument("paths", metavar="LOG...", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--rules", "rule_files", metavar="FILE.yaml", multiple=True, type=_PATH, help="Your own rules."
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
    """Name the failure in each LOG, and group the logs by bug. `-` is standard input.

    \b
    Examples:
      triage classify ci-logs/*.txt --known bundles/
      ninja 2>&1 | triage classify -
    """
    from triage.cli import terminal
    from triage.commands.classify.known import load_known
    from triage.commands.classify.reading import group_by_bug, read_log
    from triage.commands.classify.rules import load_rules

    def warn(text: str) -> None:
        terminal.progress("warning", text)

    rules = [rule for file in rule_files for rule in load_rules(file)]
    known = [bug for folder in known_folders for bug in load_known(folder, warn)]
    read = {path: read_log(path, rules) for path in dict.fromkeys(paths)}
    logs = [read[path] for path in paths]
    groups = group_by_bug(list(read.values()))
    if as_json:
        grouped = [
            {"signature": signature, "paths": [log.path for log in group]}
            for signature, group in groups.items()
        ]
        terminal.show_json({"logs": [_to_json(log, known) for log in logs], "groups": grouped})
    else:
        _show(list(groups.values()), [log for log in read.values() if not log.failure], known)
    raise SystemExit(0 if groups else 1)


def _to_json(log: "Log", known: Sequence["KnownBug"]) -> dict[str, Any]:
    from triage.commands.classify.advice import next_command

    failure = log.failure
    bundles = [bug.bundle for bug in known if failure and bug.matches(failure)]
    return {
        "path": log.path,
        "failure": failure and failure.to_json(),
        "meaning": log.meaning,
        "command": log.command,
        "known": [str(bundle) for bundle in bundles],
        "next": failure and next_command(failure.kind, log.command, bundles),
    }


def _show(groups: list[list["Log"]], clean: list["Log"], known: Sequence["KnownBug"]) -> None:
    """The bug with the most logs comes first, shown by a log that holds a command."""
    from triage.cli import terminal
    from triage.system.inert import one_line

    several = sum(map(len, groups)) + len(clean) > 1
    for group in sorted(groups, key=len, reverse=True):
        log = next((log for log in group if log.command), group[0])
        assert log.failure is not None
        facts = _to_json(log, known)
        terminal.show_failure(log.failure)
        rows = [("meaning", facts["meaning"]), *(("known", path) for path in facts["known"])]
        rows += [("log", member.path) for member in group if several]
        for label, text in rows:
            terminal.out.print(terminal.labelled(label, one_line(text, 1000)))
        terminal.show_next(facts["next"])
        if several:
            terminal.out.print()
    for log in clean:
        terminal.out.print(f"no failure found in {one_line(log.path, 1000)}")
    if several and groups:
        failed = sum(map(len, groups))
        terminal.out.print(f"{_count(len(groups), 'bug')} in {_count(failed, 'log')}")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"

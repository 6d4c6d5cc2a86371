"""Rewrites the option table in reference.md from the commands' own options."""

import re
from pathlib import Path

import click

from triage.cli.main import cli

DOCS = Path(__file__).resolve().parent
_TABLE = re.compile(r"^\| Option \|.*\n(?:\|.*\n)+", re.MULTILINE)


def option_table() -> str:
    """Returns a row for each option, with the help text of the first command that takes it."""
    context, rows = click.Context(cli), {}
    for name in cli.list_commands(context):
        for option in cli.get_command(context, name).params:
            if isinstance(option, click.Option):
                rows.setdefault(option.opts[-1], (option, []))[1].append(name)
    lines = ["| Option | Commands | Meaning [default] |", "|---|---|---|"]
    for option, commands in rows.values():
        usage = option.get_help_record(context)[0].replace("|", "\\|")
        taken_by = (
            "all" if len(commands) == len(cli.list_commands(context)) else ", ".join(commands)
        )
        lines.append(f"| `{usage}` | {taken_by} | {option.help} |")
    return "\n".join([*lines, ""])


def reference() -> str:
    return _TABLE.sub(lambda _: option_table(), (DOCS / "reference.md").read_text())


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference())

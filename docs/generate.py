"""Writes the option table of reference.md and, with --picture, the README's picture of a run."""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click
from rich.console import Console
from rich.text import Text

from triage.cli.main import cli

DOCS = Path(__file__).resolve().parent
_TABLE = re.compile(r"^\| Option \|.*\n(?:\|.*\n)+", re.MULTILINE)
_PICTURED = "triage reduce samples/wrong-result.mlir --run"
_COLUMNS = 100


def option_table() -> str:
    """Each option once, in the words of the first command that has it."""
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


def picture() -> str:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(DOCS.parent / "samples", Path(folder, "samples"))
        argv = [sys.executable, "-m", *shlex.split(_PICTURED)]
        coloured = {**os.environ, "FORCE_COLOR": "1"}
        done = subprocess.run(argv, cwd=folder, env=coloured, capture_output=True, check=True)
    console = Console(record=True, width=_COLUMNS, file=io.StringIO())
    for line in [f"$ {_PICTURED}", *done.stdout.decode().splitlines()]:
        console.print(Text.from_ansi(line), no_wrap=True, overflow="ellipsis")
    # A picture in a README may load no font from elsewhere.
    return re.sub(r"@font-face \{.*?\}", "", console.export_svg(title="triage"), flags=re.DOTALL)


if __name__ == "__main__":
    (DOCS / "reference.md").write_text(reference())
    if "--picture" in sys.argv:
        (DOCS / "run.svg").write_text(picture())

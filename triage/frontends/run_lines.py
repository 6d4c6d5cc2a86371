"""Reads the compiler's command from a file's `// RUN:` lines, as LLVM's lit would."""

import re
from dataclasses import replace
from pathlib import Path

from triage.errors import TriageError
from triage.frontends.command_parser import Command, find_commands

# Stands for lit's `%s`. The suffix makes the parser of commands take it for the input.
THIS_FILE = "%s.mlir"

_RUN = re.compile(r"^[^\S\n]*//[^\S\n]*RUN:(.*)", re.MULTILINE)
_SUBSTITUTION = re.compile(r"%(%|/?[sSptT](?![a-zA-Z]))")


def command_in_run_lines(text: str, name: str, folder: Path) -> Command | None:
    """The file's one `iree-compile` or `iree-opt` command, whose input is spelled `THIS_FILE`."""
    script = "\n".join(line.strip() for line in _RUN.findall(text)).replace("\\\n", " ")
    # Other substitutions wait until the words are split, since a folder may hold any character.
    commands = find_commands(re.sub(r"(?<![^\s\"'<])%/?s(?![^\s\"'|>;])", THIS_FILE, script))
    if any(command.piped for command in commands):
        raise TriageError(
            f"the RUN line of {name} pipes one command into another",
            "run the first yourself, and give its result with the second's flags after `--`",
        )
    on_this_file = [c for c in commands if THIS_FILE in (*c.argv, c.stdin)]
    commands = on_this_file or commands
    if len(commands) > 1:
        raise TriageError(
            f"{name} has RUN lines for {len(commands)} different commands",
            "choose one: pass its flags after `--`, or all of it with --command",
        )
    if not commands:
        return None

    def value_of(found: re.Match[str]) -> str:
        values = {"%": "%", "s": str(folder / Path(name).name), "t": "temporary", "T": "."}
        return values.get(found[1][-1], str(folder))

    words = (w if w == THIS_FILE else _SUBSTITUTION.sub(value_of, w) for w in commands[0].argv)
    return replace(commands[0], argv=tuple(words))

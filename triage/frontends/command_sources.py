"""Reads the one command in the value of `--command`, or in a file that a tool saved."""

import re
from dataclasses import dataclass
from pathlib import Path

from triage.errors import TriageError
from triage.frontends.command_parser import Command, find_commands
from triage.system.size_limits import COMMAND_CHARACTERS
from triage.system.text import STDIN, open_text, read_text

# A log is searched a block at a time. A block holds several of the longest commands allowed, so
# that there is room to cut between two.
_BLOCK_CHARACTERS = 4 * COMMAND_CHARACTERS
# Two different commands are already too many, so this only bounds the memory for a long log.
_MAX_COMMANDS = 1000
# Enough to see past the indentation on either side of a line break.
_CONTEXT_CHARACTERS = 200
# Lines that do not make a paste a log: comments, fences, set-up, and continued lines.
_NOT_OUTPUT = re.compile(
    r"[\\`^][^\S\n]*\n|^[^\S\n]*(?:#(?!\d)|```|--?[a-z]|(?:\$ )?(?:cd|export) (?!.*iree-\w+ )).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Paste:
    """A command that the user pasted, with the folder of the file that it came in.

    A command alone is `trusted`, since the user has seen it. One that is buried in a log is not.
    """

    command: Command
    origin: str
    folder: Path
    trusted: bool


def read_pasted(given: str) -> Paste:
    """Read the value of `--command`: the text itself, `@FILE`, or `@-` for standard input."""
    if not given.startswith("@"):
        command = _only_command(find_commands(given), "the text of --command")
        return Paste(command, "the pasted command", Path.cwd(), _stands_alone(command, given))
    file = given[1:]
    name = "standard input" if file == STDIN else file
    commands, start = _search_log(file)
    command = _only_command(commands, name)
    folder = Path(file).absolute().parent
    return Paste(command, f"the command in {name}", folder, _stands_alone(command, start))


def read_saved(path: Path, name: str) -> Command:
    """Read the command that a tool saved in a file.

    IREE's Python bindings join the words with spaces and no quotes, as they do in their errors. BOO
    may quote them.
    """
    text = read_text(path).strip()
    if "\n" not in text and not re.search(r"""(?:^|[ =])['"]""", text):
        text = f"Invoked with: iree-compile {text}"
    return _only_command(find_commands(text), name)


def _search_log(file: str) -> tuple[list[Command], str]:
    """Return the commands in a file of any size, and the file's first block."""
    found: dict[tuple[str, ...], Command] = {}
    with open_text(file) as stream:
        text = start = stream.read(_BLOCK_CHARACTERS)
        while text:
            following = stream.read(_BLOCK_CHARACTERS)
            cut = _last_boundary(text) if following else len(text)
            for command in find_commands(text[:cut]):
                if command.failed or len(found) < _MAX_COMMANDS:
                    found[command.argv[1:]] = command
            text = text[cut:] + following
    commands = list(found.values())
    return [command for command in commands if command.failed] or commands, start


def _last_boundary(text: str) -> int:
    """Find where to cut a block: the start of a late line that continues no command.

    If there is no such line, the cut leaves so much of the last command before it that the command
    is refused as too long.
    """
    cut, floor = len(text) - COMMAND_CHARACTERS, len(text) - 3 * COMMAND_CHARACTERS
    position = len(text)
    while (position := text.rfind("\n", floor, position)) > 0:
        above = text[max(position - _CONTEXT_CHARACTERS, 0) : position]
        below = text[position : position + _CONTEXT_CHARACTERS]
        is_linked = above.rstrip().endswith(("\\", "`", "^", ":")) or "FAILED: " in above
        if (
            not is_linked
            and len(below) == _CONTEXT_CHARACTERS
            and not below.lstrip().startswith("-")
        ):
            return position + 1
    return cut


def _stands_alone(command: Command, text: str) -> bool:
    """Whether the text holds only the command and its set-up, and no output of any program."""
    text = text.replace("\r\n", "\n")
    for word in command.argv:
        if "\n" in word:  # such as a pipeline that is laid out between quotes
            text = text.replace(word[word.index("\n") :], "", 1)
    lines = _NOT_OUTPUT.sub("", text).split("\n")
    return not command.failed and sum(bool(line.strip()) for line in lines) <= 1


def _only_command(commands: list[Command], name: str) -> Command:
    if not commands:
        raise TriageError(
            f"{name} holds no iree-compile or iree-opt command",
            "paste the whole command, with its arguments, or write @FILE to read it from a file",
        )
    if any(command.piped for command in commands) and len(commands) > 1:
        raise TriageError(
            f"{name} pipes one command into another",
            "run the first yourself, and give its result as INPUT to the second",
        )
    if len(commands) > 1:
        shown = "".join(f"\n  {' '.join(command.argv)[:150]}" for command in commands[:3])
        raise TriageError(
            f"{name} holds {len(commands)} different commands",
            "pass only the one that fails to --command; `triage classify` finds it in a log. "
            f"They begin:{shown}",
        )
    return commands[0]

"""The text of a command in a log, and which compile wrote the module that a run loads."""

import re
from collections.abc import Sequence

from triage.classifiers.lines import Line, continues_command

# The file that a compile writes:
#   -o model.vmfb
#   > model.vmfb
_OUTPUT = r"""(?<![\w-])-o(?:=|["']?,? +(?:\\\s+)?)["']?([^\s"']+)|> *(\S+\.vmfb)"""
_MODULE = r"""--module[= ]["']?([^\s"']+)"""
# The oldest are forgotten beyond this, so that memory does not grow with the log.
_MAX_MODULES = 4096


class ModuleCommands:
    """The latest command that wrote each module, by the name of its file."""

    def __init__(self) -> None:
        self._commands: dict[str, str] = {}

    def note(self, command: str) -> None:
        """Remember a compile command under the name of the module that it writes."""
        found = re.search(_OUTPUT, command)
        name = _file_name(found[1] or found[2]) if found else "-"  # which a pipe passes on
        self._commands.pop(name, None)
        self._commands[name] = command
        if len(self._commands) > _MAX_MODULES:
            del self._commands[next(iter(self._commands))]

    def for_run(self, run_command: str) -> str:
        """The command that wrote the module which this command loads, or an empty string."""
        names = map(_file_name, re.findall(_MODULE, run_command))
        return next(filter(None, map(self._commands.get, names)), "")


def lines_of_command(first: Line) -> list[Line]:
    """The lines of the command that starts here. A window holds all of an acceptable command."""
    lines = [first.whole]
    for later in first.following(len(first.window.text)):
        if not continues_command(lines[-1].text, later.text):
            return lines
        lines.append(later.whole)
    return lines


def joined(lines: Sequence[Line]) -> str:
    # `Invoked with:` is known by the indentation of the line below it.
    return "\n ".join(line.text for line in lines)


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]

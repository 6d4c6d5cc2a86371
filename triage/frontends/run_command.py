"""Reads a pasted `iree-run-module` command, or a flag file of that tool."""

import re
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.flags import RUN_SETUP_FLAG, Flags, flag_name, flag_value
from triage.compiler.runtime import COMPARISON_FLAG
from triage.errors import TriageError
from triage.frontends.paths import locate
from triage.frontends.shell_words import split_step
from triage.system.events import note
from triage.system.size_limits import FLAG_FILES, check_command_length
from triage.system.text import read_text

_PROGRAM = re.compile(r"""iree-(?:run|benchmark)-module(?:\.exe)?["']?(?=\s)""")
# The flags that triage reads and then writes itself, so that leaving them out needs no note.
_REPLACED = re.compile(
    r"module|function|device|input|output\w*|expected_\w+|equality_mode|benchmark_\w+"
)


@dataclass(frozen=True)
class RunCommand:
    """The flags of a pasted `iree-run-module` command. Its paths start from `folder`."""

    flags: Flags
    folder: Path

    def values(self, name: str) -> list[str]:
        return [flag_value(flag) for flag in self.flags if flag_name(flag) == name]

    def thresholds(self) -> dict[str, str]:
        """The flags that say how results are compared, by name."""
        names = (name for name in self.flags.names if re.fullmatch(COMPARISON_FLAG, name))
        return {name: self.flags.value(name) or "" for name in names}

    def parameters(self) -> list[str]:
        """Return the values of its `--parameters`, ready to be used from any folder."""
        return [absolute_file(value, self.folder) for value in self.values("parameters")]

    def runtime_flags(self) -> tuple[str, ...]:
        """The flags that set up the device, with their paths made absolute."""
        kept = [f"--device={device}" for device in self.values("device")[1:]]
        for flag in self.flags:
            name = flag_name(flag)
            if name == "parameters":
                continue
            if name == "executable_plugin":
                kept.append(f"--{name}={absolute_file(flag_value(flag), self.folder)}")
            elif re.fullmatch(RUN_SETUP_FLAG, name):
                kept.append(flag)
            elif not _REPLACED.fullmatch(name):
                note(f"{flag} is left out of the run")
        return tuple(kept)


def read_run_command(given: str) -> RunCommand:
    """Read the value of `--run-command`: the text itself, or `@FILE`.

    The module that it names is ignored, since a fresh one is compiled.
    """
    path = _existing_file(given[1:], Path.cwd()) if given.startswith("@") else None
    text = (read_text(path) if path else given).replace("\r\n", "\n")
    program = _PROGRAM.search(re.sub(r"(?m)^\s*#.*", lambda found: " " * len(found[0]), text))
    if program:
        words = list(split_step(text, program.end()).words)
    else:
        words = _read_flag_file(text, path.name) if path else list(split_step(text.strip()).words)
    if program or not path:
        check_command_length(words)
    if not words or not words[0].startswith("-"):
        raise TriageError(
            "--run-command holds no iree-run-module command",
            "paste the whole command, with its flags, or write @FILE to read it from a file",
        )
    folder = path.parent if path and not program else Path.cwd()
    return RunCommand(_with_flag_files(Flags.parse(words), folder), folder)


def absolute_file(value: str, folder: Path) -> str:
    """Make the path in `FILE` or `SCOPE=FILE` absolute."""
    scope, equals, name = value.partition("=")
    if not equals or locate(value, folder):
        return str(_existing_file(value, folder))
    return f"{scope}={_existing_file(name, folder)}"


def _with_flag_files(flags: Flags, folder: Path) -> Flags:
    """Replace each `--flagfile` with the flags in that file."""
    for _ in range(FLAG_FILES):
        at = next((at for at, flag in enumerate(flags) if flag_name(flag) == "flagfile"), None)
        if at is None:
            return flags
        name = flag_value(flags[at])
        inside = _read_flag_file(read_text(_existing_file(name, folder)), name)
        flags = Flags((*flags[:at], *inside, *flags[at + 1 :]))
    raise TriageError(f"the command names more than {FLAG_FILES} flag files", "check for a loop")


def _read_flag_file(text: str, name: str) -> list[str]:
    """Read a flag file as the runtime does: one flag to a line, whose value may be quoted."""
    flags = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line.startswith(("#", "//")):
            continue
        if not line.startswith("-"):
            raise TriageError(
                f"{name}:{number}: {line[:40]!r} is not a flag",
                "put each flag on one line with all of its value, as iree-run-module needs",
            )
        flag, equals, value = map(str.strip, line.partition("="))
        is_quoted = len(value) > 1 and value[0] == value[-1] == '"'
        flags.append(flag + equals + (value[1:-1] if is_quoted else value))
    return flags


def _existing_file(name: str, folder: Path) -> Path:
    path = locate(name, folder)
    if path is None:
        raise TriageError(f"no such file: {name}", f"paths start from {folder}")
    return path.absolute()

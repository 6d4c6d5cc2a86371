"""Takes a command apart into its input, its flags and its compiler."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from triage.compiler.case import Tool
from triage.compiler.flags import (
    NO_FLAGS,
    Flags,
    flag_name,
    flag_value,
    is_bare,
    side_files,
    with_value,
)
from triage.compiler.toolchain import Toolchain, find_toolchain
from triage.errors import TriageError
from triage.frontends import safety
from triage.frontends.command_parser import Command
from triage.frontends.flag_files import expand_flag_files, values_needed
from triage.frontends.paths import base_name, exists, is_ir_name, locate
from triage.system.events import note
from triage.system.process import Limits, is_program
from triage.system.text import STDIN

_NEEDS_SHELL = re.compile(r"\$[\w{(]|`|%\w+%$")
_NAMES_SIDE_FILE = re.compile(
    r"spec-(path|filename)$|dialect-library$|link-bitcode$|parameter-import$|import-parameters$"
)
# Older Python bindings name the linker that comes with the compiler, which finds it by itself.
_OWN_LINKER = re.compile(r"-+iree-llvm(cpu)?-embedded-linker-path=(.*[/\\])?iree-lld(\.exe)?")
_NAMES_SCRIPT = re.compile(r"spec|library|patterns|substitute")
# Each longer try costs a look at the disk, and real paths hold few spaces.
_MAX_WORDS_IN_PATH = 8
_PASS_FLAGS_HINT = "if you trust it, pass the flags yourself after `--`"


@dataclass(frozen=True)
class Invocation:
    """A command that was taken apart. `source` is its input as spelled, if it has one.

    `origin` says where the command was found. It is `trusted` if the user wrote or pasted just that
    command.
    """

    tool: Tool
    flags: Flags
    folder: Path
    origin: str
    trusted: bool = False
    source: str | None = None
    env: tuple[tuple[str, str], ...] = ()


def typed_by_user(tool: Tool, flags: Flags = NO_FLAGS) -> Invocation:
    """The command that the user would type in the working directory."""
    return Invocation(tool, flags, Path.cwd(), "", trusted=True)


def input_of(invocation: Invocation, *fallbacks: Path) -> str:
    """Find the command's input file, in its own folder or else in one of the `fallbacks`."""
    spelled = invocation.source
    if spelled is None:
        raise TriageError(
            f"{invocation.origin} names no input file: it read its IR from standard input",
            "give the IR as INPUT too. From Python, IREE_SAVE_TEMPS=DIR saves it",
        )
    if path := locate(spelled, invocation.folder):
        return spelled if path == Path.cwd() / spelled else str(path)
    for folder in fallbacks:
        if path := locate(spelled, folder) or locate(base_name(spelled), folder):
            note(f"there is no {invocation.folder / spelled}, so {path} is used")
            return str(path)
    raise TriageError(
        f"no such file: {spelled}, the input of {invocation.origin}",
        "run triage in the folder where the command ran, or give the file as INPUT too",
    )


def take_apart(
    command: Command, folder: Path, toolchain: Toolchain, origin: str, *, trusted: bool = False
) -> Invocation:
    """Separate a command's input from its flags. Its paths start from `folder`."""
    words = _rejoin_paths(expand_flag_files(command.argv[1:], folder), folder)
    sources, flags = _split_sources(words, folder, toolchain)
    for word in sources:
        if _NEEDS_SHELL.match(word) and not is_ir_name(word) and not locate(word, folder):
            raise TriageError(
                f"{origin} holds {word}, which only a shell can expand", "write out its value"
            )
    if len(sources) > 1:
        raise TriageError(
            f"{origin} has {len(sources)} words that could be the input: {', '.join(sources)}",
            "quote any path that holds a space, and write flags as --name=value",
        )
    source = command.stdin if sources in ([], [STDIN]) else sources[0]
    tool: Tool = "iree-opt" if "iree-opt" in base_name(command.argv[0]) else "iree-compile"
    return Invocation(tool, flags.without("o"), folder, origin, trusted, source, command.env)


def toolchain_of(
    command: Command,
    folder: Path,
    limits: Limits | None,
    *,
    trusted: bool,
    never_inside: Path | None = None,
) -> Toolchain:
    """Find the build that the command names, or else fall back to the default one.

    A program inside `never_inside` came with the input, so it is not run.
    """
    spelled = command.argv[0]
    env = dict(_expand_variables(command.env)) if trusted else {}
    program = locate(spelled, folder)
    if spelled == base_name(spelled):
        return find_toolchain(None, limits, env)
    if program is None or not is_program(program):
        note(f"the command's compiler, {spelled}, is not on this machine")
        return find_toolchain(None, limits)
    if never_inside and program.resolve().is_relative_to(never_inside.resolve()):
        note(f"{spelled} came with the input, so it is not run; to use it, pass --compiler")
        return find_toolchain(None, limits)
    if program.name != "iree-opt":
        return find_toolchain(program.absolute(), limits, env)
    if (beside := program.with_name("iree-compile")).is_file():
        return find_toolchain(beside.absolute(), limits, env)
    return Toolchain(program.absolute(), program.absolute(), limits or Limits())


def made_safe(invocation: Invocation, own_flags: Sequence[str] = ()) -> Invocation:
    """Add the user's own flags, and screen those of a command that is not trusted.

    A dangerous flag raises an error, and a variable that is not known to be harmless is left out.
    The user's flags replace those of the same name, which are then not screened.
    """
    flags = invocation.flags.without(*map(flag_name, own_flags))
    env = invocation.env
    if not invocation.trusted:
        flags = Flags(flag for flag in flags if not _OWN_LINKER.fullmatch(flag))
        for flag in flags:
            if reason := safety.hazard(flag):
                raise TriageError(
                    f"{invocation.origin} has a flag that {reason}: {flag}", _PASS_FLAGS_HINT
                )
        env = tuple(pair for pair in env if safety.is_harmless_variable(*pair))
        for name, value in invocation.env:
            if (name, value) not in env and os.environ.get(name) != value:
                note(f"{name} from {invocation.origin} is not set; if you trust it, export it")
    return replace(invocation, flags=flags.adding(*own_flags), env=_expand_variables(env))


def _expand_variables(env: Sequence[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Expand `~` and `$NAME` in the values, as a shell would."""
    return tuple((name, os.path.expandvars(os.path.expanduser(value))) for name, value in env)  # noqa: PTH111


def refuse_scripts_that_run_programs(flags: Sequence[str], folder: Path, origin: str) -> None:
    """Raise if the flags name a transform script, such as a tuning spec, that runs a program."""
    scripts = [flag for flag in flags if _NAMES_SCRIPT.search(flag)]
    for path in side_files(scripts, folder):
        if path.is_file() and safety.script_runs_program(path):
            raise TriageError(
                f"{origin} names {path.name}, which runs another program",
                _PASS_FLAGS_HINT,
            )


def find_side_files(flags: Sequence[str], folder: Path, beside: Path) -> Flags:
    """Point flags from another machine at the files of the same name beside the input.

    The compiler's complaint about a missing file would be taken for the failure.
    """

    def found(spelled: str, flag: str) -> str:
        if path := locate(spelled, folder):
            return spelled if path == folder / spelled else str(path)
        prefix, equals, rest = spelled.partition("=")  # a scope or an architecture
        if equals:
            return f"{prefix}={found(rest, flag)}"
        rest, at, entry_point = spelled.rpartition("@")
        if at:
            return f"{found(rest, flag)}@{entry_point}"
        if path := locate(base_name(spelled), beside):
            note(f"there is no {spelled}, so {path} is used")
            return str(path)
        raise TriageError(
            f"no such file: {spelled}, which --{flag_name(flag)} names",
            f"put {base_name(spelled)} beside the input",
        )

    def in_flag(flag: str) -> str:
        value = flag_value(flag)
        if not value or not _NAMES_SIDE_FILE.search(flag_name(flag)):
            return flag
        paths = [value] if locate(value, folder) else value.split(",", 64)
        return with_value(flag, ",".join(found(path, flag) for path in paths))

    return Flags(map(in_flag, flags))


def _rejoin_paths(words: list[str], folder: Path) -> list[str]:
    """Join the words of a path whose spaces lost their quotes, where the disk shows that."""
    joined: list[str] = []
    index = 0
    while index < len(words):
        end = index + 1
        for last in range(index + 1, min(index + _MAX_WORDS_IN_PATH, len(words))):
            if words[last].startswith("-") and words[last] != "-":
                break
            text = " ".join(words[index : last + 1])
            if _is_one_path(flag_value(text) if text.startswith("-") else text, folder):
                end = last + 1
        joined.append(" ".join(words[index:end]))
        index = end
    return joined


def _is_one_path(text: str, folder: Path) -> bool:
    """Whether the text names a file, or a file yet to be written in a folder that exists."""
    parent, _, name = text.rpartition("/")
    is_output = " " in parent and " " not in name and exists(folder / parent)
    return is_output or bool(text and exists(folder / text))


def _split_sources(words: list[str], folder: Path, toolchain: Toolchain) -> tuple[list[str], Flags]:
    """Separate the words that could be the input from the flags.

    The hard part is to tell `--switch input.mlir` from `--flag value.mlir`. The build's help
    decides, and for flags that it does not list, their names do. After `--`, every word is an
    input.
    """
    end = words.index("--") if "--" in words else len(words)
    guessed = {
        flag_name(flag): bool(_NAMES_SIDE_FILE.search(flag))
        for flag, word in itertools.pairwise(words)
        if is_bare(flag) and _could_be_input(word, folder)
    }
    parsed = Flags.parse(words[:end], {**guessed, **values_needed(words, toolchain)})
    flags = Flags(word for word in parsed if word.startswith("-") and word != STDIN)
    sources = [word for word in parsed if not word.startswith("-") or word == STDIN]
    return sources + words[end + 1 :], flags


def _could_be_input(word: str, folder: Path) -> bool:
    if word.startswith("-"):
        return word == STDIN
    path = locate(word, folder)
    return is_ir_name(word) or bool(_NEEDS_SHELL.match(word)) or bool(path and not path.is_dir())

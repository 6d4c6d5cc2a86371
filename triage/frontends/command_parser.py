"""Finds the commands of the compiler, or of the runtime, in a paste or a log.

First the prefixes that CI systems and build tools put before each line are removed. Then each
mention of a tool's name is read in the syntax that its surroundings suggest: the `Program
arguments:` line of an LLVM crash, the `Invoked with:` line of IREE's Python bindings, a list as
`subprocess` prints it, or else a shell line. A mention counts only if an argument looks like a flag
or an MLIR file. Nothing is expanded or run.
"""

import ast
import codecs
import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

from triage.classifiers.lines import without_escapes
from triage.classifiers.prefixes import prefix_of
from triage.frontends.shell_words import split_step
from triage.system.size_limits import check_command_length

# A tool's name where it starts a command. `%s` takes the tools to look for.
_PROGRAM = (
    r"""iree-(?<![\w.-]iree-)(?:%s)(?:\.exe)?(?=["']?(?:[^\S\n]|\\\n|, |\n *--))"""
    r"(?! [a-z]+(?:[:,] | [A-Za-z]+[:,.]? ))"  # a sentence: "iree-compile crashes when ..."
)
COMPILER = re.compile(_PROGRAM % "compile|opt")
RUNTIME = re.compile(_PROGRAM % "run-module|benchmark-module")
_ANY_PROGRAM = re.compile(_PROGRAM % "compile|opt|run-module|benchmark-module")
# CI time stamps, build tools' tags, pytest's `E`, and the shell's prompt for a continued line.
_LINE_PREFIX = re.compile(
    r"^\ufeff?(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:\[[\w :.-]{1,30}\] )?(?:E {2,})?"
    r"(?:> +(?=-|[^\s|]+\.mlir +\S))?",
    re.MULTILINE,
)
# These find what a shell line sets up before its program.
_ASSIGNMENT = re.compile(r"""(?<!\S)([A-Za-z_]\w*)=("[^"]*"|'[^']*'|[^\s;&|]*)""")
_QUOTED = r"""(?:"[^"]*"|'[^']*'|(?:\\.|[^\s;&|\\])+)"""
_CHANGE_FOLDER = re.compile(rf"(?<![\w/-])(?:cd|pushd) +(?:/[dD] +)?({_QUOTED}) *(?:&&|;|\|\||\n)")
_EXPORT = re.compile(r"(?<![\w/-])export +([^\n]*)")
_PIPED_FILE = re.compile(rf"(?<![\w-])(?:cat|type) +({_QUOTED})\s*\|\s*$")
_LOOKS_LIKE_ARGUMENT = re.compile(r"--?[a-z]|@.|.*\.mlir(bc|\.txt)?$")
_NO_COMPILE = {"--help", "--help-hidden", "--version", "-h"}
_STEP_OR_PROMPT = re.compile(r"&&|[;|$#%>](?=\s)")
# Matches in reversed text, from the program's name back to the start of its path.
_PATH_BACKWARDS = re.compile(r"^(?: \\|[^\s'\"`=(|;&>])*")
# These read the words of LLVM's `Program arguments:` line.
_CRASH_WORD = re.compile(r'"([^"\\]*(?:\\.[^"\\]*)*)"|(\S+)')
_C_ESCAPE = re.compile(rb'\\(?:[\\"nt]|[0-3][0-7][0-7])')
# The items of a list of strings, as Python prints it.
_STRINGS = re.compile(r"""(?:(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?:, |(?=\])))+""")
# How far above a command its `cd` and `export` lines are looked for. This holds a few dozen lines,
# and keeps the search of a long log linear.
_LOOK_BACK_CHARACTERS = 2000
# No log puts more words than this before each line: a job, a step, a time stamp and a tag.
_MAX_PREFIX_WORDS = 12


@dataclass(frozen=True)
class Command:
    """One command, as it was written. `argv[0]` is the program as it was spelled.

    `folder` is where any `cd` before it leads, and `stdin` is the file that is fed to it. `piped`
    says that another program feeds it, and `failed` that the log marks it as the one that failed.
    """

    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...] = ()
    folder: str | None = None
    stdin: str | None = None
    piped: bool = False
    failed: bool = False


def find_commands(text: str, program: re.Pattern[str] = COMPILER) -> list[Command]:
    """The different commands in `text`; only those marked as failed, if there are any.

    Raises if one of them is past the limit of length.
    """
    text = _without_prefixes(without_escapes(text).replace("\r\n", "\n"))
    distinct: dict[tuple[str, ...], Command] = {}
    for command in _scan(text, program):
        check_command_length(command.argv)
        # A crash repeats the command that was typed, but without its `cd` and its variables.
        first = distinct.setdefault(command.argv[1:], command)
        distinct[command.argv[1:]] = replace(first, failed=first.failed or command.failed)
    commands = list(distinct.values())
    return [command for command in commands if command.failed] or commands


def _without_prefixes(text: str) -> str:
    """Remove a log's line prefixes, also from the lines that continue a command.

    A continued line loses its leading words for as long as they match those of the command's first
    line, apart from their numbers.
    """
    text = _LINE_PREFIX.sub("", _without_shared_prefixes(text))
    if "\\\n" not in text:
        return text
    lines = text.split("\n")
    prefix: list[str] = []
    for number in range(1, len(lines)):
        if not lines[number - 1].endswith("\\"):
            prefix = []
            continue
        prefix = prefix or lines[number - 1].split(maxsplit=_MAX_PREFIX_WORDS)[:-1]
        for expected in prefix:
            word, _, rest = lines[number].lstrip().replace("\t", " ", 1).partition(" ")
            if _ANY_PROGRAM.search(f"{expected} ") or _without_numbers(word) != _without_numbers(
                expected
            ):
                break
            lines[number] = rest
    return "\n".join(lines)


def _without_shared_prefixes(text: str) -> str:
    """Take from every line the kind of prefix that a command's line shares with its neighbour.

    On one line alone, what looks like a prefix may be part of the command, as in `gen | tool`.
    """
    lines = text.split("\n")

    def prefix_form_at(number: int) -> str:
        return _without_numbers(prefix_of(lines[number])) if 0 <= number < len(lines) else ""

    forms = set()
    for number, line in enumerate(lines):
        if _ANY_PROGRAM.search(f"{line}\n --"):
            form = prefix_form_at(number)
            if form and form in (prefix_form_at(number - 1), prefix_form_at(number + 1)):
                forms.add(form)
    if not forms:
        return text
    stripped = []
    for line in lines:
        prefix = prefix_of(line)
        is_shared = _without_numbers(prefix) in forms
        stripped.append(line[len(prefix) :].removeprefix(" ") if is_shared else line)
    return "\n".join(stripped)


def _without_numbers(word: str) -> str:
    """Make time stamps and counters compare equal."""
    return re.sub(r"\d+", "0", word)


def _split_unquoted(line: str) -> list[str]:
    """Split words that were joined with spaces. A space inside brackets is part of a value."""
    words: list[list[str]] = []
    depth = 0
    for piece in line.split():
        if depth > 0 and not piece.startswith("--"):
            words[-1].append(piece)
        else:
            words.append([piece])
            depth = 0
        if words[-1][0].startswith("-"):
            depth += sum(map(piece.count, "([{")) - sum(map(piece.count, ")]}"))
    return [" ".join(pieces) for pieces in words]


def _scan(text: str, program: re.Pattern[str]) -> Iterator[Command]:
    """Yield every command of the program that has arguments to work on."""
    position = 0
    while found := program.search(text, position):
        context = text[max(found.start() - _LOOK_BACK_CHARACTERS, position) : found.start()]
        command, position = _read_command(text, found, context.replace("\\\n", "  "))
        arguments = command.argv[1:]
        if any(map(_LOOKS_LIKE_ARGUMENT.match, arguments)) and not _NO_COMPILE & {*arguments}:
            yield command


def _read_command(text: str, found: re.Match[str], context: str) -> tuple[Command, int]:
    """Read the command whose program's name is `found`, and say where to go on looking."""
    earlier, _, before = context.rpartition("\n")
    above = earlier.rpartition("\n")[2]
    is_crash = "Program arguments:" in before
    is_python = "Invoked with:" in before or (
        above.endswith("Invoked with:") and not before.strip()
    )
    if not (is_crash or is_python or text.startswith(("', ", '", '), found.end())):
        command, end = _shell_command(text, found, before, earlier)
        failed = above.lstrip().startswith("FAILED: ") or "Starting program:" in before
        return replace(command, failed=failed), end

    end = text.find("\n", found.end())
    after = text[found.end() : end if end >= 0 else None]
    if is_crash:
        argv = _crash_arguments(before.rpartition("Program arguments:")[2] + found[0] + after)
    elif is_python:
        argv = _python_error(found[0], after)
    else:
        argv = _python_list(before, found[0], after)
    failed = is_crash or is_python or "Error" in before
    return Command(argv, failed=failed), found.end() + len(after)


def _shell_command(
    text: str, found: re.Match[str], before: str, earlier: str
) -> tuple[Command, int]:
    """Read a shell line, with its variables, its `cd` and its standard input.

    `before` is the command's own line up to the program, and `earlier` is the lines above it.
    Returns the command and the position of its end.
    """
    start = found.end()
    if text[start] in "'\"" and text[start] in before:  # the program alone is in quotes
        before, _, folder = before.rpartition(text[start])
        start += 1
    else:
        spelled = "".join(_PATH_BACKWARDS.findall(before[::-1])[:1])[::-1]
        before, folder = before.removesuffix(spelled), spelled.replace("\\ ", " ")
    # All of the command may be in quotes, as in Markdown or after `sh -c`.
    closed = -1
    if before.endswith(("`", "'", '"')):
        closed = text.find(before[-1], start)
    step = split_step(text, start) if closed < 0 else split_step(text[start:closed])

    arguments = [_plain_dashes(word) for word in step.words]
    if arguments and before.count("(") > before.count(")"):  # a subshell
        last = arguments[-1]
        arguments[-1] = last.removesuffix(")") if last.count(")") > last.count("(") else last
    own_part = _STEP_OR_PROMPT.split(before)[-1]
    fed = _PIPED_FILE.search(before)
    steps = f"{earlier}\n{before}"
    exported = (_STEP_OR_PROMPT.split(line)[0] for line in _EXPORT.findall(steps))
    variables = dict(_ASSIGNMENT.findall(" ".join([*exported, own_part])))
    command = Command(
        (folder + found[0], *filter(None, arguments)),
        tuple((name, _unquote(value)) for name, value in variables.items()),
        _folder_after(steps),
        step.stdin or (_unquote(fed[1]) if fed else None),
        piped=not fed and before.rstrip().endswith("|"),
    )
    return command, step.end + (0 if closed < 0 else start)


def _folder_after(steps: str) -> str | None:
    """The folder that the `cd` commands among these steps lead to, if there are any."""
    folder = ""
    for spelled in map(_unquote, _CHANGE_FOLDER.findall(steps)):
        folder = spelled if spelled.startswith(("~", "$")) else str(PurePath(folder, spelled))
    return folder or None


def _crash_arguments(line: str) -> tuple[str, ...]:
    """Split a crash's arguments. LLVM quotes words with spaces, and uses C's escapes."""
    if '"' not in line:
        words = _split_unquoted(line)
    else:
        words = [quoted or bare for quoted, bare in _CRASH_WORD.findall(line)]

    def unescape(escape: re.Match[bytes]) -> bytes:
        return codecs.decode(escape[0], "unicode_escape").encode("latin-1")

    as_bytes = (word.encode(errors="replace") for word in words)
    return tuple(_C_ESCAPE.sub(unescape, word).decode(errors="replace") for word in as_bytes)


def _python_error(name: str, after: str) -> tuple[str, ...]:
    """Split the text of `CompilerToolError`: the tool's name, then the command with its path."""
    program = name
    if again := _ANY_PROGRAM.search(after):
        program, after = after[: again.end()].strip(), after[again.end() :]
    return (program, *_split_unquoted(after))


def _python_list(before: str, name: str, after: str) -> tuple[str, ...]:
    """Split a command that `subprocess` printed as a list."""
    start = before.rpartition("[")[2]
    listed = _STRINGS.match(start + name + after)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the backslashes in a Windows path
            words: list[str] = ast.literal_eval(f"[{listed[0]}]") if listed else []
    except (SyntaxError, ValueError):
        words = []
    return tuple(itertools.dropwhile(lambda word: not word.endswith(name), words))


def _plain_dashes(word: str) -> str:
    """Restore a `--` that a word processor or a chat program has turned into a long dash."""
    return re.sub(r"^[\u2013\u2014]-?(?=[a-z])", "--", word)


def _unquote(word: str) -> str:
    return "".join(split_step(word).words)

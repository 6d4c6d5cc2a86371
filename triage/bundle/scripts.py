"""The commands in a bundle: `// RUN:` lines, shell scripts, and lines to copy."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from triage.bundle.files import PRIVATE_SUFFIX, RUN_FLAGS
from triage.bundle.side_files import HERE, Packed
from triage.compiler.flags import Flags
from triage.compiler.lit.programs import FILECHECK_ENV, KNOWN_PROGRAMS, PACKAGED_FILECHECKS
from triage.compiler.lit.script import FILECHECK, THIS_FILE, LitTest, lit_word
from triage.system.escaping import printable

RUNTIME = "iree-run-module"
MODULE = "repro.vmfb"
_FIND_BUNDLE = 'here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit'
_MAKE_SCRATCH = ["side=$(mktemp -d) || exit", "trap 'rm -rf \"$side\"' EXIT"]
# Linux refuses an argument of more than 128 KiB, and a character takes up to 4 bytes. A longer flag
# goes through a flag file.
_MAX_ARGUMENT_CHARACTERS = 30_000
# `git bisect run` skips a commit on this status.
CANNOT_TEST_STATUS = 125
_FIND_FILECHECK = [
    f"for found in FileCheck {' '.join(PACKAGED_FILECHECKS)}; do",
    '  FILECHECK=${FILECHECK:-$(command -v "$found")}',
    "done",
    'if ! command -v "$FILECHECK" >/dev/null; then',
    '  echo "set FILECHECK to the path of the FileCheck of LLVM" >&2',
    f"  exit {CANNOT_TEST_STATUS}",
    "fi",
    *(f"export {name}={value}" for name, value in FILECHECK_ENV.items()),
]
# As LLVM's `not`, which few machines have. A shell reports a signal as a status above 128.
_DEFINE_NOT = [
    "not() {",
    '  if [ "$1" = --crash ]; then shift; "$@"; [ $? -gt 128 ]; return; fi',
    '  "$@"; set -- $?; [ "$1" -gt 0 ] && [ "$1" -le 128 ]',
    "}",
]


def variable_for(tool: str) -> str:
    """The variable with which a reader chooses the tool's build: `IREE_OPT` for `iree-opt`."""
    return tool.upper().replace("-", "_")


def command_line(packed: Packed, file: str, output: str = "/dev/null") -> str:
    """What a reader types in the bundle's folder."""
    if packed.test:

        def quoted(word: str) -> str:
            return shlex.quote(file if word == THIS_FILE else word.replace(HERE, ""))

        return "\n".join(line.chain.spelled(quoted) for line in packed.test.lines)
    settings = [f"{name}={shlex.quote(value)}" for name, value in packed.env.items()]
    command = shlex.join([packed.tool, file, *packed.flags_in(""), "-o", output])
    return " ".join([*settings, command])


def with_run_line(text: str, packed: Packed) -> str:
    """The IR under a `// RUN:` line with the command, in the form that lit reads."""
    test = packed.test or LitTest.of_compile(packed.tool, Flags(packed.flags))
    lines = (line.chain.spelled(lambda word: lit_word(word, HERE)) for line in test.lines)
    header = "".join("// RUN: {}\n".format(printable(line).replace("\n", " ")) for line in lines)
    return header + packed.relocated(text)


def script(packed: Packed, file: str, *, runs: bool = False, piped_to: str = "") -> str:
    """A POSIX shell script that runs the command on `file`, from any directory.

    It writes nothing outside a temporary folder. If it `runs`, it goes on to run the module.
    If its output is `piped_to` a shell command, that command gives the exit status.
    """
    if packed.test:
        return _test_script(packed, packed.test, file)
    variables = " and ".join(map(variable_for, [packed.tool, RUNTIME] if runs else [packed.tool]))
    ending = "checks its output" if piped_to else "exits as it does"
    comment = f"Runs the failing command, and {ending}. Set {variables} to use another build."
    needs_scratch = bool(runs or _long_flags(packed) or packed.encoded)
    lines = opening_lines([packed], comment, needs_scratch=needs_scratch)
    program = _program(packed.tool)
    if not (needs_scratch or piped_to):  # the shell must stay to remove the temporary folder
        program = f"exec {program}"
    output = f'-o "$side"/{MODULE} || exit' if runs else "-o /dev/null"
    if piped_to:
        output += f" | {piped_to}"
    lines += compile_lines(packed, program, file, output)
    if runs:  # the flag file names its inputs from the bundle's folder
        lines.append('cd -- "$here" || exit')
        lines.append(f'{_program(RUNTIME)} --module="$side"/{MODULE} --flagfile={RUN_FLAGS}')
    return "\n".join([*lines, ""])


def _test_script(packed: Packed, test: LitTest, file: str) -> str:
    """A script that runs a test's lines in a temporary folder, as lit does."""
    programs = dict.fromkeys(each.program for each in test.commands())
    known = [name for name in programs if name in KNOWN_PROGRAMS]
    lines = [
        "#!/bin/sh",
        f"# Runs the test, and fails if it does. Set {' and '.join(map(variable_for, known))} to "
        "use other programs.",
        _FIND_BUNDLE,
        *_MAKE_SCRATCH,
        *(_decoding(packed) if packed.encoded else ()),
        'cd -- "$side" || exit',
        "(set -o pipefail) 2>/dev/null && set -o pipefail",
    ]
    if any(each.negation for each in test.commands()):
        lines += _DEFINE_NOT
    if FILECHECK in programs:
        lines += _FIND_FILECHECK
    side = '"$side"/' if packed.encoded else '"$here"/'

    def quoted(word: str) -> str:
        if word == THIS_FILE:
            return f'"$here"/{file}'
        return side.join(map(shlex.quote, word.split(HERE)))

    def program(name: str) -> str:
        if name in known:
            return _program(name)
        return "true" if name == "true" else "false"  # a stranger's test may name any program

    lines += [f"{{ {line.chain.spelled(quoted, program)}; }} || exit" for line in test.lines]
    return "\n".join([*lines, ""])


def opening_lines(commands: Sequence[Packed], comment: str, *, needs_scratch: bool) -> list[str]:
    """The start of a script, which sets `$here` to the bundle and `$side` to a scratch folder."""
    env = {name: value for packed in commands for name, value in packed.env.items()}
    lines = ["#!/bin/sh", f"# {comment}", _FIND_BUNDLE]
    lines += [f"export {name}={shlex.quote(value)}" for name, value in env.items()]
    if needs_scratch:
        lines += _MAKE_SCRATCH
    decoding = (line for packed in commands if packed.encoded for line in _decoding(packed))
    return [*lines, *dict.fromkeys(decoding)]


def compile_lines(packed: Packed, program: str, file: str, output: str) -> list[str]:
    """Lines that run the command on `file`. `program` and `output` are written for the shell."""
    lines, long = [], _long_flags(packed)
    side = '"$side"/' if packed.encoded else '"$here"/'
    words = [side.join(map(shlex.quote, f.split(HERE))) for f in packed.flags if f not in long]
    if long:
        lines.append(f'printf %s {shlex.quote(long.as_flag_file())} >"$side"/.flags || exit')
        words.append('@"$side"/.flags')
    return [*lines, " \\\n  ".join([f'{program} "$here"/{file}', *words, output])]


def _long_flags(packed: Packed) -> Flags:
    return Flags(f for f in packed.flags if len(f) > _MAX_ARGUMENT_CHARACTERS and HERE not in f)


def with_private_lookup(text: str, private: Collection[str]) -> str:
    """The script, changed to find the `private` files in the bundle or else beside it."""
    used = []
    for name in private:
        text, count = re.subn(rf'"\$here"(?=/{re.escape(name)}(?![\w.-]))', '"$private"', text)
        if name == RUN_FLAGS and f"--flagfile={name}" in text:
            text, count = text.replace('cd -- "$here"', 'cd -- "$private"'), 1
        if count:
            used.append(name)
    if not used:
        return text
    lines = [
        _FIND_BUNDLE,
        f'private=$here; [ -e "$here"/{used[0]} ] || private=$here{PRIVATE_SUFFIX}',
        f'if [ ! -e "$private"/{used[0]} ]; then',
        f'  echo "{used[0]} holds private data, and is not in this bundle: ask the reporter" >&2',
        f"  exit {CANNOT_TEST_STATUS}",
        "fi",
    ]
    return text.replace(_FIND_BUNDLE, "\n".join(lines), 1)


def _program(tool: str) -> str:
    return f'"${{{variable_for(tool)}:-{tool}}}"'


def _decoding(packed: Packed) -> Iterator[str]:
    """Lines that gather the side files in the temporary folder, decoding those in base64."""
    encoded = packed.encoded
    for name in packed.files:
        quoted = shlex.quote(name)
        read = f'base64 -d <"$here"/{quoted}.base64' if name in encoded else f'cat "$here"/{quoted}'
        yield f'{read} >"$side"/{quoted} || exit'

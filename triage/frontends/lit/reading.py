"""Makes the test of a file from its `RUN` lines and lit's other directives."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.lit.programs import KNOWN_PROGRAMS
from triage.compiler.lit.script import (
    COMPILERS,
    FILECHECK,
    TEMPORARY,
    THIS_FILE,
    Chain,
    Command,
    LitTest,
    RunLine,
    Stage,
)
from triage.compiler.toolchain import Toolchain
from triage.frontends import command_parser
from triage.frontends.invocation import take_apart
from triage.frontends.lit.syntax import NeedsShell, parse_line
from triage.frontends.paths import base_name
from triage.system.size_limits import check_command_length

_DIRECTIVE = re.compile(r"[^\S\n]*//+[^\S\n]*(RUN:|XFAIL:|REQUIRES:|UNSUPPORTED:|END\.$)(.*)")
_SUBSTITUTION = re.compile(r"%(%|/?[sSptT](?![a-zA-Z])|\{[^}]*\}?|if\b)")
_VARIABLE_SCOPE = ("--enable-var-scope", "-enable-var-scope")
_ALWAYS = ("*", "true")


def read_test(text: str, name: str, folder: Path, toolchain: Toolchain) -> LitTest | None:
    """The test in the text of a file that lies in `folder`, not yet screened."""
    lines, is_expected_to_fail, condition = [], False, ""
    for number, directive, said in _directives(text):
        if directive == "RUN:":
            lines.append(_run_line(number, said, name, folder, toolchain))
        elif directive == "XFAIL:" and said in _ALWAYS:
            is_expected_to_fail = True
        else:
            condition = f"{directive} {said}"
    distinct = [line for line in lines if line.problem or line.chain.links]
    if all(line.chain == distinct[0].chain and not line.shares_files for line in distinct):
        distinct = distinct[:1]
    return LitTest(tuple(distinct), is_expected_to_fail, condition) if distinct else None


def run_line_text(text: str) -> str:
    return "\n".join(said for _, directive, said in _directives(text) if directive == "RUN:")


def without_run_lines(text: str) -> str:
    """The text with an empty line in place of each of lit's own directives."""
    return "\n".join("" if _DIRECTIVE.match(line) else line for line in text.split("\n"))


def _directives(text: str) -> Iterator[tuple[int, str, str]]:
    """Yield each directive's line number, keyword and text. A `\\` joins it to the next."""
    start, pending = 0, ""
    for number, line in enumerate(text.split("\n") if "RUN:" in text else (), 1):
        found = _DIRECTIVE.match(line)
        if found is None:
            continue
        directive, said = found[1], found[2].strip()
        if directive == "END.":
            break
        if directive != "RUN:":
            yield number, directive, said
        elif said.endswith("\\"):
            start, pending = start or number, f"{pending}{said[:-1]} "
        else:
            yield start or number, directive, pending + said
            start, pending = 0, ""
    if start:
        yield start, "RUN:", f"{pending}\\"


def _run_line(number: int, text: str, name: str, folder: Path, toolchain: Toolchain) -> RunLine:
    values = {"%": "%", "s": str(folder / Path(name).name), "t": TEMPORARY, "T": "."}

    def value_of(found: re.Match[str]) -> str:
        if found[1].startswith(("{", "if")):
            raise NeedsShell(f"only lit can substitute {found[0]}")
        return values.get(found[1][-1], str(folder))

    def substitute(word: str) -> str:
        # This comes after the words are split, since a folder's name may hold any character.
        return THIS_FILE if word in ("%s", "%/s") else _SUBSTITUTION.sub(value_of, word)

    check_command_length([text])
    try:
        chain = parse_line(text, substitute)
    except NeedsShell as error:
        return RunLine(number, Chain(), shares_files=True, problem=str(error))
    origin = f"the RUN line of {name}"
    chain = _with_file_as_source(chain).with_commands(
        lambda command: _taken_apart(command, folder, toolchain, origin)
    )
    shares_files = bool(re.search(r"%/?[tT]|>(?!&| */dev/null)(?=\s*[\w.])|<(?!\s*%s)\s", text))
    return RunLine(number, chain, shares_files or any(map(_uses_other_files, chain.commands())))


def _uses_other_files(command: Command) -> bool:
    """Whether it may read or write a file besides the test's own. Any unknown program may."""
    if command.program in COMPILERS:
        reads = command.source not in (None, "-", THIS_FILE)
        return reads or command.output not in (None, "-", os.devnull)
    return command.program != FILECHECK and "--module=-" not in command.words


def _with_file_as_source(chain: Chain) -> Chain:
    """Write `cat %s | iree-opt` and `iree-opt < %s` as `iree-opt %s`."""
    links = []
    for joint, stages in chain.links:
        first, *rest = stages
        if rest and first == Stage(Command("cat", Flags([THIS_FILE]))):
            first, *rest = rest
            first = replace(first, redirections=(("<", THIS_FILE), *first.redirections))
        body, reading = first.body, ("<", THIS_FILE)
        if (
            isinstance(body, Command)
            and base_name(body.program) in COMPILERS
            and reading in first.redirections
        ):
            words = Flags([THIS_FILE, *_without_standard_input(body.words)])
            others = tuple(each for each in first.redirections if each != reading)
            first = Stage(replace(body, words=words), others)
        links.append((joint, (first, *rest)))
    return Chain(tuple(links))


def _without_standard_input(words: Flags) -> list[str]:
    return [word for at, word in enumerate(words) if word != "-" or words[at - 1 : at] == ("-o",)]


def _taken_apart(command: Command, folder: Path, toolchain: Toolchain, origin: str) -> Command:
    """Name a known program without its folder, and separate a compiler's files from its flags."""
    program = base_name(command.program)
    if program in KNOWN_PROGRAMS:
        command = replace(command, program=program)
    if command.program == FILECHECK:  # which always gets this, and in LLVM 14 refuses a repeat
        return replace(command, words=Flags(w for w in command.words if w not in _VARIABLE_SCOPE))
    if command.program not in COMPILERS:
        return command
    words, source, output = [], None, None
    remaining = iter(command.words)
    for word in remaining:
        if word.startswith("-") and flag_name(word) == "o":
            output = flag_value(word) if "=" in word else next(remaining, None)
        elif word.startswith(TEMPORARY) and THIS_FILE not in command.words and source is None:
            source = word  # which is not on the disk yet, so it would be taken for a flag's value
        else:
            words.append(word)
    found = take_apart(command_parser.Command((program, *words)), folder, toolchain, origin)
    return replace(command, words=found.flags, source=source or found.source, output=output)

"""The `// RUN:` lines of a test, as data.

A line is a `Chain` of pipelines, a pipeline is a tuple of `Stage`s, and a stage is a `Command` or,
in parentheses, another chain. Every line runs in one scratch folder, so lit's `%t` is a plain name.
"""

import os
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from triage.compiler.flags import Flags, flag_name, flag_value, map_side_files

# Stands for lit's `%s`. The suffix makes the parser of commands take it for the input.
THIS_FILE = "%s.mlir"
# Stands for lit's `%t`.
TEMPORARY = "lit-temporary"
COMPILERS = ("iree-compile", "iree-opt")
FILECHECK = "FileCheck"
VERIFY_DIAGNOSTICS = "verify-diagnostics"
EXPECTS_CRASH = "not --crash"


@dataclass(frozen=True)
class Command:
    """One program with its arguments. `negation` is empty, `not` or `not --crash`.

    For a compiler, `words` are only the flags, and `source` and `output` are its two files.
    """

    program: str
    words: Flags
    source: str | None = None
    output: str | None = None
    env: tuple[tuple[str, str], ...] = ()
    negation: str = ""

    @property
    def tool(self) -> Literal["iree-compile", "iree-opt"]:
        """The program of a command that is known to run a compiler."""
        return "iree-opt" if self.program == "iree-opt" else "iree-compile"

    @property
    def compiles_this_file(self) -> bool:
        return self.program in COMPILERS and self.source == THIS_FILE

    def with_paths(self, folder: Path, respell: Callable[[Path], str]) -> "Command":
        """The command with `respell(path)` for each file that it names, starting from `folder`."""

        def in_word(word: str) -> str:
            prefix = "" if word.startswith("-") else "--file="
            return map_side_files([prefix + word], folder, respell)[0].removeprefix(prefix)

        source = self.source and in_word(self.source)
        return replace(self, words=Flags(map(in_word, self.words)), source=source)

    def files(self, folder: Path) -> list[Path]:
        """The files that it names and that exist, starting from `folder`."""
        found: list[Path] = []

        def record(path: Path) -> str:
            found.append(path)
            return str(path)

        self.with_paths(folder, record)
        return [path for path in found if path != Path(os.devnull)]

    @property
    def arguments(self) -> list[str]:
        source = [self.source] if self.source else []
        return [*source, *self.words, *(["-o", self.output] if self.output else [])]


@dataclass(frozen=True)
class Stage:
    """A member of a pipeline. Each redirection is an operator and its target, as `2>&` and `1`."""

    body: "Command | Chain"
    redirections: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Chain:
    """Pipelines, each with the `&&`, `||` or `;` before it. The first has a `;`."""

    links: tuple[tuple[str, tuple[Stage, ...]], ...] = ()

    def commands(self) -> Iterator[Command]:
        for _, pipeline in self.links:
            for stage in pipeline:
                if isinstance(stage.body, Command):
                    yield stage.body
                else:
                    yield from stage.body.commands()

    def with_commands(self, change: Callable[[Command], Command]) -> "Chain":
        def changed(stage: Stage) -> Stage:
            body = stage.body
            return replace(
                stage,
                body=change(body) if isinstance(body, Command) else body.with_commands(change),
            )

        return Chain(tuple((joint, tuple(map(changed, stages))) for joint, stages in self.links))

    def spelled(
        self, word: Callable[[str], str], program: Callable[[str], str] = shlex.quote
    ) -> str:
        """The chain in a shell's syntax. `word` must quote what it returns."""

        def of_stage(stage: Stage) -> str:
            body = stage.body
            if isinstance(body, Chain):
                words = [f"({body.spelled(word, program)})"]
            else:
                settings = [shlex.quote(f"{name}={value}") for name, value in body.env]
                words = [body.negation, *(["env", *settings] if settings else [])]
                words += [program(body.program), *map(word, body.arguments)]
            words += [f"{operator}{word(target)}" for operator, target in stage.redirections]
            return " ".join(filter(None, words))

        links = (f"{joint} {' | '.join(map(of_stage, stages))}" for joint, stages in self.links)
        return " ".join(links).removeprefix("; ")


@dataclass(frozen=True)
class RunLine:
    """The `RUN` line that starts on line `number`. With a `problem`, it could not be read.

    It `shares_files` if it may write a file that a later line reads, or read an earlier line's.
    """

    number: int
    chain: Chain
    shares_files: bool = False
    problem: str = ""


@dataclass(frozen=True)
class LitTest:
    """All the `RUN` lines of a file.

    It `is_expected_to_fail` under `XFAIL: *`. `condition` quotes a line that makes lit's result
    depend on the features of a build, such as `REQUIRES: asserts`.

    The main command is the first that compiles the file itself. Its tool and its flags are those of
    the `Case`, so a command that changes the case's flags changes the test too: see `under`.
    """

    lines: tuple[RunLine, ...]
    is_expected_to_fail: bool = False
    condition: str = ""

    @classmethod
    def of_pipeline(cls, *commands: Command) -> "LitTest":
        return cls((RunLine(1, Chain(((";", tuple(map(Stage, commands))),))),))

    @classmethod
    def of_compile(
        cls, tool: str, flags: Flags, env: tuple[tuple[str, str], ...] = ()
    ) -> "LitTest":
        """The test that only asks for the file to compile."""
        return cls.of_pipeline(Command(tool, flags, THIS_FILE, os.devnull, env))

    def commands(self) -> list[Command]:
        return [command for line in self.lines for command in line.chain.commands()]

    @property
    def main(self) -> Command | None:
        return next((each for each in self.commands() if each.compiles_this_file), None)

    def files(self, folder: Path) -> list[Path]:
        """The files beside the test's own that its commands read."""
        return list(dict.fromkeys(path for each in self.commands() for path in each.files(folder)))

    def with_commands(self, change: Callable[[Command], Command]) -> "LitTest":
        lines = (replace(line, chain=line.chain.with_commands(change)) for line in self.lines)
        return replace(self, lines=tuple(lines))

    def with_paths(self, folder: Path, respell: Callable[[Path], str]) -> "LitTest":
        return self.with_commands(lambda command: command.with_paths(folder, respell))

    def with_main_flags(self, flags: Flags) -> "LitTest":
        main = self.main
        return self.with_commands(lambda each: replace(each, words=flags) if each is main else each)

    def under(self, flags: Flags) -> "LitTest":
        """The test with these as the flags of its main command.

        Any other command that gives the file to the same tool gains what the main one gained. If
        flags were only renamed, as for another release, it keeps its own values.
        """
        main = self.main
        if main is None or main.words == flags:
            return self
        added = [flag for flag in flags if flag not in main.words]
        names = {}
        if list(map(flag_value, flags)) == list(map(flag_value, main.words)):
            added, names = [], dict(zip(main.words.names, flags.names, strict=True))

        def renamed(flag: str) -> str:
            name = flag_name(flag)
            return flag.replace(name, names.get(name, name), 1)

        def changed(command: Command) -> Command:
            if not command.compiles_this_file or command.program != main.program:
                return command
            own = Flags(map(renamed, command.words)).adding(*added)
            return replace(command, words=flags if command is main else own)

        return self.with_commands(changed)

    def up_to(self, number: int) -> "LitTest":
        """Only the line with this number, and the earlier ones whose files it may read."""
        [last] = (line for line in self.lines if line.number == number)
        earlier = (line for line in self.lines if line.number < number and line.shares_files)
        return replace(self, lines=(*(earlier if last.shares_files else ()), last))


def lit_word(word: str, beside: str = "") -> str:
    """A word as a `RUN` line spells it. `beside` stands for the test's folder and a slash."""
    if word == THIS_FILE:
        return "%s"
    word = word.replace("%", "%%").replace(TEMPORARY, "%t")
    return shlex.quote(word.replace(beside, "%S/") if beside else word)

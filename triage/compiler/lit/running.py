"""Carries out one `RUN` line as a shell with `pipefail` would, but starts each program itself.

The stages of a pipeline run one after another, with a file between each two. The first stage that
fails ends the pipeline, since a later one could only complain of the input that it did not get.
"""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.compiler.case import Case, copy_objects, readable_outcome, variables_for
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import Needs, runtime_needs
from triage.compiler.lit.programs import (
    FILECHECK_ENV,
    FILECHECK_VARIABLE,
    IREE_TOOLS,
    RUNTIME_TOOLS,
    find_program,
)
from triage.compiler.lit.script import (
    COMPILERS,
    EXPECTS_CRASH,
    FILECHECK,
    THIS_FILE,
    Chain,
    Command,
    Stage,
)
from triage.errors import Inconclusive, TriageError
from triage.system.process import Limits, Outcome

_NOWHERE = Path(os.devnull)
# A runtime tool reports a mismatch on its standard output, of which this much is read back.
_REPORT_BYTES = 1 << 16
_REFUSED_OPTION = re.compile(r"FileCheck\S*: ((?:Unknown command line argument|for the ).*)")


@dataclass(frozen=True)
class Step:
    """A command that was run. `stdin` is the file that it was fed."""

    command: Command
    outcome: Outcome
    stdin: Path | None

    @property
    def has_crashed(self) -> bool:
        return self.outcome.status < 0

    @property
    def passes(self) -> bool:
        """Whether it ended as the test asks. As with LLVM's `not`, a crash is no plain failure."""
        if not self.command.negation or self.outcome.exceeded:
            return self.outcome.succeeded
        if self.command.negation == EXPECTS_CRASH:
            return self.has_crashed
        return self.outcome.status > 0


@dataclass(frozen=True)
class _Streams:
    """The files of a command's input and outputs. An output with none goes to the reader."""

    stdin: Path | None = None
    stdout: Path | None = None
    stderr: Path | None = None


@dataclass
class Shell:
    """Runs the lines of one test in `folder`, and keeps their `steps`.

    `programs` are used in place of the build's own tools of those names.
    """

    case: Case
    limits: Limits
    folder: Path
    programs: Mapping[str, Path] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.file = self.case.ir.file_in(self.folder)
        self._pipes = 0
        copy_objects(self.case, self.folder)

    def run(self, chain: Chain) -> Step | None:
        """Return the step that makes the line fail, if any.

        Raises `Inconclusive` on reaching a program that cannot be started.
        """
        return self._run_chain(chain, _Streams())

    def path_of(self, word: str) -> Path:
        """The file that a word names: one that the test wrote, or else one beside the test."""
        if word == THIS_FILE:
            return self.file
        written = self.folder / word
        return written if os.path.lexists(written) else self.case.folder.absolute() / word

    def _run_chain(self, chain: Chain, streams: _Streams) -> Step | None:
        failed = None
        for joint, pipeline in chain.links:
            if joint == ";" or (joint == "||") == (failed is not None):
                failed = self._run_pipeline(pipeline, streams)
        return failed

    def _run_pipeline(self, stages: tuple[Stage, ...], outer: _Streams) -> Step | None:
        stdin = outer.stdin
        for at, stage in enumerate(stages, 1):
            stdout = outer.stdout if at == len(stages) else self._new_pipe()
            streams = self._redirected(_Streams(stdin, stdout, outer.stderr), stage)
            if isinstance(stage.body, Chain):
                failed = self._run_chain(stage.body, streams)
            else:
                failed = self._run_command(stage.body, streams)
            if failed:
                return failed
            stdin = stdout
        return None

    def _new_pipe(self) -> Path:
        self._pipes += 1
        pipe = self.folder / f"lit-pipe-{self._pipes}"
        pipe.touch()
        return pipe

    def _redirected(self, streams: _Streams, stage: Stage) -> _Streams:
        for operator, target in stage.redirections:
            file: Path | None
            if operator == "<":
                streams = replace(streams, stdin=self._readable(target))
                continue
            if operator.endswith("&"):
                file = streams.stdout if target == "1" else streams.stderr
            else:
                file = self._writable(target, appends=operator.endswith(">>"))
            if operator[0] != "2":
                streams = replace(streams, stdout=file)
            if operator[0] in "2&":
                streams = replace(streams, stderr=file)
        return streams

    def _readable(self, word: str) -> Path:
        """The file after `<`. Triage opens it unconfined, so it must be one of the test's own."""
        path = self.path_of(word)
        own = (self.file, _NOWHERE, self.folder, self.case.folder)
        is_own = any(path.resolve().is_relative_to(each.resolve()) for each in own)
        if not is_own or not (path.is_file() or path == _NOWHERE):
            raise TriageError(
                f"a RUN line of {self.case.name} reads {word}, which is no file of the test's",
                "put that file beside the test",
            )
        return path

    def _writable(self, word: str, appends: bool) -> Path:
        path = self.folder / word
        is_inside = path.resolve().parent == self.folder.resolve() and not path.is_dir()
        if not is_inside and path != _NOWHERE:
            raise TriageError(
                f"a RUN line of {self.case.name} writes to {word}, which is no temporary file",
                "write to %t instead",
            )
        path.open("ab" if appends else "wb").close()
        return path

    def _run_command(self, command: Command, streams: _Streams) -> Step | None:
        if command.program == "true" and not command.negation:
            return None
        program, arguments = self._program(command.program), self._arguments(command)
        env = {**variables_for(self.case, self.folder, self.folder), **dict(command.env)}
        if command.program == FILECHECK:
            env = {**FILECHECK_ENV, **env}
        stdout = streams.stdout
        if stdout is None and command.program in COMPILERS:
            stdout = _NOWHERE  # IR or a module, which says nothing about a failure
        with contextlib.ExitStack() as files:
            # What is not given a file of its own is read by triage, and copied from there.
            errors = files.enter_context(streams.stderr.open("ab")) if streams.stderr else None
            outcome = run_on_input(
                self.case.trust,
                [str(program), *arguments],
                self.folder,
                self.limits,
                self._needs(command, program, arguments),
                env,
                watch=None if errors is None else lambda chunk: errors.writelines([chunk]),
                stdin=streams.stdin,
                stdout=None if stdout == streams.stderr else stdout,
            )
        if command.program in RUNTIME_TOOLS and stdout and stdout != streams.stderr:
            with stdout.open("rb") as printed:
                report = printed.read(_REPORT_BYTES).decode(errors="replace")
            outcome = replace(outcome, output=report + outcome.output)
        if command.program == FILECHECK and (refusal := _REFUSED_OPTION.match(outcome.output)):
            raise Inconclusive(
                f"{program} refuses an option: {refusal[1]}",
                f"correct the option, or set {FILECHECK_VARIABLE} to a newer FileCheck",
            )
        outcome = readable_outcome(outcome, self.case, str(self.file), self.folder)
        self.steps.append(Step(command, outcome, streams.stdin))
        return None if self.steps[-1].passes else self.steps[-1]

    def _program(self, name: str) -> Path:
        if found := self.programs.get(name) or find_program(name, self.case.toolchain):
            return found
        if name == FILECHECK:
            raise Inconclusive(
                "LLVM's FileCheck was not found",
                "install it, as with `apt install llvm-14-tools`, or set "
                f"{FILECHECK_VARIABLE} to its path",
            )
        if name in IREE_TOOLS:
            raise Inconclusive(
                f"there is no {name} beside {self.case.toolchain.compile}",
                "pass --compiler with a build that has it",
            )
        raise Inconclusive(f"it needs {name}, which triage does not run", "run it with lit")

    def _arguments(self, command: Command) -> list[str]:
        """The arguments as seen from the scratch folder."""
        if command.compiles_this_file:
            command = replace(command, words=command.words.adding(*self.case.shortcuts))
        arguments = command.with_paths(self.case.folder.absolute(), str).arguments
        return [str(self.file) if word == THIS_FILE else word for word in arguments]

    def _needs(self, command: Command, program: Path, arguments: list[str]) -> Needs:
        needs = Needs((program,))
        if command.program in RUNTIME_TOOLS:
            needs = runtime_needs(program, arguments)
        named = self.case.readable or command.files(self.case.folder.absolute())
        return needs.reading(self.file, *named)

"""Defines `Case`, which is everything that one compile needs, and runs one."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from triage.compiler.captured import Captured
from triage.compiler.flags import (
    NO_FLAGS,
    Flags,
    confine_outputs,
    map_side_files,
    may_write_unasked,
    side_files,
)
from triage.compiler.imported import Importer, Model
from triage.compiler.importers import IMPORTERS
from triage.compiler.launch import Trust, run_on_input
from triage.compiler.launch.needs import Needs
from triage.compiler.lit.script import LitTest
from triage.compiler.symbols import can_name_frames, name_frames
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.output_buffer import Watch
from triage.system.process import Limits, Outcome
from triage.system.scratch import scratch_dir, scratch_root

INPUT_NAME = "input.mlir"
_CHUNK_BYTES = 1 << 20
Tool = Literal["iree-compile", "iree-opt", "iree-import-onnx"]

OUTPUT_NAME = "triage-output"
# Symbolizing a stack can take longer than the compile; `name_frames` does it from a cache.
QUICK_STACKS = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
SPLIT = "split-input-file"
_SPLIT_MARKER = "// -----"
# How MLIR locates an error in one part of a split file: the part's line, then the line in it.
_WITHIN_SPLIT = re.compile(r"within split at ([^\n]+?):(\d+) offset :(\d+)")
# Linux refuses a longer word, and other systems a command that is not much longer.
_MAX_COMMAND_BYTES = 120_000


@dataclass(frozen=True)
class Source:
    """IR that is either text in memory or a file. The file is only ever read."""

    content: str | Path

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    def chunks(self) -> Iterator[bytes]:
        """The bytes, a piece at a time: a file may be larger than the memory."""
        if isinstance(self.content, str):
            yield self.content.encode(errors="surrogateescape")
            return
        with self.content.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    def start(self) -> bytes:
        """The first megabyte."""
        return next(self.chunks(), b"")[:_CHUNK_BYTES]

    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return self.content.read_text("utf-8", errors="surrogateescape")

    def digest(self) -> str:
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    def file_in(self, folder: Path) -> Path:
        """The file itself, or the text written into `folder`."""
        if isinstance(self.content, Path):
            return self.content.absolute()
        (folder / INPUT_NAME).write_bytes(self.content.encode(errors="surrogateescape"))
        return folder / INPUT_NAME


@dataclass(frozen=True)
class Case:
    """Everything that one compile needs, so that any command can run it, anywhere.

    Relative paths in `flags` start from `folder`. `name` is what the user calls the input.
    `shortcuts` are our own flags, which only save time or show more, and are never posted.

    A case that is `in_place` is the user's own command, and runs in `folder` as theirs did.
    Any other runs in a scratch folder, with copies of the `objects` that its IR names by a path
    inside `folder`. `origin` says where flags that the user did not type were found.
    `model` is the model that the IR was imported from. If the import crashes, the importer is the
    `tool`, and `ir` is the model's file. `captured` is set if the IR came from a watched script.

    `test` holds the file's `RUN` lines, where they ask for more than a compile. `tool` and `flags`
    are then those of its main command, which is all that `run_case` runs.

    Unless its `trust` says that it is the user's own, every process that works on it is confined.
    A compile may then read its IR and what its flags name, or only the `readable` paths if any.
    """

    ir: Source
    flags: Flags
    toolchain: Toolchain
    name: str = INPUT_NAME
    tool: Tool = "iree-compile"
    folder: Path = field(default_factory=Path.cwd)
    env: tuple[tuple[str, str], ...] = ()
    shortcuts: Flags = NO_FLAGS
    in_place: bool = False
    objects: tuple[str, ...] = ()
    origin: str = ""
    model: Model | None = None
    trust: Trust = Trust.STRANGER
    readable: tuple[Path, ...] = ()
    test: LitTest | None = None
    captured: Captured | None = None

    @property
    def program(self) -> Path:
        """The program that compiles this case."""
        if self.tool != "iree-opt":
            return self.toolchain.compile
        if self.toolchain.opt is None:
            raise TriageError(
                f"there is no iree-opt beside {self.toolchain.compile}",
                "build the iree-opt target, or pass --compiler with a build that has it",
            )
        return self.toolchain.opt

    @property
    def importer(self) -> Importer | None:
        """The importer, if this case runs one rather than compiling IR."""
        return IMPORTERS.get(self.tool)

    @property
    def needs(self) -> Needs:
        """What a confined process must be able to read, to compile this case."""
        named = self.readable or side_files(self.flags, self.folder.absolute())
        if self.importer:
            own = self.importer.needs(self.toolchain, self.ir.path)
        else:
            own = Needs((self.program,))
        return own.reading(*filter(None, [self.ir.path]), *named)

    def adding(self, *flags: str) -> "Case":
        """The case with more flags, which replace any of the same name."""
        return replace(self, flags=self.flags.adding(*flags))

    def with_ir(self, content: str | Path) -> "Case":
        """The case with other IR.

        That is no longer the user's own command, so it runs in a scratch folder.
        """
        return replace(self, ir=Source(content), in_place=False)

    def parts(self) -> list["Case"]:
        """The cases that `--split-input-file` compiles one by one, or else just this one.

        Each part starts with blank lines, so that its lines keep their numbers.
        """
        marker = self.flags.value(SPLIT)
        if marker is None:
            return [self]
        whole = replace(self, flags=self.flags.without(SPLIT))
        if self.tool == "iree-compile":  # which takes a switch where iree-opt takes a marker
            if not self.flags.is_on(SPLIT):
                return [whole]
            marker = ""
        parts, lines = [], 0
        for text in self.ir.text().split(marker or _SPLIT_MARKER):
            parts.append(whole.with_ir("\n" * lines + text))
            lines += text.count("\n")
        return parts

    def part_with_line(self, line: int) -> "Case":
        *earlier, last = self.parts()
        return next((part for part in earlier if part.ir.text().count("\n") >= line), last)


def run_case(
    case: Case, limits: Limits, workdir: Path | None = None, watch: Watch | None = None
) -> Outcome:
    """Compile once. Pass `workdir` to keep the dumps and the result, which is `OUTPUT_NAME`.

    The output is rewritten to read as the user's own run would: it has their name for the input, no
    scratch paths, and names for the frames of a stack.
    """
    if workdir is None:
        with scratch_dir() as folder:
            return run_case(case, limits, folder, watch)
    workdir = workdir.absolute()
    cwd, source, flags = _place_input(case, workdir)
    result = OUTPUT_NAME if cwd == workdir else str(workdir / OUTPUT_NAME)
    if case.importer:
        argv = case.importer.command(case.toolchain, source, case.model, result)
    else:
        argv = [str(case.program), source, *_fit_command_line(flags, workdir), "-o", result]
    env = {**dict(case.env), **variables_for(case, cwd, workdir)}
    outcome = run_on_input(case.trust, argv, cwd, limits, case.needs, env, watch)
    return readable_outcome(outcome, case, source, None if cwd == workdir else workdir)


def variables_for(case: Case, cwd: Path, workdir: Path) -> dict[str, str]:
    """The variables that triage itself sets for a compiler that runs in `cwd`."""
    # IREE hands its linker the paths of temporary files through a shell, without quotes.
    temporary = "." if cwd == workdir and shlex.quote(str(cwd)) != str(cwd) else str(workdir)
    return {**(QUICK_STACKS if can_name_frames(case.toolchain) else {}), "TMPDIR": temporary}


def readable_outcome(outcome: Outcome, case: Case, source: str, hidden: Path | None) -> Outcome:
    """The outcome with the user's name for `source`, and without the folder `hidden` in its paths.

    Raises if the disk was full, which is no failure of the compiler's.
    """
    if not outcome.succeeded and "No space left on device" in outcome.output:
        raise TriageError(
            f"the disk that holds {scratch_root().parent} is full",
            "free some space, or set TMPDIR to another disk, and run the command again",
        )
    output = outcome.output
    if case.ir.path:
        output = output.replace(source, case.name)
    if hidden:
        output = output.replace(f"{hidden}/", "")
    output = _WITHIN_SPLIT.sub(lambda at: f"{at[1]}:{int(at[2]) + int(at[3]) - 1}", output)
    return replace(outcome, output=name_frames(output, case.toolchain))


def _place_input(case: Case, workdir: Path) -> tuple[Path, str, Flags]:
    """Choose the folder to run in, and spell the input and the flags as seen from there.

    The user's own command runs in their folder, unless a flag could write there. Any other runs in
    `workdir`, with copies of the object files that its IR names.
    """
    file, folder = case.ir.file_in(workdir), case.folder.absolute()
    flags = case.flags.adding(*case.shortcuts)
    if (
        case.in_place
        and case.trust is Trust.USER
        and case.ir.path
        and not any(map(may_write_unasked, flags))
    ):
        is_as_named = folder / case.name == file and not case.name.startswith(("-", "@"))
        return folder, case.name if is_as_named else str(file), confine_outputs(flags, workdir)
    copy_objects(case, workdir)
    source = str(file) if case.ir.path else file.name
    return workdir, source, map_side_files(confine_outputs(flags), folder, str)


def copy_objects(case: Case, workdir: Path) -> None:
    for name in case.objects:
        (workdir / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(case.folder / name, workdir / name)


def _fit_command_line(flags: Flags, workdir: Path) -> Flags:
    """Return the flags, or if they are too long for a command line, a flag file of them."""
    if len(os.fsencode(" ".join(flags))) < _MAX_COMMAND_BYTES:
        return flags
    file = workdir / "triage-flags"
    file.write_bytes(os.fsencode(flags.as_flag_file()))
    return Flags([f"@{file}"])

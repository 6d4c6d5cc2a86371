"""A case is everything that one compile needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from triage.compiler.flags import NO_FLAGS, Flags, confine_outputs, map_side_files
from triage.compiler.source import INPUT_NAME, Source
from triage.compiler.symbols import name_frames
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.process import Limits, Outcome, run_process
from triage.system.scratch import scratch_dir

Tool = Literal["iree-compile", "iree-opt"]

OUTPUT_NAME = "triage-output"
# Symbolizing a stack can take longer than the compile; `name_frames` does it from a cache.
QUICK_STACKS = {"LLVM_DISABLE_SYMBOLIZATION": "1"}


@dataclass(frozen=True)
class Case:
    """Everything that one compile needs, so that any command can run it, anywhere.

    Relative paths in `flags` start from `folder`. `name` is what the user calls the input.
    `shortcuts` are our own flags, which only save time or show more, and are never posted.
    """

    ir: Source
    flags: Flags
    toolchain: Toolchain
    name: str = INPUT_NAME
    tool: Tool = "iree-compile"
    folder: Path = field(default_factory=Path.cwd)
    env: tuple[tuple[str, str], ...] = ()
    shortcuts: Flags = NO_FLAGS

    @property
    def program(self) -> Path:
        if self.tool == "iree-compile":
            return self.toolchain.compile
        if self.toolchain.opt is None:
            raise TriageError(
                f"there is no iree-opt beside {self.toolchain.compile}",
                "build the iree-opt target, or pass --compiler with a build that has it",
            )
        return self.toolchain.opt

    def adding(self, *flags: str) -> "Case":
        return replace(self, flags=self.flags.adding(*flags))

    def with_ir(self, content: str | Path) -> "Case":
        return replace(self, ir=Source(content))


def run_case(case: Case, limits: Limits, workdir: Path | None = None) -> Outcome:
    """Compile once. Pass `workdir` to keep the dumps and the result, which is `OUTPUT_NAME`."""
    if workdir is None:
        with scratch_dir() as folder:
            return run_case(case, limits, folder)
    file = case.ir.file_in(workdir)
    source = str(file) if case.ir.path else file.name
    flags = map_side_files(
        confine_outputs(case.flags.adding(*case.shortcuts)), case.folder.absolute(), str
    )
    argv = [str(case.program), source, *flags, "-o", OUTPUT_NAME]
    outcome = run_process(argv, workdir, limits, {**dict(case.env), **QUICK_STACKS})
    if not outcome.succeeded and "No space left on device" in outcome.output:
        raise TriageError(
            f"the disk that holds {workdir.parent.parent} is full",
            "free some space, or set TMPDIR to another disk, and run the command again",
        )
    output = outcome.output
    if case.ir.path:
        output = output.replace(source, case.name)
    return replace(outcome, output=name_frames(output, case.toolchain))

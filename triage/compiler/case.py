"""A case is everything that one compile needs."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from triage.compiler.flags import confine_outputs, map_side_files, with_flags
from triage.compiler.symbols import name_frames
from triage.compiler.toolchain import Toolchain
from triage.errors import TriageError
from triage.system.process import Limits, Outcome, run_process
from triage.system.scratch import scratch_dir

Tool = Literal["iree-compile", "iree-opt"]

INPUT_NAME = "input.mlir"
OUTPUT_NAME = "triage-output"
# Symbolizing a stack can take longer than the compile; `name_frames` does it from a cache.
QUICK_STACKS = {"LLVM_DISABLE_SYMBOLIZATION": "1"}


@dataclass(frozen=True)
class Case:
    """`ir` is a file, which is only ever read, or the text itself.

    `flags` hold no input file. Relative paths in them start from `folder`. `name` is what the
    user calls the input.
    """

    ir: Path | str
    flags: tuple[str, ...]
    toolchain: Toolchain
    name: str = INPUT_NAME
    tool: Tool = "iree-compile"
    folder: Path = field(default_factory=Path.cwd)
    env: tuple[tuple[str, str], ...] = ()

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
        return replace(self, flags=with_flags(self.flags, *flags))


def run_case(case: Case, limits: Limits, workdir: Path | None = None) -> Outcome:
    """Compile once. Pass `workdir` to keep the dumps and the result, which is `OUTPUT_NAME`."""
    if workdir is None:
        with scratch_dir() as folder:
            return run_case(case, limits, folder)
    if isinstance(case.ir, str):
        (workdir / INPUT_NAME).write_bytes(case.ir.encode(errors="surrogateescape"))
        source = INPUT_NAME
    else:
        source = str(case.ir.absolute())
    flags = map_side_files(confine_outputs(case.flags), case.folder.absolute(), str)
    argv = [str(case.program), source, *flags, "-o", OUTPUT_NAME]
    outcome = run_process(argv, workdir, limits, {**dict(case.env), **QUICK_STACKS})
    if not outcome.succeeded and "No space left on device" in outcome.output:
        raise TriageError(
            f"the disk that holds {workdir.parent.parent} is full",
            "free some space, or set TMPDIR to another disk, and run the command again",
        )
    output = outcome.output
    if isinstance(case.ir, Path):
        output = output.replace(source, case.name)
    return replace(outcome, output=name_frames(output, case.toolchain))

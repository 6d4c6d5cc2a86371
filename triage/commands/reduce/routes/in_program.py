"""Checks that a dispatch which fails alone fails in the user's program too.

The compile stops at its first bug, so it never shows the others. We see those in dispatches that
were taken out of a program without its weights, and either step can cause a failure of its own.
Here the compiler makes the dispatches from the real weights, and one stays where it is, in its
module, while the others are removed.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from triage.classifiers import Failure
from triage.compiler.case import OUTPUT_NAME, Case, run_case
from triage.compiler.loading import load, with_splats
from triage.compiler.phases import BEFORE_CODEGEN
from triage.compiler.trial import NO_THREADS, run_trial
from triage.ir.model import Module, Op, erase_ops
from triage.ir.printer import print_module
from triage.ir.structure import symbol_name, symbols_used
from triage.system.events import note
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

# One sighting is enough, and each try compiles a module with all the program's host code.
_MAX_DISPATCHES_TRIED = 3
# Other weights can fold other ops away, and so change the numbers in the names.
_NUMBER = re.compile(r"(?<=dispatch_)\d+|(?<=initializer_)\d+")


@dataclass(frozen=True)
class InProgram:
    """Tries dispatches inside the program that they came from.

    `program` gives the user's program with its weights. It is compiled once, if at all.
    """

    program: Callable[[], Case]
    limits: Limits
    count_compiles: Callable[[int], None]

    def fails(self, dispatches: Sequence[Case], failure: Failure) -> bool:
        """Whether one of the dispatches fails in that way there. If none does, the user is told."""
        for name in self._matching_executables(dispatches)[:_MAX_DISPATCHES_TRIED]:
            assert self._before_codegen is not None
            case, module = self._before_codegen
            self.count_compiles(1)
            alone = case.with_ir(print_module(_keeping(module, name)))
            seen = run_trial(alone.adding(NO_THREADS, "--compile-to=hal"), self.limits).failure
            if seen and seen.bug.matches(failure.bug):
                return True
        note(
            f"{dispatches[0].name} fails when it is compiled alone, but that failure was "
            "not seen in your program",
            "left out",
        )
        return False

    @cached_property
    def _before_codegen(self) -> tuple[Case, Module] | None:
        """The program as it is when code generation starts."""
        program, folder = self.program(), new_scratch_dir()
        self.count_compiles(1)
        stopping = program.adding(f"--compile-to={BEFORE_CODEGEN}")
        if not run_case(stopping, self.limits, folder).succeeded:
            return None
        case = program.with_ir(folder / OUTPUT_NAME).adding(f"--compile-from={BEFORE_CODEGEN}")
        module = load(case)
        return (case, with_splats(module)) if module else None

    def _matching_executables(self, dispatches: Sequence[Case]) -> list[str]:
        """The program's executables that export what these do, those of the same number first."""
        loaded = filter(None, map(load, dispatches[:_MAX_DISPATCHES_TRIED]))
        wanted = {name for module in loaded for name in _exports(module.root)}
        unnumbered = {_NUMBER.sub("", name) for name in wanted}
        executables = _executables(self._before_codegen[1]) if self._before_codegen else []
        alike = [
            op
            for op in executables
            if any(_NUMBER.sub("", name) in unnumbered for name in _exports(op))
        ]
        alike.sort(key=lambda op: wanted.isdisjoint(_exports(op)))
        return [name for op in alike if (name := symbol_name(op))]


def _executables(module: Module) -> list[Op]:
    return [op for op in module.root.body.ops if op.name == "hal.executable"]


def _exports(root: Op) -> list[str]:
    return [symbol_name(op) or "" for op in root.walk() if op.name == "hal.executable.export"]


def _keeping(module: Module, name: str) -> Module:
    """A copy without the other executables, and without the commands that dispatch those."""
    copy = module.copy()[0]
    others = [op for op in _executables(copy) if symbol_name(op) != name]
    gone = {symbol_name(op) for op in others}
    erase_ops(others)
    commands = (op for op in copy.walk() if op.name == "stream.cmd.dispatch")
    erase_ops([op for op in commands if name not in symbols_used(op) and gone & symbols_used(op)])
    return copy

"""Records a compile: the IR after each phase, and on request the IR around each pass of a phase.

Printing the IR around every pass costs several compiles, so it is done for one phase at a time.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from triage.commands.explain.isolation import FailingPass, isolate_pass, with_typed_options
from triage.commands.explain.pass_runs import PassRun, pass_runs
from triage.commands.explain.trials import Trials
from triage.compiler.case import Case, Source
from triage.compiler.pass_dumps import read_dumps
from triage.compiler.phases import DUMP_PHASES, failing_phase, finished_phases
from triage.compiler.printing import reprint
from triage.compiler.trial import NO_THREADS
from triage.system.output_buffer import has_gap
from triage.system.scratch import scratch_dir

# Without aliases, a line means the same in every dump, and can be moved from one to another.
NO_ALIASES = "--mlir-print-local-scope"
_AROUND_EVERY_PASS = (
    "--mlir-print-ir-before-all",
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
    "--mlir-print-ir-module-scope",
    NO_ALIASES,
    NO_THREADS,
)
_DUMP_BYTES = 128 << 20
_RESOURCES = "{-#"
_INNER_MODULE = re.compile(r"\(\s*builtin\.module\(")


@dataclass(frozen=True)
class Stage:
    """A phase of the compile, or all of an `iree-opt` command, which has no `phase`.

    `start` compiles from the start of the stage to the very end. `result` is the IR after the
    stage, and is `None` for the one in which the compile fails.
    """

    phase: str | None
    start: Case
    result: str | None

    def rest(self, ir: str) -> Case:
        """The compile that takes `ir` for the result of this stage, and goes on from there."""
        return self.start.with_ir(ir).adding(f"--compile-from={self.phase}")


class History:
    """What the compiler did with one case. Each record is made when it is first needed."""

    def __init__(self, case: Case, trials: Trials) -> None:
        printing = [
            name for name in case.flags.names if name.startswith(("mlir-print", "mlir-elide"))
        ]
        self._case = replace(case, flags=case.flags.without(*printing))
        self._trials = trials
        self._runs: dict[Case, list[PassRun]] = {}
        self._reproduces = {self._case: True}

    @cached_property
    def stages(self) -> list[Stage]:
        """The stages in order, up to the one that fails, or else up to the last dump."""
        case = self._case
        if case.tool != "iree-compile":
            return [Stage(None, case, None)]
        stages, start = [], case
        with scratch_dir() as folder:
            outcome = self._trials.compile(case.adding(DUMP_PHASES, NO_ALIASES), folder)
            for phase, file in finished_phases(folder).items():
                result = self.with_resources(Source(file).text())
                stages.append(Stage(phase, start, result))
                start = stages[-1].rest(result)
            if not outcome.succeeded:
                stages.append(Stage(failing_phase(case.flags, folder), start, None))
        return stages

    def reproduces_from(self, stage: Stage) -> bool:
        """Whether the bug survives printing the IR at the start of the stage, and reading it."""
        if stage.start not in self._reproduces:
            self._reproduces[stage.start] = self._trials.reproduces(stage.start)
        return self._reproduces[stage.start]

    @cached_property
    def failing_pass(self) -> FailingPass:
        """The pass in which the compile fails, with an `iree-opt` command that fails in it."""
        failure, last = self._trials.symptom.failure, self.stages[-1:]
        if not last or last[0].result is not None:
            return FailingPass(reason="the compile does not fail")
        start = last[0].start if self.reproduces_from(last[0]) else self._case
        return isolate_pass(start, self._trials, failure.pass_name if failure else None)

    def runs_in(self, stage: Stage, start: Case | None = None) -> list[PassRun]:
        """The passes that run in the stage. `start` may give it another build or other flags.

        The list is empty if the dumps are too large to keep.
        """
        case = start or stage.start
        if stage.phase not in (None, "end"):
            case = case.adding(f"--compile-to={stage.phase}")
        if case not in self._runs:
            self._runs[case] = self._record(case)
        return self._runs[case]

    def with_resources(self, ir: str) -> str:
        """The IR with the data of its resources, which is not printed along with `NO_ALIASES`."""
        if "dense_resource<" not in ir or _RESOURCES in ir:
            return ir
        return ir + self._resources

    @cached_property
    def _resources(self) -> str:
        _, opening, rest = (reprint(self._case) or "").partition(f"\n{_RESOURCES}")
        return opening + rest

    def _record(self, case: Case) -> list[PassRun]:
        trials = self._trials.keeping_output(_DUMP_BYTES)
        outcome = trials.compile(case.adding(*_AROUND_EVERY_PASS))
        if has_gap(outcome.output):
            return []
        dumps = with_typed_options(read_dumps(outcome.output), case.flags)
        nests_modules = bool(_INNER_MODULE.search(case.flags.value("pass-pipeline") or ""))
        runs = pass_runs(dumps, nests_modules=nests_modules and case.tool == "iree-opt")
        if runs and not outcome.succeeded and dumps[-1].is_before:  # it ended inside the last pass
            runs[-1] = replace(runs[-1], after=None)
        failed = next((at for at, run in enumerate(runs) if run.after is None), len(runs))
        return runs[: failed + 1]

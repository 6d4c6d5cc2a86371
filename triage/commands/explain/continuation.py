"""Finishes a compile from the middle of a phase, which `--compile-from` alone cannot do.

`iree-opt` runs the passes that the phase has left, and `iree-compile` goes on from the end of the
phase. That is not quite the compile itself: `iree-opt` lacks a few passes, and releases before 3.12
do not say with which options a pass ran. So one result of a continuation proves nothing. A claim
needs two that differ only in the pass which is blamed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from triage.classifiers import Failure
from triage.classifiers.failure import REJECTED_KINDS
from triage.commands.explain.cause import Evidence
from triage.commands.explain.history import NO_ALIASES, Stage
from triage.commands.explain.isolation import flags_for_opt
from triage.commands.explain.pass_runs import PassRun, pipeline_of
from triage.commands.explain.subject import Subject
from triage.compiler.case import OUTPUT_NAME, Case, Source
from triage.compiler.flags import Flags
from triage.compiler.trial import NO_THREADS, Trial, run_trial
from triage.symptoms.symptom import Verdict
from triage.system.scratch import scratch_dir

_TRANSLATES = "executable-targets"
_DROPS_PIPELINE = "iree-codegen-reconcile-translation-info"


@dataclass(frozen=True)
class Ending:
    """How an experiment ended."""

    verdict: Verdict
    failure: Failure | None = None

    @classmethod
    def of(cls, verdict: Verdict, trial: Trial) -> "Ending":
        return cls(verdict, trial.failure)

    @property
    def passes(self) -> bool:
        return self.verdict is Verdict.PASSES

    @property
    def is_unreadable(self) -> bool:
        """Whether the build refused the IR or a flag, which says nothing about the bug."""
        is_rejected = self.failure is not None and self.failure.kind in REJECTED_KINDS
        return self.verdict is Verdict.OTHER and is_rejected

    def is_like(self, other: "Ending") -> bool:
        """Whether both went wrong, and in one way."""
        if self.passes or other.passes or self.verdict is not other.verdict:
            return False
        if self.verdict is Verdict.SAME or (self.is_unreadable and other.is_unreadable):
            return True
        return bool(self.failure and other.failure and self.failure.bug.matches(other.failure.bug))


def passes_case(compile: Case, runs: Sequence[PassRun], ir: str) -> Case:
    """The `iree-opt` case that repeats the runs on `ir`, with the flags of the `compile`."""
    known = set(compile.toolchain.pass_names())
    pipeline = pipeline_of(run for run in runs if run.name in known)
    # To `iree-opt`, a flag with the name of a pass adds that pass.
    carried = Flags(flags_for_opt(compile)).without(*known)
    flags = Flags([f"--pass-pipeline={pipeline}", *carried])
    return replace(compile.with_ir(ir), tool="iree-opt", flags=flags, name="before-pass.mlir")


def run_passes(subject: Subject, case: Case) -> tuple[Ending, str | None]:
    """Run an `iree-opt` case. Returns how it ended, and the IR that it made, if any."""
    case = case.with_ir(subject.history.with_resources(case.ir.text()))
    with scratch_dir() as folder:
        trial = run_trial(case.adding(NO_ALIASES, NO_THREADS), subject.trials.limits, folder)
        subject.trials.count_compiles(trial.compiles)
        made = Source(folder / OUTPUT_NAME).text() if trial.outcome.succeeded else None
    return Ending.of(subject.trials.symptom.judge(trial), trial), made


@dataclass(frozen=True)
class Continuation:
    """The `runs` that a stage has left, and then the rest of the compile.

    The build and the flags are those of the stage's `start`. If it `stops_early`, the runs end with
    the pass that fails, and getting through that one counts as passing.
    """

    subject: Subject
    stage: Stage
    runs: Sequence[PassRun]
    stops_early: bool = False
    _endings: dict[str, Ending] = field(default_factory=dict, init=False)

    def run(self, ir: str) -> Ending:
        if ir not in self._endings:
            self._endings[ir] = self._run(ir)
        return self._endings[ir]

    def evidence(self, claim: str, file: str, ir: str) -> Evidence:
        """The claim, with the command that continues from `ir`, which is kept as `file`."""
        subject, passes = self.subject, passes_case(self.stage.start, self._repeated, ir)
        if not self._compiles_on:
            command = subject.shell.command(passes, file)
        elif self._repeated:
            rest = subject.command(self._rest(ir), "-")
            command = f"{subject.shell.command(passes, file, '-')} | {rest}"
        else:
            command = subject.command(self._rest(ir), file)
        return subject.evidence(claim, command, {file: ir})

    @property
    def _compiles_on(self) -> bool:
        return self.stage.phase not in (None, "end") and not self.stops_early

    @cached_property
    def _repeated(self) -> Sequence[PassRun]:
        """The runs that `iree-opt` repeats.

        It lacks some passes of the last lowering to LLVM, such as `arith-expand`. By then a
        function no longer names a pipeline, so translating it again runs only that lowering. The
        runs end before such a pass, and `iree-compile` repeats the phase.
        """
        if self.stage.phase != _TRANSLATES or not self._compiles_on:
            return self.runs
        names = [run.name for run in self.runs]
        start = names.index(_DROPS_PIPELINE) if _DROPS_PIPELINE in names else 0
        known = set(self.stage.start.toolchain.pass_names())
        lacking = (at for at in range(start, len(names)) if names[at] not in known)
        return self.runs[: next(lacking, len(names))]

    def _rest(self, ir: str) -> Case:
        ir = self.subject.history.with_resources(ir)
        is_whole = len(self._repeated) == len(self.runs)
        return self.stage.rest(ir) if is_whole else self.stage.start.with_ir(ir)

    def _run(self, ir: str) -> Ending:
        if self._repeated or not self._compiles_on:
            passes = passes_case(self.stage.start, self._repeated, ir)
            ending, made = run_passes(self.subject, passes)
            if made is None or not ending.passes or not self._compiles_on:
                return ending
            ir = made
        return Ending.of(*self.subject.trials.run(self._rest(ir)))

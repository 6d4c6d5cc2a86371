"""Finds out where an input fails, so that workarounds need not each be tried on all of it.

The input is compiled up to code generation without its weights, with each op's id as its location.
If that fails, the dumps tell the phase, and the error tells the op. Otherwise each dispatch is
compiled alone until one fails, and that tells both. A slice of the program around those ops is then
a second part that fails, and flags of any phase can be tried on it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triage.compiler.case import Case
from triage.compiler.dispatches import dumped_dispatches, only_codegen
from triage.compiler.loading import load, with_splats
from triage.compiler.phases import DUMP_PHASES, failing_phase, has_dispatches, phases_up_to_codegen
from triage.compiler.printing import elide_larger_than
from triage.compiler.trial import Trial
from triage.dialects import computations_among
from triage.ir.model import Module
from triage.ir.printer import print_module, traced_ids
from triage.reducers.slice_around import slice_around
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.events import Status, emit
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

# Steps back and forward from the failing ops. The first slice is fairly wide, since whether a flag
# helps can depend on the neighbours with which it fuses them. The others serve if that one is too
# large, or lacks a sibling op that the failure needs. A third number repeats the steps.
_SLICE_DEPTHS = ((3, 2), (1, 1), (2, 2, 3))
# A slice with more than this share of the program's computations saves too little.
_MAX_SLICE_SHARE = 0.5
# A part that compiles for this many times as long as it took to fail has got past its failure. It
# is stopped, so that a slow compile is waited for only once, on the whole input.
_TIMEOUT_FACTOR, _MIN_TIMEOUT_SECONDS = 10, 5.0
_STAGE = "find the failing part"


@dataclass(frozen=True)
class FailingParts:
    """What is known of where an input fails: the `phase`, and smaller `cases` that fail alike.

    The cases come quickest first, and are judged by `symptom` under `limits`.
    """

    symptom: Symptom
    limits: Limits
    phase: str | None = None
    cases: tuple[Case, ...] = ()


def find_failing_parts(
    case: Case, output: str, symptom: Symptom, limits: Limits, count_compiles: Callable[[int], None]
) -> FailingParts:
    """Look for the phase and the parts, given what the case printed. Either may not be found."""
    traits = symptom.traits
    # A part of an input that hangs would use up the same time limit.
    if not traits.by_signature or traits.waits_out_limit or case.tool != "iree-compile":
        return FailingParts(symptom, limits)
    emit(Status(_STAGE))
    search = _Search(symptom, limits, count_compiles)
    module = load(case) if has_dispatches(case) and len(case.parts()) == 1 else None
    if module is None:
        return FailingParts(symptom, limits, search.phase_of(case.adding(*elide_larger_than(16))))
    module = with_splats(module)
    parts = []
    with scratch_dir() as folder:
        verdict, trial = search.run(phases_up_to_codegen(case, module), folder)
        if verdict is Verdict.SAME and trial.failure:
            phase = failing_phase(case.flags, folder)
            located = traced_ids(trial.outcome.output)  # a note may name a second op
        elif verdict is Verdict.PASSES and (found := search.failing_dispatch(case, folder, output)):
            dispatch, phase = found
            located = traced_ids(dispatch.ir.text())
            parts.append(dispatch)
        else:
            return FailingParts(symptom, limits)
    if sliced := search.failing_slice(case, module, set(located)):
        parts.append(sliced)
    seconds = max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * search.slowest_failure_seconds)
    return FailingParts(symptom, limits.within(seconds), phase, tuple(parts))


@dataclass
class _Search:
    symptom: Symptom
    limits: Limits
    count_compiles: Callable[[int], None]
    slowest_failure_seconds: float = 0.0

    def run(self, case: Case, folder: Path | None = None) -> tuple[Verdict, Trial]:
        trial = self.symptom.observe(case, self.limits, folder)
        self.count_compiles(trial.compiles)
        verdict = self.symptom.judge(trial)
        if verdict is Verdict.SAME:
            seconds = trial.outcome.working_seconds
            self.slowest_failure_seconds = max(self.slowest_failure_seconds, seconds)
        return verdict, trial

    def phase_of(self, case: Case) -> str | None:
        """The phase in which the case shows the symptom, or `None` if it does not."""
        with scratch_dir() as folder:
            verdict, _ = self.run(case.adding(DUMP_PHASES), folder)
            return failing_phase(case.flags, folder) if verdict is Verdict.SAME else None

    def failing_dispatch(self, program: Case, folder: Path, output: str) -> tuple[Case, str] | None:
        """A dumped dispatch that fails like the program, and the phase in which it does.

        Those that the program's `output` names are tried first.
        """
        dispatches = dumped_dispatches(program, folder)
        dispatches.sort(key=lambda each: f"{each.name}_" not in output)
        for done, dumped in enumerate(dispatches):
            emit(Status(_STAGE, done=done, total=len(dispatches)))
            dispatch = only_codegen(dumped.with_ir(dumped.ir.text()))
            if phase := self.phase_of(dispatch):
                return dispatch, phase
        return None

    def failing_slice(self, case: Case, module: Module, located: set[int]) -> Case | None:
        most = _MAX_SLICE_SHARE * len(computations_among(module.walk()))
        for depths in _SLICE_DEPTHS:
            sliced = slice_around(module, located, *depths)
            if sliced is None or len(computations_among(sliced.walk())) > most:
                continue
            part = case.with_ir(print_module(sliced))
            if self.run(part)[0] is Verdict.SAME:
                return part
        return None

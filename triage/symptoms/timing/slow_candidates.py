"""Times the candidates of a reduction, each on the values that its ops had in the whole program."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.compiler.case import OUTPUT_NAME, Case
from triage.compiler.loading import load_whole
from triage.compiler.printing import as_posted, print_to
from triage.compiler.program import Program, entry_names
from triage.compiler.trial import Trial
from triage.numerics.tensors import Tensor
from triage.reducers.rewrites.tags import argument_tags, remove_tags
from triage.references.reference import RunScope
from triage.symptoms.running.call_under_test import CallUnderTest
from triage.symptoms.running.user_inputs import UnfitData, fits
from triage.symptoms.timing.report import timing_of
from triage.symptoms.timing.sides import Compiled, Inputs
from triage.symptoms.timing.slow_run import SlowRun
from triage.symptoms.timing.timed_build import inputs_to_time
from triage.system.process import Limits, Outcome
from triage.system.scratch import new_scratch_dir

_NOT_TRIED = Trial(Outcome(1, "", 0.0), None, compiles=0)


@dataclass(frozen=True, eq=False)
class _TaggedProgram(Program):
    """A candidate. `tags` name the recorded tensors that its arguments take."""

    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class SlowCandidates(SlowRun):
    """`store` has the recorded tensors by their tags. Once the IR is final, `inputs` replace them.

    A slow candidate is marginal, and so is not accepted, if its ratio is below `min_ratio` or it
    loses less than `min_lost_seconds`. A run may take up to `run_seconds`.
    """

    store: Mapping[str, Tensor] = field(default_factory=dict, compare=False)
    inputs: Inputs | None = field(default=None, compare=False)
    min_ratio: float = 1.0
    min_lost_seconds: float = 0.0
    run_seconds: float = Limits.seconds

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        try:
            trial = super().observe(case, limits)
        except UnfitData:  # an edit has made an argument for which no value can be generated
            return _NOT_TRIED
        timing = timing_of(trial)
        if timing is None:
            return trial
        times = timing.comparison
        is_clear = times.ratio >= self.min_ratio and times.lost_seconds >= self.min_lost_seconds
        return replace(trial, is_marginal=not is_clear)

    def scope_for(self, limits: Limits) -> RunScope:
        return replace(super().scope_for(limits), run_limits=limits.within(self.run_seconds))

    def programs_in(self, case: Case) -> list[Program] | None:
        loaded = load_whole(case)
        names = entry_names(loaded.module) if loaded else []
        name = self.settings.data.function
        if loaded is None or name is None or (name not in names and len(names) != 1):
            return None  # an edit has dropped the function
        tagged = Program(case, loaded.module, name if name in names else names[0], loaded.blobs)
        plain = tagged.edited(remove_tags)
        # The good side may be another release, which is likelier to read the usual form.
        usual = _in_usual_form(plain.case_in(new_scratch_dir()))
        if usual is None:
            return None
        tags = tuple(argument_tags(tagged.function))
        return [_TaggedProgram(usual, plain.module, plain.name, plain.blobs, tags=tags)]

    def inputs_for(self, program: Program) -> tuple[Iterable[Inputs], bool]:
        assert isinstance(program, _TaggedProgram)
        if self.inputs is not None and fits(program, self.inputs):
            return [self.inputs], False
        recorded = [self.store.get(tag) for tag in program.tags]
        if fits(program, recorded):
            return [tuple(tensor for tensor in recorded if tensor is not None)], False
        generated = next(inputs_to_time(program))
        mixed = tuple(g if r is None else r for r, g in zip(recorded, generated, strict=True))
        return [mixed if fits(program, mixed) else generated], True

    def explain_fault(self, call: CallUnderTest, good: Compiled) -> Trial:
        """A candidate with another fault is of no use, whatever that fault is."""
        return _NOT_TRIED


def _in_usual_form(case: Case) -> Case | None:
    if case.ir.path is None:
        return as_posted(case)
    folder = new_scratch_dir()
    is_printed = print_to(case, folder).succeeded
    case.ir.path.unlink()  # it is a copy of the weights
    return case.with_ir(folder / OUTPUT_NAME) if is_printed else None

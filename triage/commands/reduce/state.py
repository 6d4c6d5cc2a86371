"""A piece of IR under reduction: the input, a slice of it, a later phase or one dispatch."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.classifiers import Failure
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.policy import SearchMemory
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.loading import with_blobs
from triage.compiler.phases import DUMP_PHASES, PHASES, failing_phase, finished_phases, last_phase
from triage.compiler.printing import reprint
from triage.compiler.trial import NAME_FAILING_PASS, NO_THREADS, SHORT_DUMPS
from triage.ir.printer import print_module, traced_ids
from triage.symptoms.symptom import Verdict
from triage.system.pool import local_pool
from triage.system.scratch import new_scratch_dir, scratch_dir

# Past this many, every other version is forgotten, which bounds the memory of a long search.
_MAX_VERSIONS_KEPT = 64
ALL_SHORTCUTS = (*NAME_FAILING_PASS, NO_THREADS, SHORT_DUMPS)


@dataclass(frozen=True)
class ReductionState:
    """How far the reduction of one piece of IR has got, and what is known of its failure.

    - `stage` is a short name for the piece, and `origin` tells a reader where it came from.
    - `case` gives the flags and the compiler. Its own IR is not used: `best` has the IR.
    - `blobs` is a file with the weights that were set aside, if the failure needs them.
    - `shortcuts` are flags that make trials cheaper or more telling. No bundle has them.
    - `focus` has the ids of the ops that the error names. `pass_name` and `phase` say where the
      compile fails, and `seconds` is the processor time that it took. `probe` finds these out.
    - `is_dump` is true of IR that the compiler wrote, and not the user.
    - `history` has earlier versions of the IR, compressed, with the newest last.
    - `may_have_unrelated_ops` is true while no search has shown that the ops outside the `focus`
      have a part in the failure.
    - `memory` is what the last search learned.
    """

    stage: str
    origin: str
    case: Case
    best: Candidate
    blobs: Path | None = None
    shortcuts: tuple[str, ...] = ()
    focus: frozenset[int] = frozenset()
    pass_name: str | None = None
    phase: str | None = None
    seconds: float = 0.0
    is_dump: bool = False
    history: tuple[bytes, ...] = ()
    may_have_unrelated_ops: bool = False
    memory: SearchMemory = field(default_factory=SearchMemory)

    def case_with(self, text: str, folder: Path) -> Case:
        """The case with that IR. If it needs its weights back, it is written into `folder`."""
        return self.case.with_ir(with_blobs(text, self.blobs, folder))

    def printed_forms(self, text: str) -> Iterator[Case]:
        """The IR in the forms that a bundle may hold, the most readable first.

        The shortest usual form comes first. The generic form follows, because printing in the usual
        form can lose something that the failure needs.
        """
        generic = self.case_with(text, new_scratch_dir())
        if generic.ir.path is None:
            locations = ["--mlir-print-debuginfo"] if " loc(" in text else []
            ways = [locations]
            if "dense_resource" not in text:  # resources are left out in local scope
                ways.append(["--mlir-print-local-scope", *locations])
            with local_pool(len(ways)) as pool:
                forms = list(pool.map(lambda flags: reprint(generic, *flags), ways))
            if printed := [form.strip() + "\n" for form in forms if form]:
                yield generic.with_ir(min(printed, key=len))
        yield generic

    def examine(
        self, text: str, oracle: Oracle, *, allow_marginal: bool = False
    ) -> tuple[Verdict, Failure | None]:
        """The oracle's verdict on that IR, tried with the short cuts, and the failure it showed."""
        with scratch_dir() as folder:
            case = replace(self.case_with(text, folder), shortcuts=Flags(self.shortcuts))
            verdict, trial = oracle.examine(case, allow_marginal=allow_marginal)
        return verdict, trial.failure

    def is_accepted(self, text: str, oracle: Oracle) -> bool:
        return self.examine(text, oracle)[0] is Verdict.SAME

    def advanced_to(self, smaller: Candidate) -> "ReductionState":
        """With `smaller` as the best, and the former best in the history."""
        packed = zlib.compress(self.best.text.encode(errors="surrogateescape"), level=1)
        history = (*self.history, packed)
        if len(history) > _MAX_VERSIONS_KEPT:  # this keeps the start, which is known to reproduce
            history = history[::2]
        return replace(self, best=smaller, history=history)

    def rewound_to(self, earlier: Candidate) -> "ReductionState":
        """With `earlier` as the best, and without the versions that came after it."""
        return replace(self, best=earlier, history=self.history[: self.texts().index(earlier.text)])

    def texts(self) -> list[str]:
        """Every version that is kept, from the start to the best."""
        return [*map(_decompress, self.history), self.best.text]

    def earlier_texts(self) -> Iterator[str]:
        """Versions to fall back on: 1, 2, 4 and so on steps back, and at last the start."""
        back = 1
        while back < len(self.history):
            yield _decompress(self.history[-back])
            back *= 2
        if self.history:
            yield _decompress(self.history[0])


def _decompress(packed: bytes) -> str:
    return zlib.decompress(packed).decode(errors="surrogateescape")


def probe(
    state: ReductionState, oracle: Oracle, *, try_without_shortcuts: bool = True
) -> ReductionState | None:
    """Check that a state fails, and learn its failing op, pass and phase. `None` if it does not.

    The result also has the short cuts under which it fails. Any added flag can change a failure, so
    if it does not fail with them all, it is tried with fewer and then with none, unless
    `try_without_shortcuts` is false. A state that fails one of the oracle's controls gives `None`.
    """
    if not oracle.traits.in_compiler:
        verdict, _ = state.examine(state.best.text, oracle, allow_marginal=True)
        return state if verdict is Verdict.SAME else None
    choices = [ALL_SHORTCUTS, NAME_FAILING_PASS, ()]
    if oracle.rate is not None:  # it may need its threads
        del choices[0]
    for shortcuts in choices if try_without_shortcuts else choices[:1]:
        with scratch_dir() as folder:
            if found := _probe_with(replace(state, shortcuts=shortcuts), oracle, folder):
                case = state.case_with(state.best.text, folder)
                passes = all(each.passes(case, oracle.runner.limits) for each in oracle.controls)
                return found if passes else None
    return None


def case_to_probe(state: ReductionState, folder: Path) -> Case:
    """The compile with which `probe` learns about the state, under the state's own short cuts."""
    # Traced IR has each op's id as its location, so that the error says which ops it is about.
    has_locations = any(op.location for op in state.best.module.walk())
    case = state.case_with(print_module(state.best.module, traced=not has_locations), folder)
    return case.adding(*state.shortcuts, *([DUMP_PHASES] if _finds_phase(state) else []))


def _finds_phase(state: ReductionState) -> bool:
    return bool(state.shortcuts) and state.case.tool == "iree-compile" and not state.blobs


def _probe_with(state: ReductionState, oracle: Oracle, folder: Path) -> ReductionState | None:
    """One try of `probe`."""
    case, finds_phase = state.case, _finds_phase(state)
    verdict, trial = oracle.run(case_to_probe(state, folder), folder)
    if verdict is not Verdict.SAME:
        return None
    failure, phase = trial.failure, failing_phase(case.flags, folder)
    found = replace(
        state,
        focus=frozenset(traced_ids(str(failure.location)) if failure else ()),
        pass_name=failure.pass_name if failure else None,
        phase=phase if finds_phase else None,
        seconds=trial.outcome.processor_seconds,
    )
    # Output that only matches a pattern may come from any phase.
    if not finds_phase or failure is None or PHASES.index(phase) >= last_phase(case.flags):
        return found
    # A candidate that passes would otherwise be compiled to the end.
    stopping = replace(found, shortcuts=(*found.shortcuts, f"--compile-to={phase}"))
    # A phase that was seen to finish proves the guess. With none, it takes a trial.
    is_proven = bool(finished_phases(folder))
    return stopping if is_proven or stopping.is_accepted(found.best.text, oracle) else found

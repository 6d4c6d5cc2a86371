"""A piece of IR under reduction: the input, a slice of it, a later phase or one dispatch."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from triage.commands.reduce.dispatches import DispatchPrefilter
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.search.candidate import Candidate
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.loading import with_blobs
from triage.compiler.phases import DUMP_PHASES, PHASES, failing_phase, finished_phases, last_phase
from triage.ir.printer import print_module, traced_ids
from triage.properties.property import Verdict
from triage.properties.trial import NAME_FAILING_PASS, NO_THREADS
from triage.system.scratch import scratch_dir

_HISTORY = 64


@dataclass(frozen=True)
class Subject:
    """`case` gives the flags and the compiler; its own IR is not used.

    `stage` is a short name, and `origin` tells a reader where the IR came from. `shortcuts` are
    flags that make trials cheaper or more telling. `history` has earlier versions, newest last.
    """

    stage: str
    origin: str
    case: Case
    best: Candidate
    blobs: Path | None = None
    shortcuts: tuple[str, ...] = ()
    focus: frozenset[int] = frozenset()
    pass_name: str | None = None
    prefilter: DispatchPrefilter | None = None
    history: tuple[bytes, ...] = ()

    def holding(self, text: str, folder: Path) -> Case:
        return self.case.with_ir(with_blobs(text, self.blobs, folder))

    def is_accepted(self, text: str, oracle: Oracle) -> bool:
        with scratch_dir() as folder:
            case = self.holding(text, folder)
            if self.prefilter and not self.prefilter.may_fail(case, self.shortcuts, oracle):
                return False
            return oracle.examine(replace(case, shortcuts=Flags(self.shortcuts)))[0] is Verdict.SAME

    def advanced_to(self, smaller: Candidate) -> "Subject":
        history = (*self.history, zlib.compress(self.best.text.encode(errors="surrogateescape"), 1))
        # Thin out the middle, and keep the start, which is known to reproduce.
        return replace(self, best=smaller, history=history[:: 1 + (len(history) > _HISTORY)])

    def rewound_to(self, earlier: Candidate) -> "Subject":
        """Forget the versions that came after `earlier`."""
        texts = [zlib.decompress(text).decode(errors="surrogateescape") for text in self.history]
        return replace(self, best=earlier, history=self.history[: texts.index(earlier.text)])

    def earlier_texts(self) -> Iterator[str]:
        """Going back in ever longer strides, and ending with the start."""
        count = len(self.history)
        for back in sorted({min(1 << step, count) for step in range(count.bit_length() + 1)} - {0}):
            yield zlib.decompress(self.history[-back]).decode(errors="surrogateescape")


def probe(subject: Subject, oracle: Oracle, *, insist: bool = True) -> Subject | None:
    """Learn the failing op, pass and phase, and so the short cuts. `None` if it does not fail.

    Any added flag can change a failure, so with `insist` it is tried with fewer, and with none.
    """
    if not oracle.traits.in_compiler:
        return subject if subject.is_accepted(subject.best.text, oracle) else None
    choices = [(*NAME_FAILING_PASS, NO_THREADS), NAME_FAILING_PASS, ()]
    if oracle.rate is not None:  # it may need its threads
        del choices[0]
    for shortcuts in choices if insist else choices[:1]:
        with scratch_dir() as folder:
            if found := _probe_with(replace(subject, shortcuts=shortcuts), oracle, folder):
                case = subject.holding(subject.best.text, folder)
                passes = all(each.passes(case, oracle.limits) for each in oracle.controls)
                return found if passes else None
    return None


def _probe_with(subject: Subject, oracle: Oracle, folder: Path) -> Subject | None:
    has_locations = any(op.location for op in subject.best.module.walk())
    case = subject.holding(print_module(subject.best.module, traced=not has_locations), folder)
    finds_phase = subject.shortcuts and case.tool == "iree-compile" and not subject.blobs
    dumps = [DUMP_PHASES] if finds_phase else []
    verdict, trial = oracle.run(case.adding(*subject.shortcuts, *dumps), folder)
    if verdict is not Verdict.SAME:
        return None
    failure = trial.failure
    found = replace(
        subject,
        focus=frozenset(traced_ids(str(failure.location)) if failure else ()),
        pass_name=failure.pass_name if failure else None,
    )
    phase = failing_phase(case.flags, folder)
    # Output that only matches a pattern may come from any phase.
    if not finds_phase or failure is None or PHASES.index(phase) >= last_phase(case.flags):
        return found
    # A candidate that passes would otherwise be compiled to the end.
    stopping = replace(found, shortcuts=(*found.shortcuts, f"--compile-to={phase}"))
    is_proven = bool(finished_phases(folder))
    return stopping if is_proven or stopping.is_accepted(found.best.text, oracle) else found

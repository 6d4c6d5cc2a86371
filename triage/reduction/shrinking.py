"""Reduces one subject to a fixed point, and keeps the best so far safe."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.classifiers import Kind
from triage.isolate.loading import run_pass
from triage.reducers import CUTTING_REDUCERS, REDUCERS
from triage.reducers.edit import Context, Reducer
from triage.reduction.checkpoint import Checkpoint
from triage.reduction.flags import drop_flags
from triage.reduction.steadiness import with_more_care
from triage.reduction.subject import Subject, probe
from triage.search.candidate import Candidate
from triage.search.driver import Search
from triage.search.policy import Policy
from triage.search.progress import Progress
from triage.trials.oracle import Oracle

_SLOW = (Kind.HANG, Kind.OUT_OF_MEMORY)
_VAGUE = (Kind.DISTRIBUTION, Kind.LEGALIZATION, Kind.VERIFIER, Kind.UNKNOWN)
# Where one compile takes longer, flags wait until the IR is small.
_QUICK_SECONDS = 1.0


@dataclass
class Shrinker:
    """`subjects` has the latest version of each stage, whenever the run is stopped."""

    oracle: Oracle
    jobs: int
    progress: Progress
    checkpoint: Checkpoint
    subjects: dict[str, Subject] = field(default_factory=dict)
    history: list[tuple[float, int, int]] = field(default_factory=list)

    @property
    def smallest(self) -> Subject:
        """Of equals, the program: it survives a change of compiler version."""
        return min(self.subjects.values(), key=lambda s: (s.best.ops, s.stage != "program"))

    def offer(self, subject: Subject) -> None:
        """Record a subject that is known to reproduce."""
        self.subjects[subject.stage] = subject
        best = self.smallest.best
        self.progress.ops = best.ops
        if not self.history or self.history[-1][1:] != (best.ops, len(best.text)):
            self.history.append((round(self.progress.seconds, 2), best.ops, len(best.text)))
        self.checkpoint.save(self.subjects.values(), self.smallest)

    def shrink(self, subject: Subject) -> Subject:
        self.progress.begin(f"reduce the {subject.stage}")
        oracle = self.oracle.holding_to(subject.pass_name)
        subject = self._resumed(subject, oracle)
        self.offer(subject)
        if subject.seconds < _QUICK_SECONDS:
            subject = drop_flags(subject, oracle, self.jobs)
        while True:
            flags = subject.case.flags
            subject = search(subject, oracle, self.jobs, self.progress, REDUCERS, self.offer)
            subject = drop_flags(subject, oracle, self.jobs)
            self.offer(subject)
            if subject.case.flags != flags:
                continue
            again = with_more_care(subject, oracle, self.jobs)
            if again is None:
                return subject
            self.progress.note("unsteady", "the result does not crash every time; going back")
            subject, oracle = again
            self.offer(subject)

    def narrow(self, subject: Subject) -> Subject:
        """Only cut ops away, which is enough to learn where in the input the failure is."""
        self.progress.begin(f"narrow the {subject.stage}")
        oracle = self.oracle.holding_to(subject.pass_name)
        self.offer(subject)
        return search(subject, oracle, self.jobs, self.progress, CUTTING_REDUCERS, self.offer)

    def _resumed(self, subject: Subject, oracle: Oracle) -> Subject:
        saved = self.checkpoint.saved(subject.stage)
        if saved is None or subject.blobs:
            return subject
        module, flags = saved
        resumed = subject.advanced_to(Candidate(module))
        resumed = replace(resumed, case=replace(subject.case, flags=flags))
        if resumed.best.size < subject.best.size and (checked := probe(resumed, oracle)):
            self.progress.note("resuming", f"the {subject.stage}, at {checked.best.ops} ops")
            return checked
        return subject


def search(
    subject: Subject,
    oracle: Oracle,
    jobs: int,
    progress: Progress,
    reducers: Sequence[Reducer],
    on_progress: Callable[[Subject], None],
) -> Subject:
    latest = subject

    def on_accept(candidate: Candidate) -> None:
        nonlocal latest
        latest = latest.advanced_to(candidate)
        on_progress(latest)

    def judge(candidate: Candidate) -> bool:
        return subject.is_accepted(candidate.text, oracle)

    is_slow = oracle.kind in _SLOW
    depends_on_size = is_slow or oracle.kind is Kind.RESOURCE_LIMIT
    is_vague = oracle.kind in _VAGUE and oracle.target.match is None
    context = Context(subject.focus, depends_on_size, is_slow, is_vague)
    policy = Policy(reducers, context, functools.partial(run_pass, subject.case))
    Search(policy, judge, jobs, progress).run(subject.best, on_accept)
    return latest

"""Reduces one subject to a fixed point, and keeps the best so far safe."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from triage.commands.reduce.checkpoint import Checkpoint
from triage.commands.reduce.flags import drop_flags
from triage.commands.reduce.flakiness import Flakiness, measure
from triage.commands.reduce.oracle import Oracle
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.search.candidate import Candidate
from triage.commands.reduce.search.driver import Search
from triage.commands.reduce.search.policy import Policy
from triage.commands.reduce.steadiness import as_posted, is_steady, with_more_care
from triage.commands.reduce.subject import Subject, probe
from triage.compiler.loading import run_pass
from triage.reducers import CUTTING_REDUCERS, REDUCERS
from triage.reducers.edit import Context, Reducer
from triage.system.events import Note, emit


@dataclass
class Shrinker:
    """`subjects` has the latest version of each stage, whenever the run is stopped."""

    oracle: Oracle
    jobs: int
    progress: Progress
    checkpoint: Checkpoint
    flakiness: Flakiness | None = None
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
        oracle = self.oracle.with_pass(subject.pass_name)
        subject = self._resumed(subject, oracle)
        self.offer(subject)
        while True:
            subject = search(subject, oracle, self.jobs, self.progress, REDUCERS, self.offer)
            subject = drop_flags(subject, oracle, self.jobs)
            self.offer(subject)
            if is_steady(subject, oracle, self.jobs):
                return subject
            emit(Note("unsteady", "the result does not fail every time"))
            subject, oracle = with_more_care(subject, oracle, self.jobs) or self._flaky(subject)
            self.offer(subject)

    def recall(self, start: Subject) -> None:
        """After an early stop, take up what an earlier run reached, although it is unchecked."""
        for stage in self.checkpoint.stages():
            saved = self._saved(replace(self.subjects.get(stage, start), stage=stage))
            if saved and (not self.subjects or saved.best.ops < self.smallest.best.ops):
                self.offer(saved)

    def _flaky(self, subject: Subject) -> tuple[Subject, Oracle]:
        """The failure was flaky all along, and the first few compiles hid that."""
        self.flakiness = measure(as_posted(subject, subject.best.text), self.oracle, self.jobs)
        self.oracle = replace(self.oracle, rate=self.flakiness.rate)
        return subject, self.oracle.with_pass(subject.pass_name)

    def narrow(self, subject: Subject) -> Subject:
        """Only cut ops away, which is enough to learn where in the input the failure is."""
        self.progress.begin(f"narrow the {subject.stage}")
        oracle = self.oracle.with_pass(subject.pass_name)
        subject = self._resumed(subject, oracle)
        self.offer(subject)
        return search(subject, oracle, self.jobs, self.progress, CUTTING_REDUCERS, self.offer)

    def _saved(self, subject: Subject) -> Subject | None:
        saved = None if subject.blobs else self.checkpoint.saved(subject.stage)
        if saved is None:
            return None
        advanced = subject.advanced_to(Candidate(saved[0]))
        return replace(advanced, case=replace(subject.case, flags=saved[1]))

    def _resumed(self, subject: Subject, oracle: Oracle) -> Subject:
        saved = self._saved(subject)
        if saved and saved.best.size < subject.best.size and (checked := probe(saved, oracle)):
            emit(Note("resuming", f"the {subject.stage}, at {checked.best.ops} ops"))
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

    traits = oracle.traits
    context = Context(subject.focus, traits.size_sensitive, traits.waits_out_limit, traits.vague)
    policy = Policy(reducers, context, functools.partial(run_pass, subject.case, oracle.limits))
    Search(policy, judge, jobs, progress).run(subject.best, on_accept)
    return latest

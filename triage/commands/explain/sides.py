"""Pairs the passes that the faulty side and the good side run in one stage."""

import difflib
from dataclasses import dataclass, field, replace
from functools import cached_property

from triage.commands.explain.continuation import Continuation, Ending
from triage.commands.explain.history import Stage
from triage.commands.explain.ir_text import with_executable_from
from triage.commands.explain.pass_runs import PassRun
from triage.commands.explain.subject import Subject
from triage.symptoms.symptom import Verdict


@dataclass(frozen=True)
class Sides:
    """The runs of both sides, from the same IR. A position is an index into the `faulty` ones."""

    subject: Subject
    stage: Stage
    good_stage: Stage
    faulty: list[PassRun]
    good: list[PassRun]
    _continuations: dict[int, Continuation] = field(default_factory=dict, init=False)

    @cached_property
    def _partners(self) -> dict[int, int]:
        """For each position that has one, the position of the same pass on the good side."""
        ours, theirs = ([(run.name, run.path) for run in runs] for runs in (self.faulty, self.good))
        blocks = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        return {each.a + n: each.b + n for each in blocks for n in range(each.size)}

    @cached_property
    def first_difference(self) -> int:
        """The first position after which the two sides' IR is not the same."""
        for at, run in enumerate(self.faulty):
            partner = self.partner(at)
            if run.after != (partner.after if partner else run.before):
                return at
        return len(self.faulty)

    def partner(self, at: int) -> PassRun | None:
        return self.good[self._partners[at]] if at in self._partners else None

    def good_side_from(self, at: int) -> Continuation:
        """The rest of the good compile, for IR that the faulty passes before `at` have made.

        It starts with the earlier passes that only the good side has, as its later ones may need
        their work.
        """
        if at not in self._continuations:
            start = max(
                (there + 1 for here, there in self._partners.items() if here < at), default=0
            )
            names = {run.name for run in self.faulty}
            missed = [run for run in self.good[:start] if run.name not in names and run.changes_ir]
            runs = [*missed, *self.good[start:]]
            self._continuations[at] = Continuation(self.subject, self.good_stage, runs)
        return self._continuations[at]

    def good_side_after_own(self, at: int) -> Continuation:
        """The rest of the good compile, for the IR that its own pass at that position made."""
        return Continuation(self.subject, self.good_stage, self.good[self._partners[at] + 1 :])

    def faulty_side_from(self, at: int) -> Continuation:
        return Continuation(self.subject, self.stage, self.faulty[at:], self.stage.result is None)

    def ending_before(self, at: int) -> Ending:
        """How the good side ends, given the faulty side's IR before that position."""
        return self.good_side_from(at).run(self.faulty[at].before)


def sides_in(subject: Subject, stage: Stage) -> Sides | None:
    """Record both sides, or return `None` if their passes cannot be repeated."""
    good_stage = replace(stage, start=subject.on_good_side(stage.start))
    if stage.start.toolchain.opt is None or good_stage.start.toolchain.opt is None:
        return None
    faulty, good = subject.history.runs_in(stage), subject.history.runs_in(stage, good_stage.start)
    if not faulty or not good:
        return None
    sides = Sides(subject, stage, good_stage, faulty, good)
    executables = list(dict.fromkeys(run.executable for run in faulty if run.executable))
    return _for_one_executable(sides, executables) if len(executables) > 1 else sides


def _for_one_executable(sides: Sides, executables: list[str]) -> Sides:
    """Keep only the runs in the executable that has the fault.

    Each executable has a pipeline of its own, but `iree-opt` gives all of them the same. So the
    others are put in as the good side finished them, where those passes find nothing to do.
    """
    finished, result = sides.good[-1].after or "", sides.stage.result
    rest = Continuation(sides.subject, sides.good_stage, [])

    def has_fault(name: str) -> bool:
        if result is None:
            return name == sides.faulty[-1].executable
        ending = rest.run(with_executable_from(finished, result, name))
        return ending.verdict is Verdict.SAME or not (ending.passes or ending.is_unreadable)

    name = next(filter(has_fault, executables), None)
    if name is None or not any(run.executable == name for run in sides.good):
        return sides

    def framed(runs: list[PassRun]) -> list[PassRun]:
        return [
            replace(
                run,
                before=with_executable_from(finished, run.before, name),
                after=run.after and with_executable_from(finished, run.after, name),
            )
            for run in runs
            if run.executable == name
        ]

    return replace(sides, faulty=framed(sides.faulty), good=framed(sides.good))

"""Finds where the faulty compile parts from the good one, by handing its IR to the good side.

The good side finishes the compile from the faulty side's IR. As long as that ends well, the IR is
sound, and the first IR that ends badly has the fault. That is bisected first over the dumps of the
phases, and then over the passes of one phase. For the passes, the two sides' lists are aligned, so
that the good side takes over where the faulty one stopped.

The search only proposes a pass. Another release may choke on IR for reasons of its own, so
`swap.py` tests the pass before it is blamed. Good flags prove less than a good build: the pass at
which they part may only lead the compile to a bug in a later one, so that pass is a suspect.
"""

import functools
from dataclasses import replace

from triage.classifiers.ownership import PASS_THAT_RUNS_LLVM
from triage.commands.explain.bisection import first_wrong
from triage.commands.explain.cause import Cause
from triage.commands.explain.continuation import Ending
from triage.commands.explain.history import Stage
from triage.commands.explain.sides import Sides, sides_in
from triage.commands.explain.subject import Subject
from triage.commands.explain.swap import try_pass
from triage.symptoms.symptom import Verdict

_SERIALIZES = ("iree-hal-serialize-all-executables", "iree-hal-serialize-executables")


def hand_over(subject: Subject, cause: Cause) -> Cause:
    good, stages = subject.good, subject.history.stages
    if cause.made_by or good is None or not stages:
        return cause

    @functools.cache
    def ending_after(at: int) -> Ending:
        return Ending.of(
            *subject.trials.run(subject.on_good_side(stages[at].rest(stages[at].result or "")))
        )

    def is_wrong(at: int) -> bool | None:
        return None if ending_after(at).is_unreadable else not ending_after(at).passes

    last = len(stages) - 1
    if stages[last].result is not None:
        at = first_wrong(-1, last + 1, is_wrong)
    elif last == 0 or ending_after(last - 1).passes:  # most often so, and it saves the search
        at = last
    else:
        at = first_wrong(-1, last - 1, is_wrong)
    if at > last:
        return cause.limited_by(
            "The good side makes a right module of the IR after every phase, so the fault is in "
            "the runtime, or in how the module is written."
        )
    stage = stages[at]
    if not subject.history.reproduces_from(stage):
        return cause.limited_by("The failure goes away when the IR is printed and read back.")
    if at > 0:
        cause = _with_dump(subject, cause, stages[at - 1], "does not show the failure")
    ending = ending_after(at) if stage.result is not None else None
    if ending and ending.verdict is Verdict.SAME:
        cause = _with_dump(subject, cause, stage, "shows the same failure")
    if stage.result and subject.run and subject.run.evaluate(stage.result) is Verdict.PASSES:
        return cause.limited_by(
            f"The two sides part in the phase {stage.phase}, but its IR still computes the right "
            "result. The good side only avoids a bug of a later phase."
        )
    if subject.has_good_build and (ending is None or ending.verdict is Verdict.SAME):
        cause = replace(cause, phase=stage.phase)
    return _find_pass(subject, cause, stage, ending)


def _with_dump(subject: Subject, cause: Cause, stage: Stage, outcome: str) -> Cause:
    """Add the evidence that the good side was given the IR after this stage."""
    file, ir = f"cause-{stage.phase}.mlir", stage.result or ""
    claim = f"Given the faulty side's IR after the phase {stage.phase}, the good side {outcome}."
    command = subject.command(subject.on_good_side(stage.rest(ir)), file)
    return cause.shown_by(subject.evidence(claim, command, {file: ir}))


def _find_pass(subject: Subject, cause: Cause, stage: Stage, after_stage: Ending | None) -> Cause:
    sides = sides_in(subject, stage)
    if sides is None:
        return cause.limited_by("The passes cannot be repeated without an iree-opt on both sides.")
    at = _first_wrong_pass(sides, after_stage)
    if sides.faulty[at].name in (PASS_THAT_RUNS_LLVM, *_SERIALIZES):
        return cause  # the MLIR is sound, and what is left is LLVM
    return try_pass(sides, cause, at)


def _first_wrong_pass(sides: Sides, after_stage: Ending | None) -> int:
    """The position of the pass after which the good side no longer ends well.

    A continuation can fail for a reason of its own, which must not mislead the search. So it counts
    as wrong only if it shows the bug, or ends as the good side did at the end of the stage.
    """
    last = len(sides.faulty) - 1
    if after_stage is None:  # the last pass is the one that fails
        after_stage = sides.ending_before(last)
        if after_stage.passes or last == 0:
            return last
        last -= 1

    def is_wrong(at: int) -> bool:
        ending = sides.ending_before(at + 1)
        return ending.verdict is Verdict.SAME or ending.is_like(after_stage)

    return first_wrong(min(sides.first_difference, last) - 1, last, is_wrong)

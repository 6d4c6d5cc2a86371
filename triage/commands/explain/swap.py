"""Tests the pass at which two sides part, by swapping it alone for the other side's.

Both builds run their own version of the pass on the same IR, and the good build finishes both
results. The pass is guilty if only the faulty build's result ends badly.

If that result fails on the good build in some other way, the two releases may merely expect
different IR at this point. The faulty build must then finish the good build's result well. If the
good build cannot even read it, the decisions that the pass wrote into the IR are swapped instead
(`decisions.py`), and that too must turn the outcome on both builds.
"""

from dataclasses import dataclass, replace

from triage.commands.explain.blame import AFTER_FILE, BEFORE_FILE, blaming
from triage.commands.explain.cause import Cause, Evidence
from triage.commands.explain.continuation import Continuation, Ending, passes_case, run_passes
from triage.commands.explain.decisions import swap_decisions
from triage.commands.explain.pass_options import with_true_options
from triage.commands.explain.pass_runs import PassRun, only_checks
from triage.commands.explain.sides import Sides
from triage.symptoms.symptom import Verdict

_GOOD_FILE = "cause-after-good.mlir"
_CHOOSES_DEVICE = "target-devices"


@dataclass(frozen=True)
class _OnGoodSide:
    """Judges a result of the guilty pass by whether the good side can still finish it."""

    continuation: Continuation
    wrong: Ending

    def judge(self, ir: str) -> Verdict:
        ending = self.continuation.run(ir)
        return Verdict.SAME if ending.is_like(self.wrong) else ending.verdict

    def evidence(self, claim: str, file: str, ir: str) -> Evidence:
        return self.continuation.evidence(claim, file, ir)


def try_pass(sides: Sides, cause: Cause, at: int) -> Cause:
    """Blame the pass at that position if the experiments bear it out."""
    subject, name = sides.subject, sides.faulty[at].name
    if not subject.has_good_build:
        return _suspect_by_flags(sides, cause, at)
    run = with_true_options(subject, sides.stage, sides.faulty[at])
    if run.after is None:
        blamed = _swap_failing_pass(sides, cause, at, run)
    else:
        blamed = _swap_pass(sides, cause, at, run) or _swap_decisions(sides, cause, at, run)
    return blamed or cause.limited_by(
        f"The search between the two builds ended at {name}, but swapping that pass alone does "
        "not decide the outcome. The good build may have a pass more, or expect other IR."
    )


def _good_version(sides: Sides, at: int, run: PassRun) -> list[PassRun]:
    """The good build's version of the run, or nothing if it no longer has that pass."""
    namesakes = (each for each in sides.good if each.name == run.name)
    partner = sides.partner(at) or next(namesakes, None)
    return [] if partner is None else [replace(run, options=partner.options or run.options)]


def _swap_failing_pass(sides: Sides, cause: Cause, at: int, run: PassRun) -> Cause | None:
    """The pass that fails is guilty if the good build gets through it, and then to the end."""
    subject, rest = sides.subject, sides.good_side_from(at + 1)
    good = replace(rest, runs=[*_good_version(sides, at, run), *rest.runs])
    faulty = sides.faulty_side_from(at)
    faulty = replace(faulty, runs=[run])
    if len(good.runs) == len(rest.runs) and only_checks(run.name):
        return None
    if faulty.run(run.before).verdict is not Verdict.SAME or not good.run(run.before).passes:
        return None
    # Where the pass only runs another that fails, as `inline` does, that one is to blame.
    found = subject.history.failing_pass
    blamed = blaming(subject, cause, sides.stage, run)
    if found.name != run.name:
        if not found.is_alone or found.repro is None:
            return None
        on_good = replace(found.repro, toolchain=sides.good_stage.start.toolchain)
        if not run_passes(subject, on_good)[0].passes:
            return None
        blamed = replace(blamed, made_by=found.name, pass_class=found.cls, before_pass=found.repro)
    if not found.is_alone:
        claim = f"{run.name} alone fails on the IR before it."
        blamed = blamed.shown_by(faulty.evidence(claim, BEFORE_FILE, run.before))
    claim = f"Given the same IR, the good build gets through {run.name} and the rest."
    return blamed.shown_by(good.evidence(claim, BEFORE_FILE, run.before))


def _swap_pass(sides: Sides, cause: Cause, at: int, run: PassRun) -> Cause | None:
    subject, own = sides.subject, _good_version(sides, at, run)
    if run.name not in sides.stage.start.toolchain.pass_names():
        return None
    after = run_passes(subject, passes_case(sides.stage.start, [run], run.before))[1]
    good_after = run_passes(subject, passes_case(sides.good_stage.start, own, run.before))[1]
    if after is None or good_after is None or after == good_after:
        return None
    rest = sides.good_side_from(at + 1)
    wrong = rest.run(after)
    if wrong.passes or wrong.is_unreadable or not rest.run(good_after).passes:
        return None
    if subject.run and subject.run.evaluate(after) is Verdict.PASSES:
        return None
    with_own = replace(rest, runs=[*own, *rest.runs])
    does = f"runs its own {run.name} and the rest" if own else f"leaves {run.name} out"
    outcome = "shows the same failure" if wrong.verdict is Verdict.SAME else "fails too"
    evidence = [
        with_own.evidence(
            f"Given the IR before {run.name}, the good build {does}, and all is well.",
            BEFORE_FILE,
            run.before,
        ),
        rest.evidence(
            f"Given what the faulty build's {run.name} makes of that IR, the good build {outcome}.",
            AFTER_FILE,
            after,
        ),
    ]
    if wrong.verdict is not Verdict.SAME:
        back = sides.faulty_side_from(at + 1)
        if not back.run(good_after).passes or back.run(after).verdict is not Verdict.SAME:
            return None
        claim = f"With only {run.name} taken from the good build, the faulty build does not fail."
        evidence.append(back.evidence(claim, _GOOD_FILE, good_after))
    retest = _OnGoodSide(with_own, wrong)
    return blaming(subject, cause, sides.stage, run, retest).shown_by(*evidence)


def _swap_decisions(sides: Sides, cause: Cause, at: int, run: PassRun) -> Cause | None:
    partner = sides.partner(at)
    if partner is None or (swapped := swap_decisions(run, partner)) is None:
        return None
    back, good = sides.faulty_side_from(at + 1), sides.good_side_after_own(at)
    if not back.run(swapped.faulty_ir).passes:
        return None
    if back.run(run.after or "").verdict is not Verdict.SAME:
        return None
    cause = cause.shown_by(
        back.evidence(
            f"With the values that the good build's {run.name} chooses for {swapped.names}, "
            "the faulty build does not fail.",
            _GOOD_FILE,
            swapped.faulty_ir,
        )
    )
    wrong = good.run(swapped.good_ir)
    if wrong.passes or wrong.is_unreadable or not good.run(partner.after or "").passes:
        return replace(cause, suspect=run.name).limited_by(
            f"The good build was not seen to fail with the faulty build's {swapped.names}, so its "
            "own may only avoid a bug in a later pass."
        )
    outcome = "shows the same failure" if wrong.verdict is Verdict.SAME else "fails too"
    claim = f"With the values that the faulty build's {run.name} chooses, the good build {outcome}."
    cause = cause.shown_by(good.evidence(claim, AFTER_FILE, swapped.good_ir))
    return blaming(sides.subject, cause, sides.stage, run)


def _suspect_by_flags(sides: Sides, cause: Cause, at: int) -> Cause:
    run = sides.faulty[at]
    if _CHOOSES_DEVICE in run.name:
        return cause.limited_by(
            "The good flags choose another target, so the two compiles have little in common."
        )
    if run.after is None:  # the good flags leave the failing pass out, or give it other options
        return cause
    before, after = sides.good_side_from(at), sides.good_side_from(at + 1)
    if not before.run(run.before).passes or after.run(run.after).verdict is not Verdict.SAME:
        return cause.limited_by("No single pass was found at which the good flags part from yours.")
    cause = cause.shown_by(
        before.evidence(
            f"Given the IR before {run.name}, the good side does not show the failure.",
            "cause-suspect-before.mlir",
            run.before,
        ),
        after.evidence(
            f"Given the IR after {run.name}, the good side shows the same failure.",
            "cause-suspect-after.mlir",
            run.after,
        ),
    )
    return replace(cause, suspect=run.name).limited_by(
        f"The good flags part from yours at {run.name}. Its IR may be right, and only lead to a "
        "bug in a later pass, which a build with the fix would tell."
    )

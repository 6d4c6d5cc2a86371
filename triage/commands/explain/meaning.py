"""For a wrong result, finds the first pass after which the program computes something else.

Up to the phase `flow`, the interpreter can evaluate the IR itself, so no good side is needed. IR
counts as wrong only if its evaluation gives the very results that the faulty build gave, which an
error of the interpreter would not. Later IR has buffers and vectors, and needs a good build.
"""

from dataclasses import dataclass, replace

from triage.commands.explain.bisection import first_wrong
from triage.commands.explain.blame import AFTER_FILE, BEFORE_FILE, blaming
from triage.commands.explain.cause import Cause, Evidence
from triage.commands.explain.history import Stage
from triage.commands.explain.pass_options import with_true_options
from triage.commands.explain.subject import Running, Subject
from triage.compiler.phases import PHASES
from triage.symptoms.symptom import Verdict

_EVALUATED_PHASES = PHASES[: PHASES.index("flow") + 1]
_IS_WRONG = {Verdict.SAME: True, Verdict.PASSES: False, Verdict.OTHER: None}


@dataclass(frozen=True)
class _ByEvaluation:
    subject: Subject
    run: Running

    def judge(self, ir: str) -> Verdict:
        return self.run.evaluate(ir)

    def evidence(self, claim: str, file: str, ir: str) -> Evidence:
        command = self.run.evaluation_command(self.subject.shell, file)
        return self.subject.evidence(claim, command, {file: ir})


def find_change_of_meaning(subject: Subject, cause: Cause) -> Cause:
    if cause.made_by or subject.run is None:
        return cause
    test = _ByEvaluation(subject, subject.run)
    stages = [each for each in subject.history.stages if each.phase in _EVALUATED_PHASES]

    def verdict_after(at: int) -> Verdict:
        return test.judge(stages[at].result or "")

    def after_phase(at: int, claim: str) -> Evidence:
        phase, ir = stages[at].phase, stages[at].result or ""
        return test.evidence(
            f"Evaluated, the IR after the phase {phase} {claim}.", f"cause-{phase}.mlir", ir
        )

    told = (at for at in reversed(range(len(stages))) if verdict_after(at) is not Verdict.OTHER)
    last = next(told, None)
    if last is None:
        return cause
    if verdict_after(last) is Verdict.PASSES:
        return cause.shown_by(after_phase(last, "still gives the right result"))
    at = first_wrong(-1, last, lambda at: _IS_WRONG[verdict_after(at)])
    if verdict_after(at) is not Verdict.SAME:
        return cause
    if blamed := _find_pass(test, cause, stages[at]):
        return blamed
    if at == 0:
        cause = cause.shown_by(after_phase(at, "already gives the wrong result"))
        if subject.good is not None:  # which agrees with the reference
            return cause
        return cause.limited_by(
            "No earlier IR could be evaluated, so either the front end or the reference is wrong."
        )
    right, wrong = (
        after_phase(at - 1, "gives the right result"),
        after_phase(at, "gives the wrong one"),
    )
    return replace(cause, phase=stages[at].phase).shown_by(right, wrong)


def _find_pass(test: _ByEvaluation, cause: Cause, stage: Stage) -> Cause | None:
    subject = test.subject
    runs = [run for run in subject.history.runs_in(stage) if run.changes_ir]
    if not runs:
        return None
    at = first_wrong(-1, len(runs) - 1, lambda at: _IS_WRONG[test.judge(runs[at].after or "")])
    run, after = runs[at], runs[at].after or ""
    if test.judge(run.before) is not Verdict.PASSES or test.judge(after) is not Verdict.SAME:
        return None
    right = f"Evaluated, the IR before {run.name} gives the right result."
    wrong = "The IR after it gives the faulty build's wrong result."
    cause = cause.shown_by(
        test.evidence(right, BEFORE_FILE, run.before), test.evidence(wrong, AFTER_FILE, after)
    )
    return blaming(subject, cause, stage, with_true_options(subject, stage, run), test)

"""Experiments on a program whose fault shows only when it runs.

A dump of a late phase no longer says what its function takes and returns, and has no reference.
So every experiment repeats the one call that showed the fault, and expects the same results.
"""

import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from triage.bundle.files import RUN_FLAGS
from triage.bundle.scripts import RUNTIME
from triage.classifiers.kinds.runtime_error import run_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.commands.explain.evaluation import evaluate
from triage.commands.explain.shell import Shell
from triage.commands.explain.subject import Subject
from triage.compiler.case import Case
from triage.compiler.printing import as_posted
from triage.compiler.trial import Trial
from triage.numerics.comparison import differences
from triage.numerics.tensors import Tensor
from triage.numerics.verdict import RunVerdict
from triage.references.reference import RunScope
from triage.symptoms.fails import Fails
from triage.symptoms.running.report import RunReport
from triage.symptoms.symptom import Traits, Verdict
from triage.system.process import Limits
from triage.system.scratch import new_scratch_dir

# A judgement: well above the rounding of a 16-bit float, and far below a chance likeness.
_ROUNDING_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class RepeatsCall(Fails):
    """The compiled case shows the fault of `report`, on the same inputs."""

    report: RunReport
    scope: RunScope

    name = "failed-run"

    @property
    def traits(self) -> Traits:
        return Traits(runs_program=True, cacheable=False)

    def observe(self, case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
        report = self.report
        scope = RunScope(limits, limits, self.scope.data, self.scope.other_runtime_flags)
        program = replace(report.program, case=case, unedited=None)
        compiled, executable = report.tested.like(case.flags, case.toolchain).compile(
            program, scope
        )
        if executable is None:
            return compiled
        execution = executable.run(report.inputs)
        outcome = execution.outcome
        if execution.results is None:
            return Trial(outcome, run_failure(outcome.output, outcome.status, outcome.exceeded))
        if report.verdict is RunVerdict.FAILS or _are_right(report, execution.results):
            return Trial(outcome, None)
        if _are_wrong_alike(report, execution.results):
            return Trial(outcome, self.failure)
        other = wrong_result("other elements are wrong", is_of_shape=False)
        return Trial(outcome, replace(other, signature="wrong-result: elsewhere", aliases=()))


@dataclass(frozen=True, eq=False)
class FaultyCall:
    """The call that showed the fault. It is what `Subject.run` holds."""

    report: RunReport
    scope: RunScope
    files: Mapping[str, str | bytes | Path]
    _verdicts: dict[str, Verdict] = field(default_factory=dict)

    def command(self, shell: Shell, case: Case) -> str:
        tested = self.report.tested
        build = tested.like(case.flags, case.toolchain)
        program = shell.program(build.runtime, RUNTIME, is_good=case.toolchain != shell.faulty)
        return f"{program} --module=- --flagfile={RUN_FLAGS}"

    def evaluate(self, ir: str) -> Verdict:
        if ir not in self._verdicts:
            self._verdicts[ir] = self._evaluate(ir)
        return self._verdicts[ir]

    def evaluation_command(self, shell: Shell, file: str) -> str:
        python = "python3" if shell.pack else shlex.quote(sys.executable)
        compiler = shell.program(self.report.tested.toolchain.compile, "iree-compile")
        return f"{python} -m triage.cli.evaluate {file} {RUN_FLAGS} --compiler {compiler}"

    def _evaluate(self, ir: str) -> Verdict:
        report = self.report
        if report.verdict is not RunVerdict.DIFFERS:
            return Verdict.OTHER
        case = replace(report.program.case.with_ir(ir), flags=report.tested.flags)
        results = evaluate(case, report.program.name, report.inputs, self.scope.runtime_flags)
        if results is None or len(results) != len(report.expected):
            return Verdict.OTHER
        if _are_right(report, results):
            return Verdict.PASSES
        got = [each.got for each in report.differences]
        ours = [results[each.result] for each in report.differences]
        # Rounding grows with a result, and the wrong one may be far larger than the right one.
        allowed = [
            report.allowed[each.result] + _ROUNDING_SHARE * abs(each.got.astype(complex))
            for each in report.differences
        ]
        is_comparable = not any(each.is_of_shape for each in report.differences)
        return (
            Verdict.SAME if is_comparable and not differences(ours, got, allowed) else Verdict.OTHER
        )


def for_faulty_call(
    subject: Subject, report: RunReport, scope: RunScope, files: Mapping[str, str | bytes | Path]
) -> Subject:
    """The subject, set up to repeat the call of that report. `files` are as `Running` says."""
    program = report.program
    case = replace(program.case_in(new_scratch_dir()), flags=report.tested.flags)
    if program.is_edited:  # and so in generic form, which another release may not read
        case = as_posted(case) or case
    symptom = RepeatsCall(report, scope, failure=subject.failure)
    return replace(
        subject,
        case=case,
        trials=replace(subject.trials, symptom=symptom),
        run=FaultyCall(report, scope, files),
        is_steady=subject.is_steady and report.is_steady,
    )


def _are_right(report: RunReport, results: Sequence[Tensor]) -> bool:
    return not differences(results, report.expected, report.allowed)


def _are_wrong_alike(report: RunReport, results: Sequence[Tensor]) -> bool:
    """Whether some element is wrong that the faulty build also got wrong."""
    known = {each.result: each.wrong for each in report.differences}
    for each in differences(results, report.expected, report.allowed):
        wrong = known.get(each.result)
        if wrong is not None and wrong.shape == each.wrong.shape and (wrong & each.wrong).any():
            return True
    return False

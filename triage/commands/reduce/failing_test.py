"""Reduces a lit test that fails only as a test, as on a `CHECK` line, to the case that fails.

The other `RUN` lines are gone by now. Here the other parts of the file go, and then the other
functions, for as long as the same directive fails in the same way. With a good side, the test must
go on passing there.
"""

import contextlib
import functools
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace

from triage.bundle.contents import Part, RealValues, ReductionResult
from triage.bundle.files import IR, SCRIPT
from triage.bundle.folder import BundleFolder
from triage.bundle.privacy import without_comments
from triage.bundle.scripts import variable_for
from triage.bundle.side_files import SideFiles
from triage.bundle.writing import write_files
from triage.classifiers import Failure
from triage.commands.bisect.subsets import Subset, smallest_subset
from triage.commands.reduce import lit_pieces
from triage.commands.reduce.progress import Progress
from triage.commands.reduce.regression_test import of_failing_test
from triage.commands.reduce.stand_ins import keep_needed
from triage.compiler.case import QUICK_STACKS, Case
from triage.compiler.control import Control, GoodSide
from triage.compiler.launch import run_on_input
from triage.compiler.launch.needs import Needs, runtime_needs
from triage.compiler.lit.programs import RUNTIME_TOOLS, find_program
from triage.compiler.lit.trial import LitTrial, passing_test, run_test
from triage.compiler.loading import load
from triage.errors import NothingToDo, TriageError
from triage.frontends.lit.reading import without_run_lines
from triage.frontends.rejection import reject
from triage.ir.literals import find_literals
from triage.symptoms.failing_test import FailingTest
from triage.symptoms.symptom import Verdict
from triage.system.cancellation import OutOfTime
from triage.system.escaping import code_span
from triage.system.process import Limits
from triage.system.scratch import scratch_dir

_ORIGIN = "Cut out of the test. The IR is as it was written, since its directives describe it."


@dataclass(frozen=True)
class _Judge:
    """Says whether a version of the test's text still has the failure."""

    case: Case
    failure: Failure
    control: Control | None
    limits: Limits
    progress: Progress

    def run(self, case: Case) -> LitTrial:
        trial = run_test(case, self.limits)
        self.progress.count_compiles(trial.compiles)
        return trial

    def case_with(self, text: str) -> Case:
        return replace(self.case.with_ir(text), name="input.mlir")

    def shows(self, text: str, *, on_same_line: bool = True) -> bool:
        case = self.case_with(text)
        seen = self.run(case).failure
        if seen is None or not seen.bug.matches(self.failure.bug):
            return False
        if on_same_line and _line_in(case, seen) != _line_in(self.case, self.failure):
            return False
        return self.control is None or self.passes(self.control.applied_to(case))

    def passes(self, case: Case) -> bool:
        trial = self.run(case)
        return not trial.failure and not trial.doubt


def reduce_failing_test(
    case: Case,
    folder: BundleFolder,
    good: GoodSide | None,
    limits: Limits,
    progress: Progress,
    includes_data: bool,
) -> ReductionResult:
    """Reduce the test, and write and confirm its bundle."""
    progress.begin("run the test")
    judge = _judge_for(case, good, limits, progress)
    progress.begin("cut out the failing case")
    text, stopped = _cut_out(judge)
    text, real = _without_spare_data(text, judge)
    repro = judge.case_with(text)
    result = ReductionResult(
        FailingTest(failure=judge.failure),
        judge.failure,
        repro,
        "",
        _ORIGIN,
        case,
        _count_ops(case),
        _count_ops(repro),
        limits,
        stopped=stopped,
        side_files=SideFiles(folder.is_foreign),
        real=real,
        includes_data=includes_data,
    )
    if control := judge.control:
        flags = list(result.pack(control.applied_to(repro)).flags_in(""))
        listed = {"flags": flags, "compiler": control.toolchain.version, "label": control.label}
        steps = (f"The test passes {code_span(control.label)}.",)
        summary = (("passes", control.label),)
        result = result.adding(Part(fields={"controls": [listed]}, steps=steps, summary=summary))
    result = result.adding(of_failing_test(result, judge.control))
    progress.begin("confirm with repro.sh")
    return _confirmed(write_files(folder, result), folder, judge)


def _judge_for(case: Case, good: GoodSide | None, limits: Limits, progress: Progress) -> _Judge:
    """Raises unless the test fails, and passes on the good side if there is one."""
    trial = run_test(case, limits, in_full=True)
    progress.count_compiles(trial.compiles)
    reject(trial, case)
    if trial.failure is None:
        raise trial.doubt or passing_test(case)
    if trial.failing_line is None:
        raise NothingToDo(f"{trial.failure.message}: nothing fails", "remove the XFAIL line")
    control = good.control_for(case.flags, case.toolchain) if good else None
    judge = _Judge(case, trial.failure, control, limits, progress)
    if control and not judge.passes(control.applied_to(case)):
        raise TriageError(
            f"{case.name} does not pass with the good flags or the good compiler either",
            "use `triage bisect --versions` to find a release on which it passes",
        )
    return judge


def _line_in(case: Case, failure: Failure) -> int | None:
    """The line of the test's own file at which it fails."""
    location = failure.location
    return location.line if location and location.file == case.name else None


def _cut_out(judge: _Judge) -> tuple[str, str | None]:
    """Return the smallest text that was seen to fail, and why the search stopped early, if so."""
    # The comments go first, while the RUN lines still say which prefixes are directives.
    best = without_run_lines(without_comments(judge.case.ir.text())).split("\n")
    if not judge.shows("\n".join(best)):
        raise TriageError(
            f"{judge.case.name} fails only under its own name or with its comments",
            "report the output of `triage check` instead",
        )

    def keep_fewest(find: Callable[[list[str]], list[lit_pieces.Piece]]) -> None:
        start, line = best, _line_in(judge.case, judge.failure)
        pieces = [piece for piece in find(start) if line is None or line - 1 not in piece]

        def with_only(kept: Subset) -> list[str]:
            return lit_pieces.blanked(start, (p for at, p in enumerate(pieces) if at not in kept))

        @functools.cache
        def ask(kept: Subset) -> Verdict:
            nonlocal best
            lines = with_only(kept)
            if not judge.shows("\n".join(lines)):
                return Verdict.OTHER
            best = min(best, lines, key=lambda each: sum(map(len, each)))
            return Verdict.SAME

        if pieces and ask(frozenset()) is not Verdict.SAME:
            smallest_subset([frozenset([at]) for at in range(len(pieces))], ask, Verdict.SAME)

    stopped: str | None = "time-limit"
    with contextlib.suppress(OutOfTime), judge.progress.until_the_limit():
        keep_fewest(lit_pieces.parts)
        keep_fewest(lit_pieces.functions)
        stopped = None
    # A directive such as `expected-error@+3` may count the empty lines.
    tidy = lit_pieces.closed_up(best)
    return tidy if judge.shows(tidy, on_same_line=False) else "\n".join(best), stopped


def _without_spare_data(text: str, judge: _Judge) -> tuple[str, RealValues]:
    """Replace the constants that the failure does not need, unless a directive names some.

    A directive below the failing one is never reached, so no trial would show that it needs them.
    """
    literals = [each for each in find_literals(text) if each.may_be_data_in_mlir]
    if any("//" in text[: each.start].rpartition("\n")[2] for each in literals):
        return text, RealValues(sum(len(each.elements) for each in literals), are_needed=True)
    shows = functools.partial(judge.shows, on_same_line=False)
    return keep_needed(text, literals, shows, judge.progress.is_late)


def _count_ops(case: Case) -> int:
    """The ops of the parts that are valid. A test of diagnostics has others too."""
    return sum(module.count_ops() for module in map(load, case.parts()) if module)


def _confirmed(result: ReductionResult, folder: BundleFolder, judge: _Judge) -> ReductionResult:
    """Run `repro.sh` from a copy of the bundle, and check that its `repro.mlir` is why it fails."""
    repro = result.repro
    assert repro.test is not None
    needs, env = Needs(), dict(QUICK_STACKS)
    for command in repro.test.commands():
        if program := find_program(command.program, repro.toolchain):
            env[variable_for(command.program)] = str(program)
            runs_code = command.program in RUNTIME_TOOLS
            needs |= runtime_needs(program, command.words) if runs_code else Needs((program,))
    with scratch_dir() as copy, scratch_dir() as elsewhere:
        for name in folder.written:
            shutil.copyfile(folder.file(name), copy / name)
        argv = ["sh", str(copy / SCRIPT)]
        outcome = run_on_input(repro.trust, argv, elsewhere, judge.limits, needs.reading(copy), env)
        seen = judge.run(replace(repro.with_ir(copy / IR), name=IR)).failure
        result = replace(result, output=outcome.output.replace(f"{copy}/", ""))
    if outcome.succeeded or seen is None:
        return replace(result, doubt="it passes")
    if not seen.bug.matches(judge.failure.bug):
        return replace(result, doubt="it fails in another way")
    return replace(result, failure=replace(seen, pass_name=judge.failure.pass_name), doubt=None)

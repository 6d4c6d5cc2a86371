"""Runs all of a test, names its failure, and finds the one compile behind that failure.

A compiler that fails within a test is also run as a plain case, on the input that it had. So its
failure has the same signature and pass as outside a test, and every command can work on that case.
What fails only as a test, such as a `CHECK` line, has the kind `filecheck`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind, classify
from triage.classifiers.kinds import filecheck
from triage.classifiers.kinds.runtime_error import run_failure
from triage.classifiers.kinds.wrong_result import wrong_result
from triage.compiler.case import Case
from triage.compiler.flags import Flags
from triage.compiler.lit.programs import RUNTIME_TOOLS
from triage.compiler.lit.running import Shell, Step
from triage.compiler.lit.script import (
    COMPILERS,
    FILECHECK,
    TEMPORARY,
    VERIFY_DIAGNOSTICS,
    LitTest,
    RunLine,
)
from triage.compiler.trial import Trial, diagnose, run_trial, tell_hang_from_slow
from triage.errors import Inconclusive, NothingToDo
from triage.system.process import Limits, Outcome
from triage.system.scratch import new_scratch_dir, scratch_dir

# With these a line changes how the later ones run.
_CHANGES_THE_SHELL = ("cd", "pushd", "export", "unset", "set", "source", ".", "ulimit")


@dataclass(frozen=True)
class LitTrial(Trial):
    """What came of a test's `RUN` lines.

    `results` has `passes`, `fails` or `not-run` for each line of `test`. `command` is a plain
    compile that has the failure, if there is one, and it `reads_this_file` or else what an earlier
    command wrote.
    """

    test: LitTest = LitTest(())  # noqa: RUF009 - it is frozen
    results: tuple[str, ...] = ()
    command: Case | None = None
    reads_this_file: bool = False

    @property
    def failing_line(self) -> RunLine | None:
        return self.test.lines[self.results.index("fails")] if "fails" in self.results else None


def run_test(
    case: Case,
    limits: Limits,
    *,
    in_full: bool = False,
    programs: Mapping[str, Path] | None = None,
) -> LitTrial:
    """Run the lines up to the first that fails, as lit does. `in_full` also finds the pass."""
    assert case.test is not None
    test = case.test.under(case.flags)
    with scratch_dir() as folder:
        shell = Shell(case, limits, folder, programs or {})
        results, failed, doubt = _run_lines(test, shell)
        seconds = sum(step.outcome.seconds for step in shell.steps)
        output = "".join(step.outcome.output for step in shell.steps if not step.command.negation)
        compiles = sum(step.command.program in COMPILERS for step in shell.steps)
        trial = LitTrial(Outcome(0, output, seconds), None, compiles, test=test, results=results)
        if test.condition:
            said = f"lit's result depends on the build's features, by `{test.condition}`"
            return replace(trial, doubt=_doubt(case, said, "remove that line, or run it with lit"))
        if failed is None:
            if doubt is None and test.is_expected_to_fail:
                return replace(trial, failure=filecheck.unexpected_pass(case.name))
            return replace(trial, doubt=doubt)
        if test.is_expected_to_fail and not failed.outcome.exceeded:
            return trial
        return _with_failure(replace(trial, outcome=failed.outcome), failed, shell, in_full)


def narrowed(case: Case, limits: Limits) -> Case:
    """The least of a test that still shows its failure. A test that passes is returned as it is.

    That is a plain compile of one part of the file if there is one, and else the line that fails.
    """
    trial = run_test(case, limits)
    if trial.failure is None or trial.failing_line is None:
        return case
    if trial.command:
        plain = replace(trial.command, flags=trial.command.flags.without(VERIFY_DIAGNOSTICS))
        if plain.flags == trial.command.flags and len(plain.parts()) == 1:
            return plain
        for part in plain.parts():
            seen = run_trial(part, limits).failure
            if seen and seen.bug.is_signed_like(trial.failure.bug):
                return part
    return with_test(case, trial.test.up_to(trial.failing_line.number))


def with_test(case: Case, test: LitTest) -> Case:
    """The case with that test, and with the tool and the flags of its main command."""
    main = test.main
    if main is None:
        return replace(case, test=test, flags=Flags())
    return replace(case, test=test, tool=main.tool, flags=main.words, env=main.env)


def passing_test(case: Case) -> NothingToDo:
    """The error for a user who asks for work on a test that passes."""
    return NothingToDo(
        f"{case.name} passes as a test, so there is no failure to work on",
        "to work on a failure that the test expects, pass the compiler's flags after `--`",
    )


def _doubt(case: Case, reason: str, hint: str) -> Inconclusive:
    return Inconclusive(f"cannot tell whether {case.name} passes: {reason}", hint)


def _run_lines(
    test: LitTest, shell: Shell
) -> tuple[tuple[str, ...], Step | None, Inconclusive | None]:
    """Return each line's result, the step that failed, and why a line was not run to its end.

    After such a line, one that may need what it would have done is left out too.
    """
    results = ["not-run"] * len(test.lines)
    doubt, lacks_files = None, False
    for at, line in enumerate(test.lines):
        if lacks_files and line.shares_files:
            continue
        try:
            if line.problem:
                raise Inconclusive(line.problem, "run it with lit")
            failed = shell.run(line.chain)
        except Inconclusive as error:
            doubt = doubt or _doubt(shell.case, f"on line {line.number}, {error}", error.hint)
            lacks_files = lacks_files or line.shares_files
            if any(each.program in _CHANGES_THE_SHELL for each in line.chain.commands()):
                break
            continue
        results[at] = "fails" if failed else "passes"
        if failed:
            return tuple(results), failed, None
    return tuple(results), None, doubt


def _with_failure(trial: LitTrial, step: Step, shell: Shell, in_full: bool) -> LitTrial:
    command, outcome = step.command, step.outcome
    if command.negation and outcome.status >= 0 and not outcome.exceeded:
        failure = filecheck.wrong_ending(command.program, command.negation, outcome.status)
    elif command.program == FILECHECK:
        failure = filecheck.mismatch(outcome.output, shell.case.name, shell.case.ir.text())
    elif command.program in RUNTIME_TOOLS:
        failure = _failure_of_run(outcome)
    elif command.program in COMPILERS:
        return _with_compile_failure(trial, step, shell, in_full)
    else:
        failure = _classified(outcome)
    return replace(trial, failure=failure)


def _classified(outcome: Outcome) -> Failure:
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    assert failure is not None
    return failure


def _failure_of_run(outcome: Outcome) -> Failure:
    logged = classify(outcome.output) if outcome.status == 1 else None
    if logged and logged.kind is not Kind.UNKNOWN:
        return logged
    if mismatches := [line for line in outcome.output.splitlines() if line.startswith("[FAILED]")]:
        return wrong_result(mismatches[0], "metadata" in mismatches[0])
    return run_failure(outcome.output, outcome.status, outcome.exceeded)


def _with_compile_failure(trial: LitTrial, step: Step, shell: Shell, in_full: bool) -> LitTrial:
    outcome, limits = step.outcome, shell.limits
    plain = _plain_case(step, shell)
    reads_this_file = step.command.compiles_this_file
    complaint = None
    if step.command.words.value(VERIFY_DIAGNOSTICS) is not None and outcome.status == 1:
        complaint = filecheck.wrong_diagnostic(outcome.output)
    if plain and complaint:
        # An error in a part that expects none is the compiler's own failure.
        part = plain.part_with_line(complaint.location.line if complaint.location else 1)
        is_own = filecheck.is_unexpected_error(complaint) and "expected-" not in part.ir.text()
        plain = replace(part, flags=part.flags.without(VERIFY_DIAGNOSTICS)) if is_own else None

    seen = Trial(outcome, complaint or _classified(outcome), compiles=0)
    if plain and outcome.exceeded:
        seen = tell_hang_from_slow(plain, limits, seen) if in_full else seen
    elif plain:
        again = diagnose(plain, limits) if in_full else run_trial(plain, limits)
        if again.failure:
            seen = again
        else:  # it is flaky, or needs a file that the test wrote
            plain = None
    failure = seen.failure
    assert failure is not None
    if failure.kind is Kind.INVALID_INPUT and step.stdin and not reads_this_file:
        failure, plain = filecheck.unreadable_output(failure), None
    return replace(
        trial,
        outcome=seen.outcome,
        failure=failure,
        compiles=trial.compiles + seen.compiles,
        is_moving=seen.is_moving,
        command=plain,
        reads_this_file=reads_this_file,
    )


def _plain_case(step: Step, shell: Shell) -> Case | None:
    """The step as a case of its own, unless it reads a file that is gone with the test's folder."""
    command, case = step.command, shell.case
    plain = replace(case, test=None, tool=command.tool, flags=command.words, env=command.env)
    written = [path.name for path in shell.folder.glob(f"{TEMPORARY}*")]
    if any(name in flag for name in written for flag in command.words):
        return None
    if command.compiles_this_file:
        return plain
    read = step.stdin if command.source in (None, "-") else shell.path_of(command.source or "")
    if read is None or not read.is_file():
        return None
    if not read.is_relative_to(shell.folder):
        return replace(plain.with_ir(read), name=read.name)
    kept = new_scratch_dir() / "piped.mlir"
    kept.write_bytes(read.read_bytes())
    return replace(plain.with_ir(kept), name=f"{Path(case.name).stem}-piped.mlir")

"""Compiles a case, classifies its failure, and finds out more about that failure on request."""

import re
from concurrent.futures import wait
from dataclasses import dataclass, replace
from pathlib import Path

from triage.classifiers import Failure, Kind, classify
from triage.classifiers.failure import NO_MESSAGE, REJECTED_KINDS
from triage.classifiers.ownership import PASS_THAT_RUNS_LLVM
from triage.compiler.case import Case, run_case
from triage.compiler.flags import flag_name
from triage.compiler.printing import elide_larger_than, verify
from triage.compiler.timeline import Timeline
from triage.compiler.toolchain import Toolchain
from triage.errors import Inconclusive
from triage.system.events import note
from triage.system.pool import local_pool
from triage.system.process import Limits, Outcome

# Makes MLIR name the pass that failed, without printing weights along with it.
NAME_FAILING_PASS = ("--mlir-print-ir-after-failure", *elide_larger_than(1024))
NO_THREADS = "--mlir-disable-threading"
# Prints no op's body. The dump after a failure otherwise takes up to a fifth of a short compile.
SHORT_DUMPS = "--mlir-print-skip-regions"
_WITH_LOCATIONS = ("--mlir-print-debuginfo", "--mlir-print-local-scope")
# The usual limit on output would cut the dump that names the op at fault.
_DUMP_OUTPUT_BYTES = 64 << 20
# MLIR's diagnostics and IREE's own complaints, but no line of IR that one of them quotes.
_ERROR_LINE = re.compile(r"^(?![\s#!%]|//)(?:(?:.*?: )?error|(?:LLVM )?ERROR): .*", re.MULTILINE)
# A compile is stuck once no pass has begun or ended for this share of its time, or this long.
_STUCK_SHARE = 1 / 3
_STUCK_SECONDS = 60.0


@dataclass(frozen=True)
class Trial:
    """What a symptom saw when it tried a case once.

    It `is_marginal` if noise could undo it, and `is_moving` if it timed out without being stuck.
    A `doubt` says why it could neither show the symptom nor rule it out.
    """

    outcome: Outcome
    failure: Failure | None
    compiles: int = 1
    fails_control: bool = False
    is_marginal: bool = False
    is_moving: bool = False
    doubt: Inconclusive | None = None

    @property
    def printed_error(self) -> str | None:
        """The first error in the output. The compiler can print one and still exit 0."""
        found = _ERROR_LINE.search(self.outcome.output)
        return found[0] if found else None


def run_trial(case: Case, limits: Limits, workdir: Path | None = None) -> Trial:
    """Compile exactly as the case says, and again if only a dump can name what is at fault."""
    return trial_of(case, run_case(case, limits, workdir), limits)


def trial_of(case: Case, outcome: Outcome, limits: Limits) -> Trial:
    """Classify how a compile of the case ended, compiling again if only a dump can tell."""
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure is None or not failure.tentative:
        return Trial(outcome, failure)
    short = flag_name(SHORT_DUMPS)
    whole = replace(case, flags=case.flags.without(short), shortcuts=case.shortcuts.without(short))
    dumping = whole.adding(*NAME_FAILING_PASS, NO_THREADS, *_WITH_LOCATIONS)
    again = run_case(dumping, replace(limits, output=_DUMP_OUTPUT_BYTES))
    named = classify(again.output, again.status, again.exceeded)
    if named and named.bug.matches(failure.bug):
        failure = (
            named if failure.signature == NO_MESSAGE else replace(named, message=failure.message)
        )
    return Trial(outcome, failure, compiles=2)


def diagnose(case: Case, limits: Limits) -> Trial:
    """Compile as the case says; on failure, tell bad input from a bug and find the pass."""
    trial = tell_input_from_bug(case, run_trial(case, limits))
    if trial.failure is None or trial.failure.kind in REJECTED_KINDS:
        return trial
    if trial.outcome.exceeded == "time":
        return tell_hang_from_slow(case, limits, trial)
    return _with_failing_pass(case, limits, trial, trial.failure)


def tell_hang_from_slow(case: Case, limits: Limits, trial: Trial) -> Trial:
    """Compile again after a time-out, to see whether the compiler is stuck or only slow.

    The stack of a time-out shows whichever pass happened to be running. That pass is blamed only if
    the compile stays in it.
    """
    if trial.failure is None or trial.outcome.exceeded != "time":
        return trial
    passes, sampled = stuck_in(case, limits), pass_of(trial.failure, case.toolchain)
    failure = replace(trial.failure, pass_name=sampled if sampled in (passes or ()) else None)
    if passes is None:
        failure = replace(failure, frames=())
    return replace(trial, failure=failure, compiles=trial.compiles + 1, is_moving=passes is None)


def tell_input_from_bug(case: Case, trial: Trial, *, known_valid: bool = False) -> Trial:
    """Correct the failure's kind, so that it is `invalid-input` exactly if the input is at fault.

    Invalid input prints the same errors as a compiler bug, so only verifying it can tell.
    `known_valid` saves that run, where the input was printed or got as far as a pass.
    """
    failure = trial.failure
    if failure is None or failure.kind is Kind.USAGE or trial.outcome.exceeded:
        return trial
    if case.importer:  # a model is checked before it is imported
        return trial
    reads_as_invalid = failure.kind is Kind.INVALID_INPUT
    if not known_valid:
        outcome = verify(case)
        complaint = _verifier_complaint(outcome)
        # The compile stops at the verifier's first complaint. One about another place is not why.
        if complaint and (reads_as_invalid or _line_of(complaint) == _line_of(failure)):
            invalid = replace(trial, failure=replace(complaint, message=failure.message))
            return _bug_in_another_part(case, invalid) or invalid
        if not outcome.succeeded:  # the verifier could not tell
            return trial
    if reads_as_invalid:
        return replace(trial, failure=replace(failure, kind=Kind.VERIFIER))
    return trial


def _bug_in_another_part(case: Case, invalid: Trial) -> Trial | None:
    """The first bug in a split file, whose output starts with the error of an invalid part."""
    parts = case.parts()
    for count, part in enumerate(parts if len(parts) > 1 else (), 1):
        trial = tell_input_from_bug(part, run_trial(part, case.toolchain.limits))
        if trial.failure and trial.failure.kind not in REJECTED_KINDS:
            failure = replace(
                trial.failure,
                location=trial.failure.location and replace(trial.failure.location, file=case.name),
            )
            return replace(trial, failure=failure, compiles=invalid.compiles + count)
    return None


def _verifier_complaint(outcome: Outcome) -> Failure | None:
    """The verifier's error about the input, if any.

    A verifier that cannot start, crashes or hangs has said nothing about the input.
    """
    complaint = classify(outcome.output, outcome.status, outcome.exceeded)
    if complaint is None or complaint.kind is Kind.USAGE:
        return None
    if outcome.status != 1 or not _ERROR_LINE.search(outcome.output):
        return None
    signature = f"{Kind.INVALID_INPUT.value}: {complaint.signature.partition(': ')[2]}"
    return replace(complaint, kind=Kind.INVALID_INPUT, signature=signature)


def _line_of(failure: Failure) -> int | None:
    return failure.location.line if failure.location else None


def _with_failing_pass(case: Case, limits: Limits, trial: Trial, failure: Failure) -> Trial:
    """Name the pass that failed, by compiling again if the output does not say."""
    already_asked = case.flags.value("mlir-print-ir-after-failure") is not None
    compiles = trial.compiles
    if pass_of(failure, case.toolchain) is None and trial.outcome.status == 1 and not already_asked:
        # A second run, since a diagnostic flag can change the failure. With threads, the dumps
        # of two failing dispatches could not be told apart.
        again = run_trial(case.adding(*NAME_FAILING_PASS, NO_THREADS), limits).failure
        compiles += 1
        if again and again.signature == failure.signature:
            failure = replace(failure, pass_name=again.pass_name)
    failure = replace(failure, pass_name=pass_of(failure, case.toolchain))
    return Trial(trial.outcome, failure, compiles)


def pass_of(failure: Failure, toolchain: Toolchain) -> str | None:
    """The failing pass, by its command-line name where that can be told."""
    if failure.pass_name:
        return command_line_name(failure.pass_name, toolchain)
    return PASS_THAT_RUNS_LLVM if failure.kind is Kind.LLVM_BACKEND else None


def command_line_name(name: str, toolchain: Toolchain) -> str:
    """`iree-codegen-gpu-pad-convs` for `GPUPadConvsPass`, where only one pass fits."""
    if name.islower():
        return name
    stem = name.rpartition("::")[2].removesuffix("Base").removesuffix("Pass")
    squashed = {known: known.replace("-", "") for known in toolchain.pass_names()}
    exact = [known for known, letters in squashed.items() if letters == stem.lower()]
    fitting = exact or [k for k, letters in squashed.items() if letters.endswith(stem.lower())]
    return fitting[0] if len(fitting) == 1 else name


def stuck_in(case: Case, limits: Limits) -> list[str] | None:
    """Compile again, and return the passes that never end, or `None` if the compile moves on."""
    note("compiling again, to see whether it is stuck or slow", "timed out")
    timeline = Timeline()
    with local_pool(1) as pool:
        compiling = pool.submit(run_case, Timeline.of(case), limits, None, timeline.feed)
        while not wait([compiling], timeout=1).done:
            if timeline.quiet_seconds > _STUCK_SECONDS:
                return timeline.running
        outcome = compiling.result()
    if not outcome.exceeded:  # a failure with these flags says nothing of the plain compile
        return None if outcome.succeeded else []
    return _passes_stuck(timeline, outcome)


def watched_trial(case: Case, limits: Limits) -> Trial:
    """Compile while following the passes, so that a time-out needs no second compile to explain.

    A time-out names its pass only if the compile was stuck in it. The output is full of dumps, so
    any other failure should be confirmed by a plain compile.
    """
    timeline = Timeline()
    outcome = run_case(Timeline.of(case), limits, None, timeline.feed)
    passes = _passes_stuck(timeline, outcome)
    failure = classify(outcome.output, outcome.status, outcome.exceeded)
    if failure and outcome.exceeded == "time":
        sampled = pass_of(failure, case.toolchain)
        failure = replace(failure, pass_name=sampled if sampled in (passes or ()) else None)
    return Trial(outcome, failure)


def _passes_stuck(timeline: Timeline, outcome: Outcome) -> list[str] | None:
    return timeline.running if timeline.quiet_seconds > _STUCK_SHARE * outcome.seconds else None

"""Checks that a case shows its failure, and sets up the `Subject` of the explanation."""

from dataclasses import replace

from triage.classifiers import Failure, Kind
from triage.classifiers.failure import STOPPED_KINDS
from triage.commands.explain.shell import Shell
from triage.commands.explain.subject import Subject
from triage.commands.explain.trials import Trials
from triage.commands.symptom_table import entry_for
from triage.compiler.case import INPUT_NAME, SPLIT, Case
from triage.compiler.control import Control
from triage.compiler.lit.trial import passing_test
from triage.errors import NothingToDo, TriageError
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Symptom, Verdict
from triage.system.events import Status, emit
from triage.system.process import Limits

# An experiment may take this many times as long as the failing compile, since it may run to the
# end, and at least so many seconds. Mixing two builds can make IR on which a pass never ends.
_TIMEOUT_FACTOR = 20
_MIN_TIMEOUT_SECONDS = 30.0
# Each experiment that still hangs takes its whole limit. A small case that passes needs far less.
_HANG_TIMEOUT_SECONDS = 10.0


def subject_for(
    case: Case,
    symptom: Symptom,
    good: Control | None,
    limits: Limits,
    *,
    is_good_optional: bool = False,
) -> Subject:
    """Raises unless the case shows the symptom, and passes on a good side that is not optional."""
    entry = entry_for(symptom)
    if not entry.has_guilty_pass:
        raise TriageError(
            f"triage cannot look for the cause of this kind of failure ({entry.name})",
            "use `triage bisect` to find the flag or the release behind it",
        )
    emit(Status("look for the failure"))
    trial = symptom.investigate(case, limits)
    reject(trial, case)
    if trial.doubt and trial.failure is None:
        raise trial.doubt
    if symptom.judge(trial) is not Verdict.SAME:
        raise _nothing_to_explain(symptom, case, trial.failure is not None)
    if trial.failure is None:
        raise TriageError(
            f"{case.name} compiles, and only a failure has a pass at fault",
            "use `triage reduce --ir-dump` to see the IR after every pass",
        )
    if trial.failure.kind is Kind.FILECHECK:
        raise TriageError(
            f"the tools do not fail on {case.name}, but the test expects something else: "
            f"{trial.failure.message}",
            "use `triage bisect --versions` to find the release, or `triage reduce` for the case",
        )
    symptom = symptom.aimed_at(trial.failure)
    trials = Trials(symptom, limits.within(seconds_for(trial.failure.kind, trial.outcome.seconds)))
    failure = _under_users_name(trial.failure, case)
    subject = Subject(case, failure, trial.outcome.output, trials, Shell(case.toolchain), good)
    subject = _failing_part(entry.for_explaining(symptom, trial, subject))
    if good is None:
        return subject
    verdict, on_good = subject.trials.run(subject.on_good_side(subject.case))
    if verdict is Verdict.PASSES:
        return subject
    if is_good_optional:
        return replace(subject, good=None)
    if on_good.failure and on_good.failure.kind is Kind.INVALID_INPUT:
        raise TriageError(
            f"the good compiler cannot read {case.name}: {on_good.failure.message}",
            "explain the program from which this IR was dumped, or leave out --good-compiler",
        )
    cause = f": {on_good.failure.message}" if on_good.failure else ""
    raise TriageError(
        f"{case.name} fails with the good flags or the good compiler too{cause}",
        "leave them out, or use `triage bisect` to find a release or flags that work",
    )


def seconds_for(kind: Kind, failing_seconds: float) -> float:
    """The time limit of one experiment."""
    if kind is Kind.HANG:
        return _HANG_TIMEOUT_SECONDS
    if kind in STOPPED_KINDS:
        return Limits.seconds
    return max(_MIN_TIMEOUT_SECONDS, _TIMEOUT_FACTOR * failing_seconds)


def _under_users_name(failure: Failure, case: Case) -> Failure:
    """A part of a test keeps the test's line numbers, but is compiled under another name."""
    location = failure.location
    if case.ir.path or location is None or location.file != INPUT_NAME:
        return failure
    own = replace(location, file=case.name)
    return replace(failure, location=own, message=failure.message.replace(str(location), str(own)))


def _nothing_to_explain(symptom: Symptom, case: Case, fails: bool) -> TriageError:
    if not fails:
        return passing_test(case) if case.test else symptom.absent(case.name)
    return NothingToDo(
        f"{case.name} fails in another way than the one to be explained",
        "see how with `triage check`, and give --compiler the build that had the failure",
    )


def _failing_part(subject: Subject) -> Subject:
    """Narrow a test to its main command, and a split file to the first part that fails."""
    case = subject.case
    if case.test is None and len(case.parts()) == 1:
        return subject
    plain = replace(case, test=None, flags=case.flags.without("verify-diagnostics"))
    part = next(filter(subject.trials.reproduces, plain.parts()), None)
    if part is None:
        raise TriageError(
            f"no part of {case.name} fails in this way by itself, without its checks",
            "use `triage reduce` to cut it down, or `triage bisect` to find the release",
        )
    good = subject.good and replace(
        subject.good, flags=subject.good.flags.without("verify-diagnostics", SPLIT)
    )
    return replace(subject, case=part.with_ir(part.ir.text()), good=good)

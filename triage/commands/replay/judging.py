"""Tries a bundle again, and judges the result against the bundle's failure and its controls."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import psutil

from triage.bundle.reading import Bundle
from triage.bundle.report import ControlRecord, Report
from triage.commands.replay.staging import Choices, Staged, stage
from triage.commands.symptom_table import symptom_of_bundle
from triage.compiler.trial import Trial
from triage.errors import TriageError
from triage.frontends.rejection import reject
from triage.symptoms.symptom import Symptom, Verdict
from triage.symptoms.wrappers import runs_to_see, until_seen
from triage.system.events import Status, emit, note
from triage.system.process import Limits

# A flaky failure is tried until the chance of having missed it is below this.
_MISS_CHANCE = 0.01
_MOST_ATTEMPTS = 100
_MATCH_SECONDS = 10


@dataclass(frozen=True)
class Replay:
    """The result of a replay, with the `trial` that decided it and the verdict of each control.

    A control that was not tried has no verdict.
    """

    symptom: Symptom
    verdict: Verdict
    trial: Trial
    attempts: int
    limits: Limits
    controls: tuple[tuple[ControlRecord, Verdict | None], ...] = ()


def replay(bundle: Bundle, choices: Choices) -> Replay:
    """Try the bundle's command, and then its controls if the failure shows.

    Raises if the bundle is refused as unsafe, or if the compiler rejects its IR or a flag.
    """
    report = bundle.report
    if report.compiler not in (None, choices.toolchain.version):
        note(f"the bundle was made with another version: {report.compiler}")
    staged = stage(bundle, choices)
    symptom = symptom_of_bundle(staged, choices)
    limits = limits_for(report, choices.timeout, choices.memory_limit)
    result = _try(staged, symptom, limits)
    controls = []
    for record, case in staged.controls:
        verdict = None
        if case and result.verdict is Verdict.SAME:
            emit(Status("check the controls"))
            with suppress(TriageError):  # such as a release without its runtime
                verdict = _judge(symptom, symptom.observe(case, limits), bundle)
        controls.append((record, verdict))
    # The user's bug did not show under the controls. One that does may only be worded alike.
    is_contradicted = any(verdict is Verdict.SAME for _, verdict in controls)
    verdict = Verdict.OTHER if is_contradicted else result.verdict
    return replace(result, verdict=verdict, controls=tuple(controls))


def limits_for(report: Report, timeout: float | None, memory: int | None) -> Limits:
    """The user's limits, else the bundle's, which can lower the defaults but never raise them."""
    if memory is None and (report.memory_limit or math.inf) < psutil.virtual_memory().available:
        memory = report.memory_limit
    return Limits(timeout or min(report.timeout or math.inf, Limits.seconds), memory)


def _try(staged: Staged, symptom: Symptom, limits: Limits) -> Replay:
    """Try the bundle's own command, as often as a flaky failure needs to show."""
    most = runs_to_see(staged.bundle.report.failure_rate or 1, _MISS_CHANCE, _MOST_ATTEMPTS)

    def attempts() -> Iterator[tuple[Verdict, Trial]]:
        for done in range(most):
            if most > 1:
                emit(Status("try a flaky failure", done=done, total=most))
            trial = symptom.investigate(staged.case, limits)
            reject(trial, staged.case)
            yield _judge(symptom, trial, staged.bundle), trial

    verdict, trial, count = until_seen(attempts())
    return Replay(symptom, verdict, trial, count, limits)


def _judge(symptom: Symptom, trial: Trial, bundle: Bundle) -> Verdict:
    with _deadline(bundle):
        return symptom.judge(trial)


@contextmanager
def _deadline(bundle: Bundle) -> Iterator[None]:
    """Limit the time of a bundle's match pattern, which can be written so that it never ends."""
    if bundle.report.match is None or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise TriageError(
            f"the match pattern of {bundle.name} takes more than {_MATCH_SECONDS} s",
            "pass a simpler one with --match",
        )

    previous = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, _MATCH_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)

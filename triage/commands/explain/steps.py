"""The list of the steps that explain a failure, and the loop that takes them."""

from collections.abc import Callable
from dataclasses import dataclass

from triage.commands.explain.cause import Cause
from triage.commands.explain.subject import Subject
from triage.system.events import Status, emit


@dataclass(frozen=True)
class Step:
    """`take` is given what is known so far, and returns it with whatever it has established.

    A step that does not apply returns the cause as it is. `stage` names it in the live display.
    """

    stage: str
    take: Callable[[Subject, Cause], Cause]


# Those that look for `made_by` come first, and each does nothing once it is known.
STEPS: tuple[Step, ...] = ()


def explain(subject: Subject) -> Cause:
    cause = Cause(shows_in=subject.failure.pass_name)
    for step in STEPS:
        emit(Status(step.stage))
        cause = step.take(subject, cause)
    return cause

"""The list of the steps that explain a failure, and the loop that takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from triage.classifiers import owner_of
from triage.commands.explain.cause import Cause
from triage.commands.explain.commits import find_commits
from triage.commands.explain.hand_over import hand_over
from triage.commands.explain.llvm_failure import find_llvm_pass
from triage.commands.explain.llvm_miscompile import find_llvm_miscompile
from triage.commands.explain.meaning import find_change_of_meaning
from triage.commands.explain.origin import trace_named_op
from triage.commands.explain.own_fault import (
    blame_failing_pass,
    find_failing_pass,
    find_invalid_result,
)
from triage.commands.explain.owner import find_owner
from triage.commands.explain.patterns import find_pattern
from triage.commands.explain.subject import Subject
from triage.system.events import Status, emit


@dataclass(frozen=True)
class Step:
    """`take` is given what is known so far, and returns it with whatever it has established.

    A step that does not apply returns the cause as it is. `stage` names it in the live display.
    """

    stage: str
    take: Callable[[Subject, Cause], Cause]


# Those that look for `made_by` come first, the surest at the top, and each does nothing once it is
# known. The rest say more about the pass that was found.
STEPS: tuple[Step, ...] = (
    Step("evaluate the IR of each phase", find_change_of_meaning),
    Step("hand the IR to the good side", hand_over),
    Step("trace the op back", trace_named_op),
    Step("judge the failing pass", blame_failing_pass),
    Step("follow LLVM's passes", find_llvm_pass),
    Step("bisect LLVM's passes", find_llvm_miscompile),
    Step("print what the pass makes", find_invalid_result),
    Step("bisect the patterns", find_pattern),
    Step("find the owner", find_owner),
    Step("list the commits", find_commits),
)


def explain(subject: Subject) -> Cause:
    cause = Cause(shows_in=subject.failure.pass_name)
    if subject.case.importer:
        return replace(cause, owner=owner_of(subject.failure)).limited_by(
            "The importer fails, before any pass has run."
        )
    stage = "isolate the failing pass"
    count_compiles = subject.trials.count_compiles

    def announce(compiles: int) -> None:
        """Name a step only once it compiles something, since most steps do not apply."""
        count_compiles(compiles)
        emit(Status(stage))

    subject = replace(subject, trials=replace(subject.trials, count_compiles=announce))
    cause = find_failing_pass(subject, cause)
    if not subject.is_steady:
        return cause.limited_by("The failure does not show in every run, so it cannot be bisected.")
    for step in STEPS:
        stage = step.stage
        cause = step.take(subject, cause)
    if cause.made_by is None and not subject.has_good_build:
        return cause.limited_by("A build without the bug would tell more: add --good-compiler.")
    return cause

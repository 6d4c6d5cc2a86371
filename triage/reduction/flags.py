"""Drops the flags that a failure does not need."""

import re
from collections.abc import Callable
from dataclasses import replace

from triage.compiler.flags import flag_name
from triage.isolate.phases import BEFORE_CODEGEN, PHASES, first_phase
from triage.reduction.subject import Subject
from triage.trials.oracle import Oracle
from triage.trials.pool import local_pool

# These choose the chip. Without them the command could not succeed once the bug is fixed.
_TARGET = re.compile(r"-target(-device|-backends|-device-backends|-cpu|-chip|-triple|-features)?$")
_KEPT = ("compile-from", "pass-pipeline")


def drop_flags(subject: Subject, oracle: Oracle, jobs: int) -> Subject:
    if oracle.test is not None:  # the script has its own flags
        return subject
    names_own_target = first_phase(subject.case.flags) >= PHASES.index(BEFORE_CODEGEN) and not any(
        op.name == "util.global" for op in subject.best.module.root.body.ops
    )
    flags = subject.case.flags

    def is_optional(flag: str) -> bool:
        name = flag_name(flag)
        return name not in _KEPT and (names_own_target or not _TARGET.search(name))

    def without(dropped: frozenset[int]) -> Subject:
        kept = tuple(flag for at, flag in enumerate(flags) if at not in dropped)
        return replace(subject, case=replace(subject.case, flags=kept))

    def still_fails(dropped: frozenset[int]) -> bool:
        return without(dropped).is_accepted(subject.best.text, oracle)

    optional = [at for at, flag in enumerate(flags) if is_optional(flag)]
    return without(_droppable(optional, still_fails, jobs))


def _droppable(
    optional: list[int], still_fails: Callable[[frozenset[int]], bool], jobs: int
) -> frozenset[int]:
    """All at once; else those that can go alone, together; else those one at a time."""
    dropped: frozenset[int] = frozenset()
    if not optional or still_fails(frozenset(optional)):
        return frozenset(optional)
    while len(optional) > 1 or dropped:
        with local_pool(jobs) as pool:
            answers = pool.map(still_fails, [dropped | {at} for at in optional])
            spare = [at for at, fails in zip(optional, answers, strict=True) if fails]
        if not spare:
            break
        together = len(spare) == 1 or still_fails(dropped.union(spare))
        dropped = dropped.union(spare if together else spare[:1])
        optional = [at for at in optional if at not in dropped]
    return dropped

"""Tells a compile that is stuck from one that is merely slow, by watching it once more."""

from concurrent.futures import wait

from triage.compiler.case import Case, run_case
from triage.compiler.timeline import Timeline
from triage.system.events import note
from triage.system.pool import local_pool
from triage.system.process import Limits

# A compile is stuck once no pass has begun or ended for this share of its time, or this long.
_STUCK_SHARE = 1 / 3
_STUCK_SECONDS = 60.0


def stuck_in(case: Case, limits: Limits) -> list[str] | None:
    """The passes that it does not come back from, or `None` if it moves on from pass to pass."""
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
    return timeline.running if timeline.quiet_seconds > _STUCK_SHARE * outcome.seconds else None

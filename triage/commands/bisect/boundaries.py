"""Searches a sequence of releases or flag values for the places where the verdict changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from triage.symptoms.symptom import Verdict

Verdicts = Mapping[int, Verdict]


@dataclass(frozen=True)
class Boundary:
    """A position that passes and one that fails, with no known answer between them."""

    passes: int
    fails: int

    @property
    def between(self) -> range:
        return range(min(self.passes, self.fails) + 1, max(self.passes, self.fails))


def search_line(
    count: int,
    ask: Callable[[int], Verdict],
    max_misses: int,
    skip_between: Callable[[int, int], bool] = lambda low, high: False,
) -> dict[int, Verdict]:
    """Try positions from 0 to `count - 1` until every change of verdict is pinned down.

    This is a binary search that copes with positions which give no answer (`Verdict.OTHER`), such
    as a release that cannot read the input. It tries both ends, and then always the middle of the
    widest untried gap that could still change the result. That steps around a stretch without
    answers in few trials.

    A trial is a miss if it gives no answer, or if no change has been found yet. The search ends
    after `max_misses` of those. It tries nothing between two positions for which `skip_between` is
    true.
    """
    verdicts = {end: ask(end) for end in dict.fromkeys([count - 1, 0])}
    misses = 0
    while misses < max_misses:
        gaps = [gap for gap in _open_gaps(verdicts) if not skip_between(*gap)]
        if not gaps:
            break
        low, high = max(gaps, key=lambda gap: (gap[1] - gap[0], gap))
        middle = (low + high) // 2
        verdicts[middle] = ask(middle)
        if verdicts[middle] is Verdict.OTHER or not boundaries(verdicts):
            misses += 1
    return verdicts


def boundaries(verdicts: Verdicts) -> list[Boundary]:
    """List the changes between passing and failing, ignoring positions that gave no answer."""
    decided = sorted(at for at, verdict in verdicts.items() if verdict is not Verdict.OTHER)
    changes = []
    for low, high in pairwise(decided):
        if verdicts[low] is not verdicts[high]:
            passes, fails = (low, high) if verdicts[low] is Verdict.PASSES else (high, low)
            changes.append(Boundary(passes, fails))
    return changes


def _open_gaps(verdicts: Verdicts) -> list[tuple[int, int]]:
    """List the stretches of untried positions that could still change the result."""
    gaps = [(low, high) for low, high in pairwise(sorted(verdicts)) if high - low > 1]
    if changes := boundaries(verdicts):
        return [gap for gap in gaps if any(gap[0] + 1 in change.between for change in changes)]
    failing = [at for at, verdict in verdicts.items() if verdict is Verdict.SAME]
    if not failing:
        return gaps
    # Everything between two positions that fail is assumed to fail too.
    return [(low, high) for low, high in gaps if not min(failing) <= low < max(failing)]

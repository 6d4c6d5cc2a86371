"""The search for where a verdict changes along a line of releases or values. It runs nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from triage.symptoms.symptom import Verdict

Verdicts = Mapping[int, Verdict]


@dataclass(frozen=True)
class Boundary:
    """Two positions, one that compiles and one that fails, with nothing decided between them."""

    passes: int
    fails: int

    @property
    def between(self) -> range:
        return range(min(self.passes, self.fails) + 1, max(self.passes, self.fails))


def search_line(
    count: int,
    ask: Callable[[int], Verdict],
    patience: int,
    hopeless: Callable[[int, int], bool] = lambda low, high: False,
) -> dict[int, Verdict]:
    """Try both ends, then halve. Gives up after `patience` trials that narrow nothing down.

    Nothing is tried between two positions that are `hopeless`.
    """
    verdicts = {end: ask(end) for end in dict.fromkeys([count - 1, 0])}
    while patience > 0 and (gaps := [gap for gap in _open_gaps(verdicts) if not hopeless(*gap)]):
        # The middle of the widest gap steps around a stretch of unknowns in few trials.
        low, high = max(gaps, key=lambda gap: (gap[1] - gap[0], gap))
        middle = (low + high) // 2
        verdicts[middle] = ask(middle)
        if verdicts[middle] is Verdict.OTHER or not boundaries(verdicts):
            patience -= 1
    return verdicts


def boundaries(verdicts: Verdicts) -> list[Boundary]:
    """Each change between compiling and failing, in order. Unknowns are neither."""
    decided = sorted(at for at, verdict in verdicts.items() if verdict is not Verdict.OTHER)
    return [
        Boundary(low, high) if verdicts[low] is Verdict.PASSES else Boundary(high, low)
        for low, high in pairwise(decided)
        if verdicts[low] is not verdicts[high]
    ]


def _open_gaps(verdicts: Verdicts) -> list[tuple[int, int]]:
    """The stretches of untried positions that could still change the answer."""
    gaps = [(low, high) for low, high in pairwise(sorted(verdicts)) if high - low > 1]
    if changes := boundaries(verdicts):
        return [gap for gap in gaps if any(gap[0] + 1 in change.between for change in changes)]
    failing = [at for at, verdict in verdicts.items() if verdict is Verdict.SAME]
    return [gap for gap in gaps if not failing or not min(failing) <= gap[0] < max(failing)]

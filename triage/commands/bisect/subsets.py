"""The search for the fewest flags that give a verdict. It runs nothing: `ask` does.

Flags are their positions in the command, so a subset keeps the user's order. The search only
ever moves to a subset that was seen to give the wanted verdict, so another failure can cost
compiles but never becomes the answer. `ask` is expected to remember its answers.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

from triage.symptoms.symptom import Verdict

Subset = frozenset[int]
Ask = Callable[[Subset], Verdict]

# Trying pairs is quadratic. Past this many flags, only all of them together are tried.
_MOST_TO_PAIR = 6


def smallest_subset(
    groups: Sequence[Subset], ask: Ask, wanted: Verdict, setup: Subset = frozenset()
) -> Subset:
    """A subset that gives `wanted` and loses it without any one flag. All flags together give it.

    Each group is searched as one flag, and opened up at the end. `setup` is held in every trial
    until then, because few trials mean anything without it.
    """
    found = _gather(groups, ask, wanted, setup)
    # A repeated flag loses its first, overridden value before its last.
    order = [*sorted(setup), *(flag for group in groups for flag in sorted(group))]
    while (smaller := _drop_some(found, order, ask, wanted)) != found:
        found = smaller
    return found


def independent_subsets(
    groups: Sequence[Subset], ask: Ask, wanted: Verdict, setup: Subset = frozenset()
) -> list[Subset]:
    """Subsets that each give `wanted` and share nothing but `setup`, smallest first.

    The first one found need not be the smallest, so the flags that it leaves are searched too.
    """
    found = [smallest_subset(groups, ask, wanted, setup)]
    while found[-1] - setup:
        groups = [group for group in groups if not group & found[-1]]
        if ask(setup.union(*groups)) is not wanted:
            break
        found.append(smallest_subset(groups, ask, wanted, setup))
    return sorted(found, key=len)


def _gather(groups: Sequence[Subset], ask: Ask, wanted: Verdict, needed: Subset) -> Subset:
    """The last group of the shortest prefix that works is needed: log2(n) trials for each."""
    while groups and ask(needed) is not wanted:
        too_short, enough = 0, len(groups)
        while enough - too_short > 1:
            middle = (too_short + enough) // 2
            if ask(needed.union(*groups[:middle])) is wanted:
                enough = middle
            else:
                too_short = middle
        needed, groups = needed | groups[enough - 1], groups[: enough - 1]
    return needed


def _drop_some(found: Subset, order: Sequence[int], ask: Ask, wanted: Verdict) -> Subset:
    kept = found
    for flag in order:
        if flag in kept and ask(kept - {flag}) is wanted:
            kept -= {flag}
    if kept != found:
        return kept
    # Flags that need each other give another failure when parted, but may go together.
    bound = [flag for flag in sorted(found) if ask(found - {flag}) is Verdict.OTHER]
    pairs = combinations(bound, 2) if len(bound) <= _MOST_TO_PAIR else ()
    for together in (bound, *pairs):
        if len(together) > 1 and ask(found.difference(together)) is wanted:
            return found.difference(together)
    return found

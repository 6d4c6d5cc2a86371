"""Searches for the fewest flags that give a wanted verdict, such as the same failure.

A flag is represented by its position in the command, so a subset keeps the user's order. The caller
supplies `ask`, which compiles with a subset and must remember its answers.

The search has two steps. The first finds the needed groups of flags by binary search, which takes
about log2(n) trials for each. The second drops single flags, and then flags that depend on each
other, until nothing more can go. The search only ever moves to a subset that was seen to give the
wanted verdict. So a different failure can cost compiles, but never becomes the answer.
"""

from collections.abc import Callable, Sequence
from itertools import combinations

from triage.symptoms.symptom import Verdict

Subset = frozenset[int]
Ask = Callable[[Subset], Verdict]

# Trying pairs is quadratic. Past this many flags, only all of them together are tried.
_MAX_FLAGS_TO_PAIR = 6


def smallest_subset(
    groups: Sequence[Subset], ask: Ask, wanted: Verdict, setup: Subset = frozenset()
) -> Subset:
    """Find a subset that gives `wanted`, and from which no single flag can be removed.

    All the flags together must give `wanted`. In the first step each of the `groups` counts as one
    flag, and the `setup` flags are in every trial, because few trials mean anything without them.
    The second step may drop any flag.
    """
    found = _find_needed_groups(groups, ask, wanted, setup)
    # A repeated flag loses its first, overridden value before its last.
    order = [*sorted(setup), *(flag for group in groups for flag in sorted(group))]
    while (smaller := _drop_unneeded(found, order, ask, wanted)) != found:
        found = smaller
    return found


def independent_subsets(
    groups: Sequence[Subset], ask: Ask, wanted: Verdict, setup: Subset = frozenset()
) -> list[Subset]:
    """Find subsets that each give `wanted` and share nothing but `setup`, smallest first.

    The first subset that is found need not be the smallest, so the other flags are searched again.
    """
    found = [smallest_subset(groups, ask, wanted, setup)]
    while found[-1] - setup:
        groups = [group for group in groups if not group & found[-1]]
        if ask(setup.union(*groups)) is not wanted:
            break
        found.append(smallest_subset(groups, ask, wanted, setup))
    return sorted(found, key=len)


def _find_needed_groups(
    groups: Sequence[Subset], ask: Ask, wanted: Verdict, needed: Subset
) -> Subset:
    """Add groups to `needed` until it gives `wanted`.

    Binary search finds the shortest prefix of `groups` that gives `wanted`. The last group of that
    prefix is needed, and those after it are not. The search then repeats on the groups before it.
    """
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


def _drop_unneeded(found: Subset, order: Sequence[int], ask: Ask, wanted: Verdict) -> Subset:
    """Drop each flag that can go alone. If none can, try to drop several together."""
    kept = found
    for flag in order:
        if flag in kept and ask(kept - {flag}) is wanted:
            kept -= {flag}
    if kept != found:
        return kept
    # A flag whose removal gives a different failure may be needed only by another such flag.
    interdependent = [flag for flag in sorted(found) if ask(found - {flag}) is Verdict.OTHER]
    pairs = combinations(interdependent, 2) if len(interdependent) <= _MAX_FLAGS_TO_PAIR else ()
    for together in (interdependent, *pairs):
        if len(together) > 1 and ask(found.difference(together)) is wanted:
            return found.difference(together)
    return found

"""The one binary search, over phases, passes or pattern attempts."""

from collections.abc import Callable
from functools import partial

from triage.system.speculation import speculate


def first_wrong(right: int, wrong: int, is_wrong: Callable[[int], bool | None]) -> int:
    """The first position that is wrong, given one that is `right` and a later one that is `wrong`.

    Neither of those two is tried. Where `is_wrong` cannot tell, the next position stands in, and a
    stretch that cannot be told at all counts as wrong if a wrong position follows it. Spare cores
    try the positions that may come next, so `is_wrong` is called from several threads.
    """
    guesses: list[bool | None] = [False, True]
    return speculate(partial(_bisect, right, wrong), is_wrong, guesses)


def _bisect(right: int, wrong: int, is_wrong: Callable[[int], bool | None]) -> int:
    while wrong - right > 1:
        middle = (right + wrong) // 2
        told = ((at, answer) for at in range(middle, wrong) if (answer := is_wrong(at)) is not None)
        at, answer = next(told, (middle, True))
        if answer:
            wrong = middle
        else:
            right = at
    return wrong

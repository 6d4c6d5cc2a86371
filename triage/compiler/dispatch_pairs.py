"""Pairs the dispatches that two builds make of one input.

Numbers and names do not carry over from one build to another, but the origin of a dispatch's root
does. One root may have several dispatches, as a data-tiled matmul does, and a root of one build may
be fused into another dispatch in the other. So the partners are groups of dispatches.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from triage.compiler.dispatch_list import Dispatch

# A root's origin, and whether the dispatch is in an initializer.
_Root = tuple[str, bool]


@dataclass(frozen=True)
class Partners:
    """Dispatches of two builds that do the work of the same ops. Either side may be empty."""

    before: tuple[Dispatch, ...]
    after: tuple[Dispatch, ...]


def pair_dispatches(before: Sequence[Dispatch], after: Sequence[Dispatch]) -> list[Partners]:
    """Sort all dispatches into groups of partners, in the order in which `after` runs them.

    Dispatches with one root share a group. A root that only one build has joins the dispatches into
    which the other build fuses it.
    """
    leaders = {_root(each): _root(each) for each in (*after, *before)}

    def leader_of(root: _Root) -> _Root:
        while leaders[root] != root:
            root = leaders[root]
        return root

    for one, other in ((before, after), (after, before)):
        lone_roots = set(map(_root, one)) - set(map(_root, other))
        for host in other:
            for origin in host.fused:
                if (root := (origin, host.in_initializer)) in lone_roots:
                    leaders[leader_of(root)] = leader_of(_root(host))
    groups: dict[_Root, tuple[list[Dispatch], list[Dispatch]]] = {}
    for side, dispatches in ((1, after), (0, before)):
        for each in dispatches:
            groups.setdefault(leader_of(_root(each)), ([], []))[side].append(each)
    return [Partners(tuple(old), tuple(new)) for old, new in groups.values()]


def added_and_removed(
    before: Sequence[Dispatch], after: Sequence[Dispatch]
) -> tuple[list[Dispatch], list[Dispatch]]:
    """The dispatches that only `after` has, and those that only `before` has.

    Of the dispatches with one root, those with equal summaries cancel out, and then those whose
    summaries start with the same word. So do the rest if both builds have equally many, since a
    release may only have changed the words.
    """
    added, removed = list(after), list(before)
    for key in (_root_and_summary, _root_and_first_word):
        added, removed = unmatched(added, removed, key), unmatched(removed, added, key)
    gained, lost = Counter(map(_root, added)), Counter(map(_root, removed))
    return (
        [each for each in added if gained[_root(each)] != lost[_root(each)]],
        [each for each in removed if gained[_root(each)] != lost[_root(each)]],
    )


def unmatched(
    dispatches: Sequence[Dispatch], others: Sequence[Dispatch], key: Callable[[Dispatch], Hashable]
) -> list[Dispatch]:
    """The dispatches that are left when each of the `others` takes one with the same key."""
    unused = Counter(map(key, others))
    left = []
    for each in dispatches:
        if unused[key(each)]:
            unused[key(each)] -= 1
        else:
            left.append(each)
    return left


def _root_and_summary(dispatch: Dispatch) -> Hashable:
    return _root(dispatch), dispatch.summary


def _root_and_first_word(dispatch: Dispatch) -> Hashable:
    return _root(dispatch), dispatch.summary.partition("_")[0]


def _root(dispatch: Dispatch) -> _Root:
    return dispatch.root, dispatch.in_initializer

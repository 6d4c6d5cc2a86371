"""Compares the bugs that a cell has now with those that it had."""

from collections.abc import Sequence
from dataclasses import dataclass

from triage.commands.matrix.blockers import Blocker
from triage.system.plurals import counted


@dataclass(frozen=True)
class BugChange:
    """One bug, as it was `before` and as it is `now`. It lacks one if it is new, or gone."""

    before: Blocker | None
    now: Blocker | None

    @property
    def bug(self) -> Blocker:
        found = self.now or self.before
        assert found is not None
        return found

    def __str__(self) -> str:
        kind, count = self.bug.failure.kind.value, len(self.bug.dispatches)
        if self.before and self.now:
            return f"{kind} in {counted(count, 'dispatch')}, was {len(self.before.dispatches)}"
        return f"{kind} in {counted(count, 'dispatch')}" if count else kind


@dataclass(frozen=True)
class BugChanges:
    """The bugs that came and went, and those that are now in more dispatches or in fewer."""

    gained: list[BugChange]
    lost: list[BugChange]
    spread: list[BugChange]
    narrowed: list[BugChange]


def compare_bugs(
    before: Sequence[Blocker], now: Sequence[Blocker], *, is_complete: bool
) -> BugChanges:
    """Pair the bugs of two sweeps of one cell, the later of which `is_complete` or not.

    Dispatches are compared by their number, since a change of fusion renames them. If some were not
    judged this time, a bug that was in a dispatch may only be hidden, and so is not lost.
    """
    changes = BugChanges([], [], [], [])
    for bug in now:
        matching = [old for old in before if old.failure.bug.matches(bug.failure.bug)]
        old = max(matching, key=lambda each: len(each.dispatches), default=None)
        if old is None:
            changes.gained.append(BugChange(None, bug))
        elif 0 < len(old.dispatches) < len(bug.dispatches):
            changes.spread.append(BugChange(old, bug))
        elif is_complete and 0 < len(bug.dispatches) < len(old.dispatches):
            changes.narrowed.append(BugChange(old, bug))
    for old in before:
        is_seen = any(old.failure.bug.matches(bug.failure.bug) for bug in now)
        if not is_seen and (is_complete or not old.dispatches):
            changes.lost.append(BugChange(old, None))
    return changes

"""Which of the searched flags cause a failure, or fix it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from triage.commands.bisect.searched import group_flags, is_setup
from triage.commands.bisect.subsets import Subset, independent_subsets, smallest_subset
from triage.commands.bisect.trials import TrialCache
from triage.commands.bisect.umbrellas import implied_flags
from triage.compiler.case import Case
from triage.compiler.flag_names import known_flags
from triage.compiler.flags import Flags
from triage.properties.property import Verdict

_MOST_TO_NAME = 2


@dataclass(frozen=True)
class FlagSpace:
    """A base case, and flags that are added to it in their given order."""

    base: Case
    flags: tuple[str, ...]
    trials: TrialCache

    @property
    def everything(self) -> Subset:
        return frozenset(range(len(self.flags)))

    def spelled(self, subset: Subset) -> tuple[str, ...]:
        return tuple(self.flags[at] for at in sorted(subset))

    def case(self, subset: Subset) -> Case:
        return replace(self.base, flags=Flags(self.base.flags + self.spelled(subset)))

    def label(self, subset: Subset) -> str:
        if not subset:
            return "none of the flags"
        if len(subset) <= _MOST_TO_NAME:
            return " ".join(self.spelled(subset))
        return f"{len(subset)} of {len(self.flags)} flags"

    def ask(self, subset: Subset) -> Verdict:
        return self.trials.verdict(self.case(subset), self.label(subset))

    def smallest_seen(self) -> tuple[str, ...]:
        """The best answer so far, for a search that was interrupted."""
        start = len(self.base.flags)
        failing = [
            case.flags[start:]
            for case, trial in self.trials.seen.items()
            if self.trials.judge(trial) is Verdict.SAME
            and case.flags[:start] == self.base.flags
            and set(case.flags[start:]) <= set(self.flags)
        ]
        return min(failing, key=len, default=())


def find_culprits(space: FlagSpace) -> list[Subset]:
    """Each independent set of flags that gives the target, smallest first. All flags give it."""
    groups, setup = group_flags(space.flags)
    return independent_subsets(groups, space.ask, Verdict.SAME, setup)


def needed_to_get_there(space: FlagSpace, culprits: Subset) -> Subset:
    """The culprits that only set the stage: without one, the compile fails in another way."""
    return frozenset(
        at
        for at in culprits
        if is_setup(space.flags[at]) and space.ask(culprits - {at}) is Verdict.OTHER
    )


def find_fix(space: FlagSpace) -> Subset | None:
    """The fewest flags that make a failing base compile."""
    groups, setup = group_flags(space.flags)
    if space.ask(space.everything) is Verdict.PASSES:
        return smallest_subset(groups, space.ask, Verdict.PASSES, setup)
    # Together they fail in another way, which may hide the one that helps.
    for group in groups:
        if space.ask(setup | group) is Verdict.PASSES:
            return smallest_subset([group], space.ask, Verdict.PASSES, setup)
    return None


def narrow(space: FlagSpace, culprits: tuple[str, ...]) -> tuple[str, ...]:
    """The culprits with each umbrella replaced by those of its options that give the failure."""
    narrowed: tuple[str, ...] = ()
    for at, flag in enumerate(culprits):
        narrowed += _open(space, narrowed, flag, culprits[at + 1 :])
    return narrowed


def _open(
    space: FlagSpace, before: tuple[str, ...], flag: str, after: tuple[str, ...]
) -> tuple[str, ...]:
    base = replace(space.base, flags=Flags((*space.base.flags, *before, *after)))
    for implied in implied_flags(flag, known_flags(base.toolchain), base.flags):
        inside = FlagSpace(base, implied, space.trials)
        if inside.ask(inside.everything) is Verdict.SAME:
            groups = _singly(implied)
            return inside.spelled(smallest_subset(groups, inside.ask, Verdict.SAME)) or (flag,)
    return (flag,)


def _singly(flags: Sequence[str]) -> list[Subset]:
    return [frozenset([at]) for at in range(len(flags))]

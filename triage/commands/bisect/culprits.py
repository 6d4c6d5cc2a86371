"""Finds the culprits: those of the searched flags that cause a failure. Also finds a fix.

An umbrella flag, such as `--iree-opt-level=O3`, turns on several other options. A culprit of that
kind is narrowed to the options behind it. The tables here only suggest what to try: an option is
blamed only once a compile has shown the failure with it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from triage.commands.bisect.searched_flags import group_flags, is_setup
from triage.commands.bisect.subsets import Ask, Subset, independent_subsets, smallest_subset
from triage.commands.bisect.trials import TrialCache
from triage.compiler.case import Case
from triage.compiler.flag_names import known_flags, name_among
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.symptoms.symptom import Verdict

T = TypeVar("T")

_MAX_FLAGS_IN_LABEL = 2
_GLOBAL_LEVEL_FLAG = "iree-opt-level"
# For each pipeline's level flag: the options that it turns on, and from which level.
_OPTIONS_OF_LEVELS = {
    "iree-global-optimization-opt-level": {
        "iree-opt-outer-dim-concat": "O1",
        "iree-opt-strip-assertions": "O1",
        "iree-opt-generalize-matmul": "O2",
        "iree-opt-aggressively-propagate-transposes": "O3",
    },
    "iree-dispatch-creation-opt-level": {"iree-dispatch-creation-enable-aggressive-fusion": "O2"},
    "iree-llvmcpu-mlir-opt-level": {"iree-llvmcpu-reassociate-fp-reductions": "O2"},
}
# The option that each of these switches stands for depends on the release.
_MEANINGS_OF_SWITCHES = {
    "iree-opt-data-tiling": ("iree-dispatch-creation-data-tiling", "iree-global-opt-data-tiling"),
}


@dataclass(frozen=True)
class FlagSpace:
    """The commands that a search may try: a base case with any subset of `flags` added.

    A flag whose name is in `replacing` takes the place of the base's flag of that name.
    """

    base: Case
    flags: tuple[str, ...]
    trials: TrialCache
    replacing: frozenset[str] = frozenset()

    @property
    def everything(self) -> Subset:
        return frozenset(range(len(self.flags)))

    def spelled(self, subset: Subset) -> tuple[str, ...]:
        """Return the flags at these positions, as the user wrote them."""
        return tuple(self.flags[at] for at in sorted(subset))

    def case(self, subset: Subset) -> Case:
        added = self.spelled(subset)
        kept = self.base.flags.without(*self.replacing.intersection(map(flag_name, added)))
        return replace(self.base, flags=Flags(kept + added))

    def label(self, subset: Subset) -> str:
        """Name a subset for a line of progress."""
        if not subset:
            return "none of the flags"
        if len(subset) <= _MAX_FLAGS_IN_LABEL:
            return " ".join(self.spelled(subset))
        return f"{len(subset)} of {len(self.flags)} flags"

    def ask(self, subset: Subset) -> Verdict:
        return self.trials.verdict(self.case(subset), self.label(subset))

    def search(self, search: Callable[[Ask], T]) -> T:
        """Run a search over subsets, with spare cores on the subsets that it may ask about next."""
        return self.trials.search(
            search, self.ask, lambda each: self.trials.prepare(self.case(each))
        )

    def smallest(
        self, groups: Sequence[Subset], wanted: Verdict, setup: Subset = frozenset()
    ) -> Subset:
        return self.search(lambda ask: smallest_subset(groups, ask, wanted, setup))

    def smallest_seen(self) -> tuple[str, ...]:
        """Return the fewest flags that failed so far, for a search that was interrupted."""
        start = len(self.base.flags)
        failing = []
        for case, trial in self.trials.seen.items():
            added = case.flags[start:]
            is_ours = case.flags[:start] == self.base.flags and set(added) <= set(self.flags)
            if is_ours and self.trials.judge(trial) is Verdict.SAME:
                failing.append(added)
        return min(failing, key=len, default=())


def find_culprits(space: FlagSpace) -> list[Subset]:
    """Find each independent set of flags that shows the bug. All flags together must show it."""
    groups, setup = group_flags(space.flags)
    return space.search(lambda ask: independent_subsets(groups, ask, Verdict.SAME, setup))


def needed_setup_flags(space: FlagSpace, culprits: Subset) -> Subset:
    """Find the culprits, such as the target, without which the compile fails in another way."""
    return frozenset(
        at
        for at in culprits
        if is_setup(space.flags[at]) and space.ask(culprits - {at}) is Verdict.OTHER
    )


def find_fix(space: FlagSpace) -> Subset | None:
    """Find the fewest flags that make a failing base case compile."""
    groups, setup = group_flags(space.flags)
    if space.ask(space.everything) is Verdict.PASSES:
        return space.smallest(groups, Verdict.PASSES, setup)
    # Together they fail in another way, which may hide the one that helps.
    for group in groups:
        if space.ask(setup | group) is Verdict.PASSES:
            return space.smallest([group], Verdict.PASSES, setup)
    return None


def narrow(space: FlagSpace, culprits: tuple[str, ...]) -> tuple[str, ...]:
    """Replace each umbrella flag among the culprits by those of its options that show the bug."""
    narrowed: tuple[str, ...] = ()
    for at, flag in enumerate(culprits):
        narrowed += _narrow_flag(space, narrowed, flag, culprits[at + 1 :])
    return narrowed


def _narrow_flag(
    space: FlagSpace, before: tuple[str, ...], flag: str, after: tuple[str, ...]
) -> tuple[str, ...]:
    """Narrow one culprit, while the culprits `before` and `after` it stay in the command."""
    base = replace(space.base, flags=Flags((*space.base.flags, *before, *after)))
    for implied in implied_flags(flag, known_flags(base.toolchain), base.flags):
        inside = FlagSpace(base, implied, space.trials)
        if inside.ask(inside.everything) is Verdict.SAME:
            groups = [frozenset([at]) for at in range(len(implied))]
            return inside.spelled(inside.smallest(groups, Verdict.SAME)) or (flag,)
    return (flag,)


def implied_flags(
    flag: str, known: Collection[str], others: Iterable[str]
) -> list[tuple[str, ...]]:
    """Suggest lists of flags that may do what the umbrella `flag` does, the most specific first.

    `known` are the flag names that this build has. An option that one of the `others` sets is left
    out, because an explicit setting overrides the umbrella.
    """
    name, value = flag_name(flag), flag_value(flag)
    overridden = set(map(flag_name, others))

    def usable(names: Iterable[str], suffix: str = "") -> tuple[str, ...]:
        """Spell as flags the options that this build has and that nothing overrides."""
        present = (name_among(name, known) for name in names)
        return tuple(f"--{name}{suffix}" for name in present if name and name not in overridden)

    def turned_on(levels: Iterable[str]) -> tuple[str, ...]:
        """List the options that these level flags turn on at the level `value`."""
        options = (option for level in levels for option in _OPTIONS_OF_LEVELS[level].items())
        return usable(option for option, since in options if value >= since)

    found = []
    if name == _GLOBAL_LEVEL_FLAG:
        # Taken from the help, so that a newer build's own levels are covered.
        levels = [n for n in known if n.startswith("iree-") and n.endswith("-opt-level")]
        found = [
            turned_on(level for level in _OPTIONS_OF_LEVELS if level not in overridden),
            usable((level for level in levels if level != name), f"={value}"),
        ]
    elif name in _OPTIONS_OF_LEVELS:
        found = [turned_on([name])]
    elif name in _MEANINGS_OF_SWITCHES and value.lower() in ("", "true", "1"):
        found = [usable([meaning]) for meaning in _MEANINGS_OF_SWITCHES[name]]
    return [implied for implied in found if implied]

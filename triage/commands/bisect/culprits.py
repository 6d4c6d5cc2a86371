"""Which of the searched flags cause a failure, or fix it.

Some flags stand for several others. What one implies counts only once a compile shows it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from triage.commands.bisect.searched import group_flags, is_setup
from triage.commands.bisect.subsets import Subset, independent_subsets, smallest_subset
from triage.commands.bisect.trials import TrialCache
from triage.compiler.case import Case
from triage.compiler.flag_names import known_flags, name_among
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.symptoms.symptom import Verdict

_MOST_TO_NAME = 2
_TOP_LEVEL = "iree-opt-level"
# For each pipeline's level flag: the options that it turns on, and from which level.
_LEVELS = {
    "iree-global-optimization-opt-level": {
        "iree-opt-outer-dim-concat": "O1",
        "iree-opt-strip-assertions": "O1",
        "iree-opt-generalize-matmul": "O2",
        "iree-opt-aggressively-propagate-transposes": "O3",
    },
    "iree-dispatch-creation-opt-level": {"iree-dispatch-creation-enable-aggressive-fusion": "O2"},
    "iree-llvmcpu-mlir-opt-level": {"iree-llvmcpu-reassociate-fp-reductions": "O2"},
}
# What the switch stands for depends on the release.
_SWITCHES = {
    "iree-opt-data-tiling": ("iree-dispatch-creation-data-tiling", "iree-global-opt-data-tiling"),
}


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


def implied_flags(
    flag: str, known: Collection[str], others: Iterable[str]
) -> list[tuple[str, ...]]:
    """Lists of flags that may do what `flag` does, the finest first.

    An option that one of the `others` sets is left out, because that overrides the umbrella.
    """
    name, value = flag_name(flag), flag_value(flag)
    taken = set(map(flag_name, others))

    def usable(names: Iterable[str], suffix: str = "") -> tuple[str, ...]:
        present = (name_among(name, known) for name in names)
        return tuple(f"--{name}{suffix}" for name in present if name and name not in taken)

    def turned_on(levels: Iterable[str]) -> tuple[str, ...]:
        options = (option for level in levels for option in _LEVELS[level].items())
        return usable(option for option, since in options if value >= since)

    found = []
    if name == _TOP_LEVEL:
        # Taken from the help, so that a newer build's own levels are covered.
        levels = [n for n in known if n.startswith("iree-") and n.endswith("-opt-level")]
        found = [
            turned_on(level for level in _LEVELS if level not in taken),
            usable((level for level in levels if level != name), f"={value}"),
        ]
    elif name in _LEVELS:
        found = [turned_on([name])]
    elif name in _SWITCHES and value.lower() in ("", "true", "1"):
        found = [usable([meaning]) for meaning in _SWITCHES[name]]
    return [implied for implied in found if implied]

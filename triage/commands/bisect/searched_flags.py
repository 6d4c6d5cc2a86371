"""Parses `--flag`, which names the flags to search, and at most one flag with several values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from triage.commands.bisect.subsets import Subset
from triage.compiler.flags import Flags, flag_name, flag_value
from triage.compiler.targets import chooses_target
from triage.errors import TriageError

# Flags that say what to compile from and to. Like target flags, they are of little use alone.
_SETUP_FLAGS = re.compile(
    r"compile-(from|to|mode)|iree-input-type|iree-plugin|iree-load-plugin|iree-execution-model"
    r"|pass-pipeline|allow-unregistered-dialect"
)
# For example `1..64` or `O0..O3`.
_RANGE = re.compile(r"\{?([A-Za-z]*)(-?\d{1,18})\.\.\1(-?\d{1,18})\}?")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# The shell turns an unquoted `--x={a,b,c}` into one flag for each value. Two values of one flag may
# also be a deliberate override, so only three or more are read as choices.
_MIN_SHELL_EXPANDED_VALUES = 3


@dataclass(frozen=True)
class Values:
    """The values to try for `flag`: either a list of `choices`, or `prefix` and a number."""

    flag: str
    choices: tuple[str, ...] = ()
    numbers: Sequence[int] = ()
    prefix: str = ""

    def __len__(self) -> int:
        return len(self.choices or self.numbers)

    def value(self, at: int) -> str:
        return self.choices[at] if self.choices else f"{self.prefix}{self.numbers[at]}"

    def spelled(self, at: int) -> str:
        """Return the whole flag with the value at this position."""
        return f"{self.flag}={self.value(at)}"


@dataclass(frozen=True)
class Searched:
    """The flags whose subsets are searched, and the one flag whose values are, if there is one."""

    flags: tuple[str, ...]
    values: Values | None = None


def parse_searched(given: Sequence[str]) -> Searched:
    """Parse the `--flag` options. Each is one flag, several, or the value of the flag before it."""
    flags = Flags.parse(word for text in given for word in _split_flags(text))
    for flag in flags:
        if not flag.startswith("-") or not flag_name(flag):
            raise TriageError(
                f"--flag takes a compiler flag, and {flag!r} is not one",
                "write it with its dashes, as in --flag=--iree-opt-level=O3",
            )
    values = tuple(flag_value(flag) for flag in flags)
    one_name = len(set(map(flag_name, flags))) == 1
    if one_name and all(values) and len(set(values)) == len(values) >= _MIN_SHELL_EXPANDED_VALUES:
        return Searched((), Values(flags[0].partition("=")[0], values))
    searches = {flag: found for flag in flags if (found := _values_of(flag)) is not None}
    if len(searches) > 1:
        raise TriageError(
            f"only one flag's values can be searched at a time: {' '.join(searches)}",
            "give the others one value each, or try combinations with `triage matrix`",
        )
    plain = tuple(flag for flag in flags if flag not in searches)
    return Searched(plain, next(iter(searches.values()), None))


def group_flags(flags: Sequence[str]) -> tuple[list[Subset], Subset]:
    """Return groups of positions, one for each flag name, and the positions of the setup flags.

    The repeats of a flag stay together because the last one wins. If they were separated, a value
    that the user had overridden would take effect.
    """
    groups: dict[str, set[int]] = {}
    for at, flag in enumerate(flags):
        groups.setdefault("" if is_setup(flag) else flag_name(flag), set()).add(at)
    setup = frozenset(groups.pop("", ()))
    return [frozenset(group) for group in groups.values()], setup


def is_setup(flag: str) -> bool:
    """Tell whether a flag chooses the target, the kind of input, or the phases to run."""
    return chooses_target(flag) or _SETUP_FLAGS.fullmatch(flag_name(flag)) is not None


def _split_flags(text: str) -> list[str]:
    """Split text into flags, and write `--name value` as `--name=value`."""
    # The shell's rules do not apply: a pass pipeline holds spaces, and has lost its quotes by now.
    flags = re.split(r"\s+(?=--?[A-Za-z])", text.strip())
    return [re.sub(r"^(-[^=\s]+)\s+", r"\1=", flag) for flag in flags]


def _values_of(flag: str) -> Values | None:
    spelled, _, value = flag.partition("=")
    if listed := _CHOICES.fullmatch(value):
        return Values(spelled, tuple(dict.fromkeys(map(str.strip, listed[1].split(",")))))
    if ends := _RANGE.fullmatch(value):
        low, high = sorted([int(ends[2]), int(ends[3])])
        return Values(spelled, numbers=range(low, high + 1), prefix=ends[1])
    return None

"""Flags that stand for several others. What one implies counts only once a compile shows it."""

from collections.abc import Collection, Iterable

from triage.compiler.flag_names import name_among
from triage.compiler.flags import flag_name, flag_value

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

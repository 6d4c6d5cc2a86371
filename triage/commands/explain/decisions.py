"""Swaps what two versions of a pass decided, where neither release can read the other's IR.

The syntax of the code generator's attributes changes with nearly every release, but the decisions
in them, such as `reduction = [0, 0, 16]`, keep their names. So each build keeps its own IR, and
gets the other's values for the decisions that both made.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from triage.commands.explain.ir_text import without_value_names
from triage.commands.explain.pass_runs import PassRun

# A name, and a number, a list of numbers, or an attribute that names one choice.
_DECISION = re.compile(r"(\w+) = (\[[\d, \[\]-]*\]|\d+\b|#[\w.]+<\w+>)")


@dataclass(frozen=True)
class Swapped:
    """Each side's IR after the pass, with the other side's values for the decisions in `names`."""

    faulty_ir: str
    good_ir: str
    names: str


def swap_decisions(faulty: PassRun, good: PassRun) -> Swapped | None:
    """Swap the decisions that differ, or return `None` if none does."""
    ours, theirs = _decisions(faulty), _decisions(good)
    pairs = [
        (one, other)
        for name in ours
        if len(ours[name]) == len(theirs.get(name, ()))
        for one, other in zip(ours[name], theirs[name], strict=True)
        if one[2] != other[2]
    ]
    if not pairs:
        return None
    return Swapped(
        _with_values(faulty.after or "", pairs),
        _with_values(good.after or "", [(other, one) for one, other in pairs]),
        ", ".join(dict.fromkeys(one[1] for one, _ in pairs)),
    )


def _decisions(run: PassRun) -> dict[str, list[re.Match[str]]]:
    """The decisions that the pass added to the IR, by name."""
    old_lines = set(map(without_value_names, run.before.splitlines()))
    old = {found[0] for found in _DECISION.finditer(run.before)}
    decisions = defaultdict(list)
    for line in re.finditer(r".+", run.after or ""):
        if without_value_names(line[0]) not in old_lines:
            for found in _DECISION.finditer(line.string, line.start(), line.end()):
                if found[0] not in old:
                    decisions[found[1]].append(found)
    return dict(decisions)


def _with_values(ir: str, pairs: list[tuple[re.Match[str], re.Match[str]]]) -> str:
    """Give the first decision of each pair, which is in `ir`, the value of the second."""
    for own, other in sorted(pairs, key=lambda pair: -pair[0].start()):
        ir = ir[: own.start(2)] + other[2] + ir[own.end(2) :]
    return ir

"""Count what the judges said, and write the table and the list of misses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .sizes import COUNTED_SIZE
from .values import FLOAT_TYPES

# `passed` is status 0. `other` is any other end, such as a failed compile, bad usage or a crash.
Outcome = Literal["differs", "inconclusive", "passed", "other"]

FAULTS = f"faults of size >= {COUNTED_SIZE:g}"
SMALL_FAULTS = "smaller faults"
RIGHT = "right, with a reference"
RIGHT_ALONE = "right, none named"

_COLUMNS: dict[str, tuple[Outcome, ...]] = {
    "triage": ("differs", "inconclusive", "passed", "other"),
    "iree-run-module": ("differs", "passed", "other"),
    "assert_close": ("differs", "passed"),
}


@dataclass(frozen=True)
class CaseResult:
    """What each judge made of one case. The fields after `outcomes` are about `triage`."""

    name: str
    element_type: str
    kind: str
    split: str
    fault_size: float | None
    outcomes: dict[str, Outcome]
    verdict: str | None = None
    status: int | None = None
    reason: str | None = None
    allowance: float | None = None
    seconds: float = 0.0
    command: str = ""

    @property
    def group(self) -> str:
        """The rows of the table in which the case counts."""
        if self.fault_size is None:
            return RIGHT_ALONE if self.kind == "alone" else RIGHT
        return FAULTS if self.fault_size >= COUNTED_SIZE else SMALL_FAULTS

    @property
    def is_miss(self) -> bool:
        """Whether `triage` did not catch a counted fault, or did not accept a right result."""
        if self.group == SMALL_FAULTS:
            return self.outcomes["triage"] == "other"
        return self.outcomes["triage"] != ("differs" if self.group == FAULTS else "passed")


def triage_outcome(status: int | None, verdict: str | None) -> Outcome:
    """What a run of `triage` amounts to. Status 0 passes, whatever the verdict, as in CI."""
    if status == 0:
        return "passed"
    if (status, verdict) == (1, "differs"):
        return "differs"
    return "inconclusive" if (status, verdict) == (3, "inconclusive") else "other"


def count(results: Sequence[CaseResult], judge: str) -> Counter[Outcome]:
    """How often a judge came to each outcome, in the cases that it could judge."""
    return Counter(result.outcomes[judge] for result in results if judge in result.outcomes)


def _line(label: str, element_type: str, cases: str, judges: Sequence[str]) -> str:
    return f"{label:<24}{element_type:<5}{cases:>5} | {' | '.join(judges)}".rstrip()


def table(results: Sequence[CaseResult]) -> list[str]:
    """The outcomes of each judge, by group and element type."""
    headings = {judge: "  ".join(outcomes) for judge, outcomes in _COLUMNS.items()}
    lines = [
        _line("", "", "", [judge.ljust(len(heading)) for judge, heading in headings.items()]),
        _line("", "type", "cases", list(headings.values())),
    ]
    for group in (FAULTS, SMALL_FAULTS, RIGHT, RIGHT_ALONE):
        in_group, label = [result for result in results if result.group == group], group
        for element_type in (*FLOAT_TYPES, "all"):
            row = [result for result in in_group if element_type in (result.element_type, "all")]
            if not row:
                continue
            cells = []
            for judge, outcomes in _COLUMNS.items():
                counts = count(row, judge)
                cells.append(
                    "  ".join(f"{counts[o] if counts else '-':>{len(o)}}" for o in outcomes)
                )
            lines.append(_line(label, element_type, str(len(row)), cells))
            label = ""
    return lines


def _share(counts: Counter[Outcome], outcome: Outcome) -> str:
    total = counts.total()
    return f"{counts[outcome]} of {total} ({counts[outcome] / total:.1%})" if total else "0 of 0"


def summary(results: Sequence[CaseResult]) -> list[str]:
    """A line for each judge, with the four numbers of the target."""
    lines = []
    for judge in _COLUMNS:
        faults = count([result for result in results if result.group == FAULTS], judge)
        right = count([result for result in results if result.fault_size is None], judge)
        lines.append(
            f"{judge}: catches {_share(faults, 'differs')} {FAULTS} and passes {faults['passed']}; "
            f"accepts {_share(right, 'passed')} right results and calls {right['differs']} wrong"
        )
    return lines


def misses(results: Sequence[CaseResult]) -> list[str]:
    """A line for each case that `triage` missed, the faults first."""
    lines = []
    for result in sorted(results, key=lambda result: (result.fault_size is None, result.name)):
        if result.is_miss:
            size = "" if result.fault_size is None else f" (size {result.fault_size:.3g})"
            verdict = f"{result.verdict or 'no verdict'}, status {result.status}"
            reason = f": {result.reason}" if result.reason else ""
            lines.append(f"{result.name}{size}: {verdict}{reason}")
    return lines

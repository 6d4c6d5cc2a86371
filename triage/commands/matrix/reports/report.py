"""The outcome of `triage matrix`, and the wording that all of its report formats share."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from triage.classifiers.failure import BugId
from triage.commands.matrix.baseline import CellChange, Comparison, Direction
from triage.commands.matrix.results import INCONCLUSIVE, BundleResult, CellResult, Group, Matrix
from triage.errors import Inconclusive
from triage.system.plurals import counted

DIRECTIONS: dict[Direction, str] = {"worse": "Worse", "better": "Better", "different": "Different"}


@dataclass(frozen=True)
class Report:
    """A matrix, its comparison with a baseline, and its bundles by the key of their group."""

    matrix: Matrix
    comparison: Comparison | None = None
    bundles: dict[tuple[BugId, str | None], BundleResult] = field(default_factory=dict)

    def change(self, result: CellResult) -> CellChange | None:
        return self.comparison.changes.get(result.place) if self.comparison else None

    def changes_in(self, direction: Direction) -> list[CellChange]:
        return self.comparison.changes_in(direction) if self.comparison else []

    def counts_against(self, result: CellResult) -> bool:
        """Whether this cell makes the exit status 1."""
        if self.comparison is None:
            return result.outcome not in ("ok", INCONCLUSIVE)
        change = self.change(result)
        return change is not None and change.direction == "worse"

    def is_in_doubt(self, result: CellResult) -> bool:
        """Whether this cell makes the exit status 3: it is inconclusive, and was not before."""
        change = self.change(result)
        is_new = self.comparison is None or (change is not None and change.reason == INCONCLUSIVE)
        return result.outcome == INCONCLUSIVE and is_new

    @property
    def status(self) -> int:
        if any(map(self.counts_against, self.matrix.results)):
            return 1
        return Inconclusive.status if any(map(self.is_in_doubt, self.matrix.results)) else 0

    @property
    def passed(self) -> bool:
        return not self.status

    def is_notable(self, row: dict[str, CellResult | None]) -> bool:
        """Whether a row has a cell that is not `ok`, or that differs from the baseline."""
        return any(r and (r.outcome != "ok" or self.change(r)) for r in row.values())

    @property
    def headline(self) -> str:
        matrix = self.matrix
        cells, failing = len(matrix.results), sum(bool(r.failure) for r in matrix.results)
        verb = "ran without a fault" if matrix.plan.runs_programs else "compiled"
        doubtful = sum(bool(result.doubt) for result in matrix.results)
        parts = [f"{cells - failing - doubtful} of {counted(cells, 'cell')} {verb}"]
        verdicts = Counter(result.word for result in matrix.results)
        if unjudged := verdicts["undefined"] + verdicts["no-reference"]:
            parts[0] += f" ({unjudged} could not be judged)"
        if doubtful:
            parts.append(f"{doubtful} inconclusive")
        if failing:
            parts.append(f"{failing} failed in {counted(len(matrix.groups), 'way')}")
        if matrix.unmet:
            parts.append(f"{len(matrix.unmet)} missed an expectation")
        text = ", ".join(parts)
        if self.comparison:
            worse, better = len(self.changes_in("worse")), len(self.changes_in("better"))
            text += f"; against the baseline, {worse} worse and {better} better"
        if matrix.interrupted:
            text += f"; interrupted with {len(matrix.plan.cells) - cells} to go"
        return text

    def to_json(self) -> dict[str, Any]:
        by_signature: dict[str, list[Group]] = {}
        for group in self.matrix.groups:
            by_signature.setdefault(group.failure.signature, []).append(group)
        return {
            **self.matrix.to_json(),
            "groups": [self._merged_json(groups) for groups in by_signature.values()],
            "blockers": [self._merged_json([group]) for group in self.matrix.groups],
            **(self.comparison.to_json() if self.comparison else {}),
        }

    def _merged_json(self, groups: Sequence[Group]) -> dict[str, Any]:
        """Describe groups that share a signature as one, which has the bundle of the first."""
        members = tuple(member for group in groups for member in group.members)
        passes = dict.fromkeys(group.failure.pass_name for group in groups)
        bundled = self.bundles.get(groups[0].key)
        return {
            **Group(members).to_json(),
            "passes": list(filter(None, passes)),
            **(bundled.to_json() if bundled else {}),
        }


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"


def figures(*results: CellResult) -> str:
    """Write the count and time, such as `2 dispatches, 0.31 s`, summed over the cells."""
    counts = [r.measurement.dispatches for r in results if r.measurement.dispatches is not None]
    time = duration(sum(result.measurement.seconds for result in results))
    return f"{counted(sum(counts), 'dispatch')}, {time}" if counts else time


def describe_impact(group: Group, quoted: Callable[[str], str]) -> str:
    """Say which ops a group's bug is in, and how many inputs it stops."""
    ops, inputs = ", ".join(map(quoted, group.ops)), counted(len(group.inputs), "input")
    return f"In {ops}. It stops {inputs}, and is all that is known to stop {len(group.only)}."


def tally(column: Sequence[CellResult]) -> str:
    """Write how many cells of a column are fine, such as `3/4 ok`."""
    return f"{sum(result.outcome == 'ok' for result in column)}/{len(column)} ok"

"""The outcome of `triage matrix`, and the wording that all of its report formats share."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from triage.bundle.known import KnownBugs
from triage.classifiers.failure import BugId
from triage.commands.matrix.baseline import NO_KNOWN_BUGS, CellChange, Comparison, Direction
from triage.commands.matrix.blockers import Blocker
from triage.commands.matrix.count_changes import ColumnDifference
from triage.commands.matrix.reports.section import Quote, Section
from triage.commands.matrix.results import INCONCLUSIVE, BundleResult, CellResult, Group, Matrix
from triage.commands.symptom_table import entry_for
from triage.errors import Inconclusive
from triage.system.escaping import one_line
from triage.system.plurals import counted

DIRECTIONS: dict[Direction, str] = {"worse": "Worse", "better": "Better", "different": "Different"}
_MAX_DISPATCHES_LISTED = 24


@dataclass(frozen=True)
class Report:
    """A matrix, its comparison with a baseline, and its bundles by the key of their group.

    A comparison that is not `with_baseline` is one between compilers. It is shown in the same way,
    but does not decide the exit status. Neither do the bugs that are `known`.
    """

    matrix: Matrix
    comparison: Comparison | None = None
    bundles: dict[tuple[BugId, str | None], BundleResult] = field(default_factory=dict)
    known: KnownBugs = NO_KNOWN_BUGS
    with_baseline: bool = True
    column_differences: tuple[ColumnDifference, ...] = ()

    def against_with(self, quoted: Callable[[str], str] = str) -> str:
        """What the changes are measured against. The name of a compiler is `quoted`."""
        if self.with_baseline:
            return "the baseline"
        return quoted(next(iter(self.matrix.plan.compilers)))

    def known_bundles(self, group: Group) -> list[str]:
        """The bundles under `--known` that already hold a group's bug."""
        return [str(bundle) for bundle in self.known.bundles_of(group.failure)]

    def unknown_bugs(self, result: CellResult) -> list[Blocker]:
        return [bug for bug in result.bugs if not self.known.bundles_of(bug.failure)]

    @property
    def gaps(self) -> list[tuple[CellResult, str]]:
        """The cells of which the report cannot tell everything, each with what is missing."""
        gaps = [(result, result.not_judged) for result in self.matrix.results if result.not_judged]
        return [*gaps, *(self.comparison.uncompared if self.comparison else ())]

    def change(self, result: CellResult) -> CellChange | None:
        return self.comparison.changes.get(result.place) if self.comparison else None

    def changes_in(self, direction: Direction) -> list[CellChange]:
        return self.comparison.changes_in(direction) if self.comparison else []

    def counts_against(self, result: CellResult) -> bool:
        """Whether this cell makes the exit status 1."""
        if self.comparison is None or not self.with_baseline:
            return bool(self.unknown_bugs(result) or result.unmet)
        change = self.change(result)
        return change is not None and change.direction == "worse"

    def is_in_doubt(self, result: CellResult) -> bool:
        """Whether this cell makes the exit status 3: it is inconclusive, and was not before."""
        if self.comparison is None or not self.with_baseline:
            return result.outcome == INCONCLUSIVE
        change = self.change(result)
        return change is not None and change.reason == INCONCLUSIVE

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

    def section(self, quoted: Quote) -> Section | None:
        """What the symptom of the sweep adds to the reports, if anything."""
        if not (results := self.matrix.results):
            return None
        symptom = results[0].cell.symptom
        return entry_for(symptom).sweep_section(symptom, results, quoted)

    @property
    def headline(self) -> str:
        return self.headline_with(one_line)

    def headline_with(self, quoted: Callable[[str], str]) -> str:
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
        if known := sum(bool(self.known_bundles(group)) for group in matrix.groups):
            parts[-1] += f" ({known} known)"
        if matrix.unmet:
            parts.append(f"{len(matrix.unmet)} missed an expectation")
        text = ", ".join(parts)
        if section := self.section(quoted):
            text += f"; {section.summary}"
        if self.comparison:
            worse, better = len(self.changes_in("worse")), len(self.changes_in("better"))
            text += f"; against {self.against_with(quoted)}, {worse} worse and {better} better"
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
            "column_differences": [each.to_json() for each in self.column_differences],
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
            "known": sorted({bundle for group in groups for bundle in self.known_bundles(group)}),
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


def describe_dispatches(names: Sequence[str], quoted: Callable[[str], str] = str) -> str:
    """Count and name the dispatches, as in `3 dispatches: main_dispatch_{0,1,4}`."""
    numbers: dict[str, list[str]] = {}
    for name in names[:_MAX_DISPATCHES_LISTED]:
        stem = re.sub(r"\d+\Z", "", name)
        numbers.setdefault(stem, []).append(name.removeprefix(stem))
    listed = [
        quoted(f"{stem}{{{','.join(ends)}}}" if len(ends) > 1 else stem + ends[0])
        for stem, ends in numbers.items()
    ]
    if len(names) > _MAX_DISPATCHES_LISTED:
        listed.append(f"and {len(names) - _MAX_DISPATCHES_LISTED} more")
    return f"{counted(len(names), 'dispatch')}: {', '.join(listed)}"


def outcome_word(result: CellResult) -> str:
    """The word for a cell in a table, and how many more bugs it has, as in `distribution +1`."""
    return f"{result.word} +{len(result.bugs) - 1}" if len(result.bugs) > 1 else result.word


def tally(column: Sequence[CellResult]) -> str:
    """Write how many cells of a column are fine, such as `3/4 ok`."""
    return f"{sum(result.outcome == 'ok' for result in column)}/{len(column)} ok"

"""Explains each number of dispatches that differs from the baseline's, or from another column's.

Every cell comes with a list of its dispatches, which knows the user's ops only by their origins.
Naming those ops means reading the input, so that is done only for inputs with a difference, and the
answer is cached.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from triage import __version__
from triage.commands.matrix.baseline import BaselineCell, CellChange, Comparison
from triage.commands.matrix.cache import CellCache
from triage.commands.matrix.fingerprints import Fingerprints
from triage.commands.matrix.results import CellResult, Matrix
from triage.compiler.dispatch_changes import DispatchChange, compare_summaries, explain_change
from triage.compiler.dispatch_list import SourceIndex
from triage.errors import TriageError
from triage.frontends.models import format_of
from triage.system.events import muted
from triage.system.pool import local_pool
from triage.system.process import Limits
from triage.system.scratch import scratch_scope
from triage.system.storage import write_whole


@dataclass(frozen=True)
class ColumnDifference:
    """A cell whose count is not that of the cell `against` which it is compared, in its row."""

    result: CellResult
    against: CellResult
    change: DispatchChange

    @property
    def counts(self) -> str:
        before, after = self.against.measurement.dispatches, self.result.measurement.dispatches
        return f"{before} -> {after} dispatches"

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.result.cell.input,
            "flag_set": self.result.cell.flag_set,
            "dispatches": self.result.measurement.dispatches,
            "against": {
                "flag_set": self.against.cell.flag_set,
                "dispatches": self.against.measurement.dispatches,
            },
            **self.change.to_json(),
        }


def explain_counts(
    matrix: Matrix, comparison: Comparison | None, limits: Limits, jobs: int, *, with_baseline: bool
) -> tuple[Comparison | None, tuple[ColumnDifference, ...]]:
    """Return the comparison with its changed counts explained, and the differences between columns.

    Unless the comparison is `with_baseline`, it already holds the differences between compilers.
    """
    changes = dict(comparison.changes) if comparison else {}
    recounted = [change for change in changes.values() if _has_other_count(change)]
    pairs = list(_differing_cells(matrix, across_compilers=with_baseline))
    results = [change.result for change in recounted] + [result for result, _ in pairs]
    by_input = {result.cell.input: result for result in results if result.input_digest}
    with local_pool(jobs) as pool:
        indexes = pool.map(lambda result: _source_index(result, limits), by_input.values())
        sources = dict(zip(by_input, indexes, strict=True))
    for change in recounted:
        assert change.before is not None
        explained = _explain(change.before, change.result, sources)
        changes[change.result.place] = replace(change, count_change=explained)
    differences = []
    for result, against in sorted(pairs, key=lambda pair: not pair[0].unmet):
        explained = _explain(BaselineCell.of(against), result, sources)
        differences.append(ColumnDifference(result, against, explained))
    return comparison and replace(comparison, changes=changes), tuple(differences)


def _has_other_count(change: CellChange) -> bool:
    counts = {change.before and change.before.dispatches, change.result.measurement.dispatches}
    return None not in counts and len(counts) == 2


def _differing_cells(
    matrix: Matrix, *, across_compilers: bool
) -> Iterator[tuple[CellResult, CellResult]]:
    """Pair each cell with the first of its row that has a count, if the two differ.

    A later compiler's cell is paired with the first compiler's under the same flags.
    """
    first_compiler = next(iter(matrix.plan.compilers), None)
    for row in matrix.rows.values():
        counted = {r.place: r for r in row.values() if r and r.measurement.dispatches is not None}
        for result in counted.values():
            against: CellResult | None = next(iter(counted.values()))
            if first_compiler and result.cell.compiler != first_compiler:
                place = result.cell.place_under(first_compiler)
                against = counted.get(place) if across_compilers else None
            if against and against.measurement.dispatches != result.measurement.dispatches:
                yield result, against


def _explain(
    before: BaselineCell, result: CellResult, sources: Mapping[str, SourceIndex]
) -> DispatchChange:
    after = result.measurement.dispatch_list
    if after is None:
        return DispatchChange.unknown("this cell's could not be listed")
    if before.dispatch_list is None:
        return DispatchChange.unknown("the other side has only their number")
    index = sources.get(result.cell.input, SourceIndex({}))
    if before.input_digest != result.input_digest:
        return compare_summaries(before.dispatch_list, after, index)
    return explain_change(before.dispatch_list, after, index)


def _source_index(result: CellResult, limits: Limits) -> SourceIndex:
    """The ops of the cell's input. There are none if it cannot be read again."""
    cell = result.cell
    key = Fingerprints.within(__version__, result.input_digest, cell.input, cell.opset)
    stored = CellCache(limits).folder / "sources" / key
    with suppress(OSError, ValueError, msgspec.ValidationError):
        return msgspec.convert(json.loads(stored.read_bytes()), SourceIndex)
    model_format = format_of(cell.case.name)
    with muted(), scratch_scope():
        try:
            case = model_format.load(cell.case, cell.opset, limits) if model_format else cell.case
            index = SourceIndex.of(replace(case, test=None))
        except TriageError:
            return SourceIndex({})
    if index.ops:
        with suppress(OSError):
            stored.parent.mkdir(parents=True, exist_ok=True)
            write_whole(stored, json.dumps(msgspec.to_builtins(index)))
    return index
